// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-mark-runs | FileCheck %s

!indices = tensor<128xi32>

// A mask of index bits: 15 says that 16 neighbours agree, and 127 that all 128 count up.
// CHECK-LABEL: @bounds
// CHECK: arith.cmpi slt, {{.*}} {tilegpu.repeats = 15 : i32, tilegpu.steps = 127 : i32}
// CHECK: arith.cmpi slt, {{.*}} {tilegpu.steps = 127 : i32}
// CHECK: arith.cmpi slt, %{{.*}}, %arg2 : tensor
func.func @bounds(%aligned: i32 {tile.divisibility = 16}, %any: i32, %varying: !indices) {
  %columns = tile.range 0 : !indices
  %aligned_end = tile.splat %aligned : (i32) -> !indices
  %in_runs = arith.cmpi slt, %columns, %aligned_end : !indices
  %any_end = tile.splat %any : (i32) -> !indices
  %mirrored = arith.cmpi sgt, %any_end, %columns : !indices
  %unknown = arith.cmpi slt, %columns, %varying : !indices
  return
}

// CHECK-LABEL: @loops
// CHECK: } {tilegpu.most_trips = 3 : i32}
// CHECK-NOT: most_trips
func.func @loops(%end: i32) {
  %zero = arith.constant 0 : i32
  %four = arith.constant 4 : i32
  %ten = arith.constant 10 : i32
  scf.for %i = %zero to %ten step %four : i32 {
  }
  scf.for %i = %zero to %end step %four : i32 {
  }
  return
}
