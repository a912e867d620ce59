// RUN: tritonc-opt %s --tilegpu-verify=level=explicit --split-input-file --verify-diagnostics

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @valid_without_offsets(%phase: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %full = tilegpu.alloc {synchronized} : () -> !mbarrier
  tilegpu.mbarrier_wait %full, %phase : (!mbarrier, i32) -> ()
  return
}

// -----

func.func @earlier_rules_still_hold() attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{has a tile with no layout}}
  %i = tile.range 0 : tensor<128xi32>
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @ring_is_left() attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{should have been lowered}}
  %ring = tilegpu.ring {slots = 2 : i32} : () -> !ring
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #rows>
func.func @warp_group_mma(%a: !square)
    attributes {tilegpu.chip = "sm_80", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is not available on sm_80}}
  %c = tilegpu.warp_group_mma %a, %a : (!square, !square) -> !sum
  return
}

// -----

func.func @asynchronous_copies() attributes {tilegpu.chip = "gfx942", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is not available on gfx942}}
  tilegpu.async_commit
  return
}

// -----

!map = !tilegpu.tensor_map
func.func @tma(%map: !map) attributes {tilegpu.chip = "sm_80", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is not available on sm_80}}
  tilegpu.tma_prefetch %map : (!map) -> ()
  return
}

// -----

func.func @partitions() attributes {tilegpu.chip = "gfx942", tilegpu.launch = #tilegpu.launch<warps = 8>} {
  // expected-error @+1 {{is not available on gfx942}}
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
    tilegpu.barrier
  }, {
    tilegpu.barrier
  }
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @mbarriers(%full: !mbarrier)
    attributes {tilegpu.chip = "gfx942", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is not available on gfx942}}
  tilegpu.mbarrier_arrive %full : (!mbarrier) -> ()
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16, 32] warps [64, 0]>
!pointers = tensor<128x!tile.ptr<f32>, #rows>
func.func @prefetch(%p: !pointers) attributes {tilegpu.chip = "gfx942", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is not available on gfx942}}
  tilegpu.prefetch %p : (!pointers) -> ()
  return
}

// -----

func.func @cluster_barrier_of_a_partition()
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, clusterBlocks = 2>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 4>} {
    // expected-error @+1 {{needs an mbarrier within a partition}}
    tilegpu.cluster_barrier : () -> ()
  }
  return
}
