// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a placement needs an offset for each index bit}}
!short = !tilegpu.mem<tensor<8xf32> at <offsets = [1, 2]>>

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @every_thread_signals(%full: !mbarrier) {
  // expected-error @+1 {{must be in an `elect`, or each thread would arrive}}
  tilegpu.mbarrier_signal %full {count = 1 : i32} : (!mbarrier) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @every_thread_writes(%m: !buffer, %map: !tilegpu.tensor_map, %at: i32) {
  // expected-error @+1 {{must be in an `elect`, or each thread would start a copy}}
  tilegpu.tma_write %m, %map, %at {axes = array<i32: 0>} : (!buffer, !tilegpu.tensor_map, i32) -> ()
  return
}

// -----

func.func @three_warps() {
  // expected-error @+1 {{needs a power of two of warps for each region}}
  tilegpu.start_workers attributes {warps = array<i32: 3>, registers = array<i32>} {
    tilegpu.barrier
  }
  return
}

// -----

func.func @part_of_another_shape(%x: tensor<8x8xf32>) {
  // expected-error @+1 {{cannot divide}}
  %y = tilegpu.cluster_part %x {blocks = array<i32: 32>} : (tensor<8x8xf32>) -> tensor<8x4xf32>
  return
}

// -----

func.func @two_rank_bits_for_one_index_bit(%x: tensor<4xf32>) {
  // expected-error @+1 {{cannot divide}}
  %y = tilegpu.cluster_whole %x {blocks = array<i32: 4, 4>} : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
func.func @load_of_another_shape(%m: !rows) {
  // expected-error @+1 {{cannot divide}}
  %y = tilegpu.cluster_load %m {blocks = array<i32: 256>} : (!rows) -> tensor<32x32xf32>
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
func.func @view_of_data(%m: !rows, %rank: i32) {
  // expected-error @+1 {{needs an mbarrier}}
  %y = tilegpu.peer_view %m, %rank : (!rows, i32) -> !rows
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
!answer = !tilegpu.mem<tensor<2xi64>>
func.func @every_thread_cancels(%m: !answer, %full: !mbarrier) {
  // expected-error @+1 {{must be in an `elect`, and have 16 bytes for its answer}}
  tilegpu.cancel_program %m, %full : (!answer, !mbarrier) -> ()
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @every_thread_completes(%full: !mbarrier) {
  // expected-error @+1 {{must be in an `elect`}}
  tilegpu.mbarrier_complete %full {bytes = 16 : i32} : (!mbarrier) -> ()
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!map = !tilegpu.tensor_map
!four = !tilegpu.mem<tensor<4xi32>>
func.func @every_thread_scatters(%m: !rows, %map: !map, %at: i32, %rows: !four) {
  // expected-error @+1 {{must be in an `elect`}}
  tilegpu.tma_scatter %m, %map, %at, %rows : (!rows, !map, i32, !four) -> ()
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!map = !tilegpu.tensor_map
!four = !tilegpu.mem<tensor<4xi32>>
func.func @too_few_rows(%m: !rows, %map: !map, %at: i32, %rows: !four) {
  tilegpu.elect {
    // expected-error @+1 {{needs rows in fours, and an i32 for each}}
    tilegpu.tma_scatter %m, %map, %at, %rows : (!rows, !map, i32, !four) -> ()
  }
  return
}

// -----

!mbarrier = !tilegpu.mem<tensor<1xi64>>
!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!map = !tilegpu.tensor_map
func.func @read_with_too_few_starts(%m: !rows, %full: !mbarrier, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{needs a start for each of its axes}}
    tilegpu.tma_read %m, %full, %map, %at {axes = array<i32: 1, 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0, 0>}
        : (!rows, !mbarrier, !map, i32) -> ()
  }
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!map = !tilegpu.tensor_map
func.func @unknown_reduction(%m: !rows, %map: !map, %at: i32) {
  tilegpu.elect {
    // expected-error @+1 {{names a reduction that TMA does not have}}
    tilegpu.tma_write %m, %map, %at, %at {axes = array<i32: 1, 0>, reduction = "mul"} : (!rows, !map, i32, i32) -> ()
  }
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
func.func @scatter_of_another_type(%m: !rows, %i: tensor<4xi32>, %mask: tensor<4xi1>) {
  // expected-error @+1 {{needs values of its memory's type}}
  tilegpu.local_scatter %m, %i, %i, %mask : (!rows, tensor<4xi32>, tensor<4xi32>, tensor<4xi1>) -> ()
  return
}

// -----

!four = !tilegpu.mem<tensor<4xi32>>
func.func @update_without_result(%m: !four, %i: tensor<4xi32>, %mask: tensor<4xi1>) {
  // expected-error @+1 {{gives the old values if, and only if}}
  tilegpu.local_scatter %m, %i, %i, %mask {update = 0 : i32} : (!four, tensor<4xi32>, tensor<4xi32>, tensor<4xi1>) -> ()
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!sums = !tilegpu.tmem<tensor<128x2xf32> lanes [2, 4, 8, 16, 32, 64, 128] columns [1]>
func.func @every_thread_multiplies(%m: !rows, %t: !sums, %adds: i1) {
  // expected-error @+1 {{must be in an `elect`}}
  tilegpu.tmem_scaled_mma %m, %m, %t, %adds, %t, %t {lhsFormat = 0 : i32, rhsFormat = 0 : i32}
      : (!rows, !rows, !sums, i1, !sums, !sums) -> ()
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!sums = !tilegpu.tmem<tensor<128x2xf32> lanes [2, 4, 8, 16, 32, 64, 128] columns [1]>
func.func @scaled_product_of_other_shapes(%m: !rows, %t: !sums, %adds: i1) {
  tilegpu.elect {
    // expected-error @+1 {{shapes do not form a matrix product}}
    tilegpu.tmem_scaled_mma %m, %m, %t, %adds, %t, %t {lhsFormat = 0 : i32, rhsFormat = 0 : i32}
        : (!rows, !rows, !sums, i1, !sums, !sums) -> ()
  }
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!sums = !tilegpu.tmem<tensor<128x2xf32> lanes [2, 4, 8, 16, 32, 64, 128] columns [1]>
func.func @every_thread_copies(%m: !rows, %t: !sums) {
  // expected-error @+1 {{must be in an `elect`}}
  tilegpu.tmem_copy %m, %t : (!rows, !sums) -> ()
  return
}

// -----

!rows = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>
!sums = !tilegpu.tmem<tensor<128x2xf32> lanes [2, 4, 8, 16, 32, 64, 128] columns [1]>
func.func @copy_of_another_shape(%m: !rows, %t: !sums) {
  tilegpu.elect {
    // expected-error @+1 {{cannot move}}
    tilegpu.tmem_copy %m, %t : (!rows, !sums) -> ()
  }
  return
}

// -----

// expected-error @+1 {{a window has two corners and the element strides}}
#short = #tilegpu.tensor_map<bytes 2 base <arg(0)> extents [<8>, <8>, <8>] strides [<16>, <128>] window [<0>]>
