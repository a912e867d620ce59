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

// CHECK-LABEL: @spelled_remainder
// CHECK: %[[REST:.*]] = arith.remsi %arg0, %arg1
// CHECK: %[[OTHER:.*]] = arith.subi %arg0
// CHECK: return %[[REST]], %[[OTHER]]
func.func @spelled_remainder(%a: i32, %b: i32, %c: i32) -> (i32, i32) {
  %quotient = arith.divsi %a, %b : i32
  %whole = arith.muli %b, %quotient : i32
  %rest = arith.subi %a, %whole : i32
  %scaled = arith.muli %c, %quotient : i32
  %other = arith.subi %a, %scaled : i32
  return %rest, %other : i32, i32
}

// The mask discards every negative dividend.
// CHECK-LABEL: @part_of_a_concatenation
// CHECK: arith.remui
func.func @part_of_a_concatenation(%p: tensor<8x!tile.ptr<i32>>, %i: tensor<8xi32>) -> tensor<8xi32> {
  %shift = arith.constant dense<-64> : tensor<8xi32>
  %start = arith.constant dense<64> : tensor<8xi32>
  %n = arith.constant dense<24> : tensor<8xi32>
  %inside = arith.cmpi sge, %i, %start : tensor<8xi32>
  %shifted = arith.addi %i, %shift : tensor<8xi32>
  %offsets = arith.remsi %shifted, %n : tensor<8xi32>
  %at = tile.addptr %p, %offsets : (tensor<8x!tile.ptr<i32>>, tensor<8xi32>) -> tensor<8x!tile.ptr<i32>>
  %x = tile.load %at if %inside : tensor<8xi1> from tensor<8x!tile.ptr<i32>> -> tensor<8xi32>
  return %x : tensor<8xi32>
}

// CHECK-LABEL: @one_negative_dividend
// CHECK: arith.remsi
func.func @one_negative_dividend(%p: tensor<8x!tile.ptr<i32>>, %i: tensor<8xi32>) -> tensor<8xi32> {
  %shift = arith.constant dense<-64> : tensor<8xi32>
  %start = arith.constant dense<63> : tensor<8xi32>
  %n = arith.constant dense<24> : tensor<8xi32>
  %inside = arith.cmpi sge, %i, %start : tensor<8xi32>
  %shifted = arith.addi %i, %shift : tensor<8xi32>
  %offsets = arith.remsi %shifted, %n : tensor<8xi32>
  %at = tile.addptr %p, %offsets : (tensor<8x!tile.ptr<i32>>, tensor<8xi32>) -> tensor<8x!tile.ptr<i32>>
  %x = tile.load %at if %inside : tensor<8xi1> from tensor<8x!tile.ptr<i32>> -> tensor<8xi32>
  return %x : tensor<8xi32>
}
