// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

#access = #tilegpu.access<axis = 0, contiguous = 4, aligned = 4, maskRun = 4>
!halves = tensor<128x!tile.ptr<f16>>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @copies_another_type(%m: !buffer, %p: !halves) {
  // expected-error @+1 {{cannot move}}
  tilegpu.async_copy %m, %p {access = #access} : (!buffer, !halves) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @copies_arrive_at_data(%m: !buffer) {
  // expected-error @+1 {{needs an mbarrier, which is one i64 in shared memory}}
  tilegpu.async_arrive %m : (!buffer) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
func.func @every_thread_loads(%m: !buffer, %full: !mbarrier, %map: !map, %at: i32) {
  // expected-error @+1 {{must be in an `elect`, or each thread would start a copy}}
  tilegpu.tma_load %m, %full, %map, %at {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>}
    : (!buffer, !mbarrier, !map, i32) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!plain = !tilegpu.mem<tensor<128xf32>>
!map = !tilegpu.tensor_map
func.func @load_counts_at_data(%m: !buffer, %full: !plain, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{needs an mbarrier, which is one i64 in shared memory}}
    tilegpu.tma_load %m, %full, %map, %at {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>}
      : (!buffer, !plain, !map, i32) -> ()
  }
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
func.func @too_few_starts(%m: !buffer, %full: !mbarrier, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{needs a start for each of its axes}}
    tilegpu.tma_load %m, %full, %map, %at {axes = array<i32: 0, -1>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>}
      : (!buffer, !mbarrier, !map, i32) -> ()
  }
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
func.func @too_many_peer_starts(%m: !buffer, %full: !mbarrier, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{needs a start for each of its axes}}
    tilegpu.tma_load %m, %full, %map, %at, %at, %at {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 2, 0>}
      : (!buffer, !mbarrier, !map, i32, i32, i32) -> ()
  }
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
func.func @no_elements(%m: !buffer, %full: !mbarrier, %map: !map, %at: i32, %isBox: i1) {
  tilegpu.elect {
    // expected-error @+1 {{needs `isBox` and a region that gives each element, or neither}}
    tilegpu.tma_load %m, %full, %map, %at, %isBox {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 1>}
      : (!buffer, !mbarrier, !map, i32, i1) -> ()
  }
  return
}

// -----

!row = tensor<128xf32>
!map = !tilegpu.tensor_map
func.func @elements_for_no_case(%x: !row, %map: !map, %at: i32, %p: !tile.ptr<f32>, %mask: i1) {
  // expected-error @+1 {{needs `isBox` and a region that gives each element, or neither}}
  tilegpu.tma_store %x, %map, %at {axes = array<i32: 0>, depth = 1 : i32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}
    : (!row, !map, i32) -> () else {
  ^element(%index: i32):
    tilegpu.element %p, %mask : (!tile.ptr<f32>, i1) -> ()
  }
  return
}

// -----

!row = tensor<128xf32>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!map = !tilegpu.tensor_map
func.func @piece_without_staging(%x: !row, %map: !map, %at: i32) {
  // expected-error @+1 {{needs `piece` and `staging`, or neither}}
  tilegpu.tma_store %x, %map, %at
    {axes = array<i32: 0>, depth = 1 : i32, piece = !buffer, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}
    : (!row, !map, i32) -> ()
  return
}

// -----

!plain = !tilegpu.mem<tensor<128xf32>>
func.func @init_of_data(%m: !plain) {
  // expected-error @+1 {{needs an mbarrier, which is one i64 in shared memory}}
  tilegpu.mbarrier_init %m {count = 1 : i32} : (!plain) -> ()
  return
}

// -----

!plain = !tilegpu.mem<tensor<128xf32>>
func.func @expect_at_data(%m: !plain) {
  tilegpu.elect {
    // expected-error @+1 {{needs an mbarrier, which is one i64 in shared memory}}
    tilegpu.mbarrier_expect %m {bytes = 512 : i32} : (!plain) -> ()
  }
  return
}

// -----

!plain = !tilegpu.mem<tensor<128xf32>>
func.func @arrival_at_data(%m: !plain) {
  // expected-error @+1 {{needs an mbarrier, which is one i64 in shared memory}}
  tilegpu.mbarrier_arrive %m : (!plain) -> ()
  return
}

// -----

func.func @wait_for_several(%m: !tilegpu.mem<tensor<1xi64> slots 2>, %phase: i32) {
  // expected-error @+1 {{needs an mbarrier, which is one i64 in shared memory}}
  tilegpu.mbarrier_wait %m, %phase : (!tilegpu.mem<tensor<1xi64> slots 2>, i32) -> ()
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @no_arrivals(%full: !mbarrier) {
  // expected-error @+1 {{needs a positive count}}
  tilegpu.mbarrier_init %full {count = 0 : i32} : (!mbarrier) -> ()
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @every_thread_expects(%full: !mbarrier) {
  // expected-error @+1 {{must be in an `elect`, or each thread would arrive}}
  tilegpu.mbarrier_expect %full {bytes = 512 : i32} : (!mbarrier) -> ()
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @no_cluster(%empty: !mbarrier) attributes {tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{arrives in a cluster, but the launch has none}}
  tilegpu.mbarrier_arrive %empty {cluster} : (!mbarrier) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
func.func @second_axis_of_a_row(%m: !buffer, %full: !mbarrier, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{names an axis that its tile does not have}}
    tilegpu.tma_load %m, %full, %map, %at
      {axes = array<i32: 1>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>} : (!buffer, !mbarrier, !map, i32) -> ()
  }
  return
}

// -----

!buffers = !tilegpu.mem<tensor<128xf32> panel 128 slots 2>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
func.func @loads_several_slots(%m: !buffers, %full: !mbarrier, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{needs one slot with a layout}}
    tilegpu.tma_load %m, %full, %map, %at
      {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>} : (!buffers, !mbarrier, !map, i32) -> ()
  }
  return
}
