// RUN: tritonc-opt %s --tilegpu-configure="chip=sm_90 choices=maxnreg=128" --tilegpu-form-partitions | FileCheck %s

// The worker adds for itself, and is sent what was loaded. Two idle partitions fill up its group.
// CHECK-LABEL: @once
// CHECK-SAME: warps = 8, registers = 128
// CHECK: %[[MAILBOX:.*]] = tilegpu.alloc
// CHECK: tilegpu.warp_specialize {{.*}}registers = array<i32: 216, 40, 40, 40>, warps = array<i32: 4, 2, 1, 1>
// CHECK: tilegpu.local_store %{{.*}}, %[[MAILBOX]]
// CHECK-COUNT-5: tilegpu.block_barrier
// CHECK-NEXT: tilegpu.local_load %[[MAILBOX]]
// CHECK-NEXT: tile.item
// CHECK-NEXT: arith.addi
// CHECK-NEXT: tile.store
// CHECK-NEXT: tilegpu.block_barrier
func.func @once(%p: !tile.ptr<i32>, %n: i32) {
  %loaded = tile.load %p from !tile.ptr<i32> -> i32
  %sum = arith.addi %loaded, %n : i32
  tilegpu.start_workers attributes {warps = array<i32: 1>, registers = array<i32: 40>} {
    tile.store %p, %sum : !tile.ptr<i32>, i32
  }
  tilegpu.await_workers
  return
}

// CHECK-LABEL: @perhaps
// CHECK: scf.while
// CHECK-NEXT: tilegpu.block_barrier
// CHECK: scf.if
// CHECK-NEXT: tile.store
func.func @perhaps(%p: !tile.ptr<i32>, %n: i32, %starts: i1) {
  scf.if %starts {
    tilegpu.start_workers attributes {warps = array<i32: 4>, registers = array<i32>} {
      tile.store %p, %n : !tile.ptr<i32>, i32
    }
    tilegpu.await_workers
  }
  return
}
