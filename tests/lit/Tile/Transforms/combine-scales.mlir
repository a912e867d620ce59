// RUN: tritonc-opt %s --tile-combine-scales | FileCheck %s

!square = tensor<16x16xf32>
!column = tensor<16x1xf32>
!row = tensor<1x16xf32>

// CHECK-LABEL: @rows_and_a_scalar
// CHECK: %[[PRODUCT:.*]] = tile.dot
// CHECK: %[[BOTH:.*]] = arith.mulf %arg1, %{{.*}} : tensor<16x1xf32>
// CHECK: %[[SCALES:.*]] = tile.broadcast %[[BOTH]]
// CHECK: arith.mulf %[[PRODUCT]], %[[SCALES]]
func.func @rows_and_a_scalar(%x: !square, %rows: !column, %s: f32) -> !square {
  %product = tile.dot %x, %x, %x : (!square, !square, !square) -> !square
  %first = tile.broadcast %rows : (!column) -> !square
  %second = tile.splat %s : (f32) -> !square
  %once = arith.mulf %product, %first : !square
  %twice = arith.mulf %second, %once : !square
  return %twice : !square
}

// Together these are as large as the tile, so nothing is saved.
// CHECK-LABEL: @rows_and_columns
// CHECK: %[[PRODUCT:.*]] = tile.dot
// CHECK: %[[ONCE:.*]] = arith.mulf %[[PRODUCT]]
// CHECK: arith.mulf %[[ONCE]]
func.func @rows_and_columns(%x: !square, %rows: !column, %columns: !row) -> !square {
  %product = tile.dot %x, %x, %x : (!square, !square, !square) -> !square
  %first = tile.broadcast %rows : (!column) -> !square
  %second = tile.broadcast %columns : (!row) -> !square
  %once = arith.mulf %product, %first : !square
  %twice = arith.mulf %once, %second : !square
  return %twice : !square
}
