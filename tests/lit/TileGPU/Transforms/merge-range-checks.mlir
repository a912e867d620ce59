// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-merge-range-checks | FileCheck %s

!indices = tensor<128xi32>
!mask = tensor<128xi1>

// A negative end must still admit nothing, so it is clamped first.
// CHECK-LABEL: @both_ends
// CHECK: %[[END:.*]] = arith.maxsi
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %arg0, %[[END]]
// CHECK: return %[[INSIDE]]
func.func @both_ends(%x: !indices, %n: i32) -> !mask {
  %zero = arith.constant dense<0> : !indices
  %end = tile.splat %n : (i32) -> !indices
  %low = arith.cmpi sge, %x, %zero : !indices
  %high = arith.cmpi slt, %x, %end : !indices
  %inside = arith.andi %high, %low : !mask
  return %inside : !mask
}

// CHECK-LABEL: @two_indices
// CHECK-NOT: arith.cmpi ult
func.func @two_indices(%x: !indices, %y: !indices, %n: i32) -> !mask {
  %zero = arith.constant dense<0> : !indices
  %end = tile.splat %n : (i32) -> !indices
  %low = arith.cmpi sge, %x, %zero : !indices
  %high = arith.cmpi slt, %y, %end : !indices
  %inside = arith.andi %low, %high : !mask
  return %inside : !mask
}
