// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-divide-by-launch-constants | FileCheck %s

!indices = tensor<128xi32>

// The host passes the reciprocal and the shift, which the quotient and the remainder share.
// CHECK-LABEL: @by_argument
// CHECK-SAME: %arg2: i32 {tilegpu.host = {{[^%]*}}, %arg3: i32 {tilegpu.host = {{[^%]*$}}
// CHECK-NOT: arith.{{divsi|remsi}}
// CHECK: arith.shrui
// CHECK-NOT: arith.{{divsi|remsi}}
func.func @by_argument(%x: !indices, %width: i32) -> (!indices, !indices) {
  %widths = tile.splat %width : (i32) -> !indices
  %row = arith.divsi %x, %widths : !indices
  %column = arith.remsi %x, %widths : !indices
  return %row, %column : !indices, !indices
}

// The host does not know the first divisor, and one scalar division does not repay two parameters.
// CHECK-LABEL: @left_alone
// CHECK-NOT: tilegpu.host
// CHECK-COUNT-2: arith.divsi
func.func @left_alone(%x: !indices, %width: i32) -> (!indices, i32) {
  %id = tile.program_id 0
  %ids = tile.splat %id : (i32) -> !indices
  %share = arith.divsi %x, %ids : !indices
  %row = arith.divsi %id, %width : i32
  return %share, %row : !indices, i32
}
