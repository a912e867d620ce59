// RUN: tritonc-opt %s --tile-simplify | FileCheck %s

// CHECK-LABEL: @true_mask
// CHECK: tile.load %arg0 from
func.func @true_mask(%p: tensor<8x!tile.ptr<i32>>) -> tensor<8xi32> {
  %lanes = tile.range 0 : tensor<8xi32>
  %size = arith.constant dense<8> : tensor<8xi32>
  %inside = arith.cmpi slt, %lanes, %size : tensor<8xi32>
  %x = tile.load %p if %inside : tensor<8xi1> from tensor<8x!tile.ptr<i32>> -> tensor<8xi32>
  return %x : tensor<8xi32>
}

// A program's id is not negative, but a multiple of it may have overflowed.
// CHECK-LABEL: @signs
// CHECK: arith.divui
// CHECK: arith.divsi
func.func @signs() -> (i32, i32) {
  %three = arith.constant 3 : i32
  %eight = arith.constant 8 : i32
  %id = tile.program_id 0
  %scaled = arith.muli %id, %eight : i32
  %a = arith.divsi %id, %three : i32
  %b = arith.divsi %scaled, %three : i32
  return %a, %b : i32, i32
}
