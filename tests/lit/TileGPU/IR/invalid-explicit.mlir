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
