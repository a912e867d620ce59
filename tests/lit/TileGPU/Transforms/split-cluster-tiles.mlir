// RUN: tritonc-opt %s --tilegpu-split-cluster-tiles --tilegpu-order-cluster --tilegpu-verify=level=explicit | FileCheck %s

!halves = tensor<64xf32, #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [] blocks [32]>>
!mbarrier = !tilegpu.mem<tensor<1xi64>>

// Each block sums its half and then both sums, and the first one stores the result.
// CHECK-LABEL: @sum
// CHECK: tilegpu.cluster_part
// CHECK: tile.reduce
// CHECK: %[[MEMORY:.*]] = tilegpu.alloc
// CHECK-NEXT: tilegpu.cluster_barrier
// CHECK-NEXT: tilegpu.cluster_load %[[MEMORY]] {blocks = array<i32: 1>}
// CHECK-NEXT: tilegpu.cluster_barrier
// CHECK-NEXT: tile.reduce
// CHECK: scf.if
// CHECK-NEXT: tile.store
func.func @sum(%x: !halves, %out: !tile.ptr<f32>)
    attributes {tilegpu.chip = "sm_90", tilegpu.explicit, tilegpu.launch = #tilegpu.launch<warps = 1, clusterBlocks = 2>} {
  %sum = "tile.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tile.yield %c : f32
  }) : (!halves) -> f32
  tile.store %out, %sum : !tile.ptr<f32>, f32
  return
}

// One barrier serves both mbarriers, and neither block ends while the other may arrive.
// CHECK-LABEL: @mbarriers
// CHECK: tilegpu.mbarrier_init
// CHECK-NOT: tilegpu.cluster_barrier
// CHECK: tilegpu.mbarrier_init
// CHECK: tilegpu.mbarrier_fence
// CHECK: tilegpu.cluster_barrier
// CHECK-NEXT: tilegpu.mbarrier_wait
// CHECK-NEXT: tilegpu.cluster_barrier
// CHECK-COUNT-2: tilegpu.keep_alive
func.func @mbarriers(%phase: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.explicit, tilegpu.launch = #tilegpu.launch<warps = 1, clusterBlocks = 2>} {
  %full = tilegpu.alloc : () -> !mbarrier
  tilegpu.elect {
    tilegpu.mbarrier_init %full {count = 1 : i32} : (!mbarrier) -> ()
  }
  %empty = tilegpu.alloc : () -> !mbarrier
  tilegpu.elect {
    tilegpu.mbarrier_init %empty {count = 1 : i32} : (!mbarrier) -> ()
  }
  tilegpu.mbarrier_wait %full, %phase : (!mbarrier, i32) -> ()
  return
}
