// out = 2 * x + 1, in `tiles` tiles of 256 numbers, by three partitions of different sizes:
//
//   loader (1 warp)  --inputs-->  worker (4 warps)  --results-->  storer (2 warps)
//
// Each arrow is a buffer with two mbarriers. The writer's warps arrive at `full`, and the reader's
// at `empty`. Tile t belongs to phase t, and a writer first waits for the reading of phase t - 1.

#one_warp = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps []>
#four_warps = #tilegpu.layout<lanes [2, 4, 8, 16, 32] warps [64, 128]>
#two_warps = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32]>
!pointer = !tile.ptr<f32>
!sources = tensor<256x!pointer, #one_warp>
!targets = tensor<256x!pointer, #two_warps>
!work = tensor<256xf32, #four_warps>
!buffer = !tilegpu.mem<tensor<256xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>

func.func @relay(%x: !pointer, %out: !pointer, %tiles: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 7>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %size = arith.constant 256 : i32
  %inputs = tilegpu.alloc {synchronized} : () -> !buffer
  %results = tilegpu.alloc {synchronized} : () -> !buffer
  %inputs_full = tilegpu.alloc {synchronized} : () -> !mbarrier
  %inputs_empty = tilegpu.alloc {synchronized} : () -> !mbarrier
  %results_full = tilegpu.alloc {synchronized} : () -> !mbarrier
  %results_empty = tilegpu.alloc {synchronized} : () -> !mbarrier
  tilegpu.elect {
    tilegpu.mbarrier_init %inputs_full {count = 1 : i32} : (!mbarrier) -> ()
    tilegpu.mbarrier_init %inputs_empty {count = 4 : i32} : (!mbarrier) -> ()
    tilegpu.mbarrier_init %results_full {count = 4 : i32} : (!mbarrier) -> ()
    tilegpu.mbarrier_init %results_empty {count = 2 : i32} : (!mbarrier) -> ()
    tilegpu.mbarrier_fence
  }

  tilegpu.warp_specialize attributes {warps = array<i32: 4, 2, 1>} {
    // The worker.
    %ones = arith.constant dense<1.0> : !work
    scf.for %t = %zero to %tiles step %one : i32 {
      %phase = arith.andi %t, %one : i32
      %before = arith.xori %phase, %one : i32
      tilegpu.mbarrier_wait %inputs_full, %phase : (!mbarrier, i32) -> ()
      %values = tilegpu.local_load %inputs : (!buffer) -> !work
      tilegpu.mbarrier_arrive %inputs_empty : (!mbarrier) -> ()
      %twice = arith.addf %values, %values : !work
      %result = arith.addf %twice, %ones : !work
      tilegpu.mbarrier_wait %results_empty, %before : (!mbarrier, i32) -> ()
      tilegpu.local_store %result, %results : (!work, !buffer) -> ()
      tilegpu.mbarrier_arrive %results_full : (!mbarrier) -> ()
    }
  }, {
    // The storer.
    %columns = tile.range 0 : tensor<256xi32, #two_warps>
    scf.for %t = %zero to %tiles step %one : i32 {
      %phase = arith.andi %t, %one : i32
      tilegpu.mbarrier_wait %results_full, %phase : (!mbarrier, i32) -> ()
      %values = tilegpu.local_load %results : (!buffer) -> tensor<256xf32, #two_warps>
      tilegpu.mbarrier_arrive %results_empty : (!mbarrier) -> ()
      %offset = arith.muli %t, %size : i32
      %start = tile.addptr %out, %offset : (!pointer, i32) -> !pointer
      %starts = tile.splat %start : (!pointer) -> !targets
      %targets = tile.addptr %starts, %columns : (!targets, tensor<256xi32, #two_warps>) -> !targets
      tile.store %targets, %values : !targets, tensor<256xf32, #two_warps>
    }
  }, {
    // The loader.
    %columns = tile.range 0 : tensor<256xi32, #one_warp>
    scf.for %t = %zero to %tiles step %one : i32 {
      %offset = arith.muli %t, %size : i32
      %start = tile.addptr %x, %offset : (!pointer, i32) -> !pointer
      %starts = tile.splat %start : (!pointer) -> !sources
      %sources = tile.addptr %starts, %columns : (!sources, tensor<256xi32, #one_warp>) -> !sources
      %values = tile.load %sources from !sources -> tensor<256xf32, #one_warp>
      %phase = arith.andi %t, %one : i32
      %before = arith.xori %phase, %one : i32
      tilegpu.mbarrier_wait %inputs_empty, %before : (!mbarrier, i32) -> ()
      tilegpu.local_store %values, %inputs : (tensor<256xf32, #one_warp>, !buffer) -> ()
      tilegpu.mbarrier_arrive %inputs_full : (!mbarrier) -> ()
    }
  }
  return
}
