// RUN: tritonc-opt %s --tilegpu-make-persistent 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t

!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!ring = !tilegpu.ring<!buffer>
!map = !tilegpu.tensor_map

// Each partition loops over its block's programs. In a cluster, the producer also computes the
// other block's starts, which makes six operands.
// CHECK-LABEL: @even_work
// CHECK-SAME: #tilegpu.launch<warps = 8, clusterBlocks = 2, blocks = <min({{.*}}multiprocessors
// CHECK-DAG: tilegpu.require "cluster"
// CHECK-DAG: tilegpu.require "persistent"
// CHECK: %[[FIRST:.*]] = tilegpu.block_id
// CHECK: %[[STRIDE:.*]] = tilegpu.block_count
// CHECK: scf.for %{{.*}} = %[[FIRST]] to %{{.*}} step %[[STRIDE]]
// CHECK: tilegpu.get
// CHECK: tilegpu.block_id
// CHECK-NOT: tile.program_id
// CHECK: tilegpu.put_tma {{.*}}operandSegmentSizes = array<i32: 1, 1, 2, 2, 0>
// WHY: remark: persistent: each block runs many programs
func.func @even_work(%map: !map, %n: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.choices = {cluster = 1}, tilegpu.launch = #tilegpu.launch<warps = 8>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ring = tilegpu.ring {acrossPartitions, slots = 2 : i32} : () -> !ring
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
    scf.for %k = %zero to %n step %one : i32 {
      %buffer = tilegpu.get %ring : (!ring) -> !buffer
      tilegpu.release %ring : (!ring) -> ()
    }
  }, {
    %id = tile.program_id 0
    scf.for %k = %zero to %n step %one : i32 {
      tilegpu.acquire %ring : (!ring) -> ()
      tilegpu.put_tma %ring, %map, %zero, %id
        {axes = array<i32: 1, 0>, member = 0 : i32, operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>}
        : (!ring, !map, i32, i32) -> ()
      tilegpu.publish %ring : (!ring) -> ()
    }
  }
  return
}

// A program that waits for a later one of its own block would wait for ever, so not even the
// choice can force this.
// CHECK-LABEL: @waits
// CHECK-NOT: tilegpu.block_id
// WHY: remark: not persistent: programs may wait for each other
func.func @waits(%flag: !tile.ptr<i32>)
    attributes {tilegpu.chip = "sm_90", tilegpu.choices = {persistent = 1}, tilegpu.launch = #tilegpu.launch<warps = 8>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
    %ready = tile.atomic_load %flag {ordering = 1 : i32, scope = 1 : i32} : (!tile.ptr<i32>) -> i32
  }, {
    %id = tile.program_id 0
  }
  return
}
