// RUN: tritonc-opt %s --tile-combine-scales | FileCheck %s

!square = tensor<16x16xf32>
!column = tensor<16x1xf32>
!pointer = !tile.ptr<f32>
!pointers = tensor<16x1x!pointer>

// CHECK-LABEL: @loaded_scales
// CHECK: %[[PRODUCT:.*]] = tile.dot
// CHECK: %[[BOTH:.*]] = arith.mulf %{{.*}} : tensor<16x1xf32>
// CHECK: %[[SCALES:.*]] = tile.broadcast %[[BOTH]]
// CHECK: arith.mulf %[[PRODUCT]], %[[SCALES]]
func.func @loaded_scales(%x: !square, %p: !pointers, %q: !pointer, %given: f32) -> !square {
  %product = tile.dot %x, %x, %x : (!square, !square, !square) -> !square
  %rows = tile.load %p from !pointers -> !column
  %loaded = tile.load %q from !pointer -> f32
  %first = tile.broadcast %rows : (!column) -> !square
  %second = tile.splat %loaded : (f32) -> !square
  %once = arith.mulf %product, %first : !square
  %twice = arith.mulf %second, %once : !square
  %sum = arith.addf %x, %twice : !square
  return %sum : !square
}

// Any other factor may be huge.
// CHECK-LABEL: @other_factor
// CHECK: %[[PRODUCT:.*]] = tile.dot
// CHECK: %[[ONCE:.*]] = arith.mulf %[[PRODUCT]]
// CHECK: arith.mulf %{{.*}}, %[[ONCE]]
func.func @other_factor(%x: !square, %p: !pointers, %q: !pointer, %given: f32) -> !square {
  %product = tile.dot %x, %x, %x : (!square, !square, !square) -> !square
  %rows = tile.load %p from !pointers -> !column
  %loaded = tile.load %q from !pointer -> f32
  %first = tile.broadcast %rows : (!column) -> !square
  %second = tile.splat %given : (f32) -> !square
  %once = arith.mulf %product, %first : !square
  %twice = arith.mulf %second, %once : !square
  %sum = arith.addf %x, %twice : !square
  return %sum : !square
}
