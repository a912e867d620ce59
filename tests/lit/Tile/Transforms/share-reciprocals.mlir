// RUN: tritonc-opt %s --tile-share-reciprocals | FileCheck %s

// CHECK-LABEL: @by_row
// CHECK: arith.divf {{.*}} : tensor<4x1xf32>
// CHECK-NOT: arith.divf
// CHECK: return
func.func @by_row(%x: tensor<4x8xf32>, %sums: tensor<4x1xf32>) -> tensor<4x8xf32> {
  %wide = tile.broadcast %sums : (tensor<4x1xf32>) -> tensor<4x8xf32>
  %y = arith.divf %x, %wide : tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// An f64 division is exact.
// CHECK-LABEL: @double
// CHECK: arith.divf {{.*}} : tensor<8xf64>
func.func @double(%x: tensor<8xf64>, %sum: f64) -> tensor<8xf64> {
  %wide = tile.splat %sum : (f64) -> tensor<8xf64>
  %y = arith.divf %x, %wide : tensor<8xf64>
  return %y : tensor<8xf64>
}
