// Every op, attribute and type. The custom and the generic form must both read back as the same IR.
// RUN: tritonc-opt %s -o %t && FileCheck %s < %t
// RUN: tritonc-opt %t | diff %t -
// RUN: tritonc-opt %s --mlir-print-op-generic | tritonc-opt | diff %t -

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
#copies = #tilegpu.layout<lanes [4, 8, 16, 32, 64] warps [0, 0]>
#access = #tilegpu.access<axis = 0, contiguous = 128, aligned = 4, maskRun = 4, ragged = true, rotated = 4>
!row = tensor<128xf32, #rows>
!pointers = tensor<128x!tile.ptr<f32>>
!mask = tensor<128xi1>
!sum = tensor<64x64xf32>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!bytes = !tilegpu.mem<tensor<1024xi8>>
!slots = !tilegpu.mem<tensor<1024xi8> slots 2>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
!map = !tilegpu.tensor_map
!ring = !tilegpu.ring<!buffer, !buffer>

// CHECK-DAG: #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
// CHECK-DAG: #tilegpu.layout<lanes [4, 8, 16, 32, 64] warps [0, 0]>

// CHECK-LABEL: @launch
// CHECK-SAME: #tilegpu.host<add(mul(grid(2), multiprocessors), -1)>
// CHECK-SAME: #tilegpu.tensor_map<bytes 2 base <arg(0)> extents[<64>, <arg(1)>] strides[<128>]>
// CHECK-SAME: #tilegpu.launch<warps = 8, clusterBlocks = 2, registers = 80, sharedBytes = 512, blocks = <multiprocessors>>
// CHECK-SAME: #tilegpu.occupancy<blocks = 2, spareRegisters = 60, hasShortLoops = true>
// CHECK: tilegpu.require "boxes" <eq(rem(arg(0), 16), 0)>
// CHECK: tilegpu.warp_specialize attributes {registers = array<i32: 120, 40>, warps = array<i32: 4, 4>} {
func.func @launch(
    %p: !tile.ptr<f16>, %rows: i32,
    %last: i32 {tilegpu.host = #tilegpu.host<add(mul(grid(2), multiprocessors), -1)>},
    %map: !map {tilegpu.host = #tilegpu.tensor_map<bytes 2 base <arg(0)> extents [<64>, <arg(1)>] strides [<128>]>})
    attributes {
      tilegpu.chip = "sm_90", tilegpu.choices = {cluster = 1},
      tilegpu.launch = #tilegpu.launch<warps = 8, clusterBlocks = 2, registers = 80, sharedBytes = 512,
                                       blocks = <multiprocessors>>,
      tilegpu.occupancy = #tilegpu.occupancy<blocks = 2, spareRegisters = 60, hasShortLoops = true>} {
  tilegpu.require "boxes" <eq(rem(arg(0), 16), 0)>
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>, registers = array<i32: 120, 40>} {
    %block = tilegpu.block_id
    %blocks = tilegpu.block_count
  }, {
    tilegpu.elect {
      tilegpu.tma_prefetch %map : (!map) -> ()
    }
  }
  return
}

// CHECK-LABEL: @memory
// CHECK: tilegpu.view {{.*}} : (!tilegpu.mem<tensor<1024xi8> slots 2>, i32) -> !tilegpu.mem<tensor<1024xi8>>
func.func @memory(%x: !row, %i: i32) {
  %filled = tilegpu.alloc %x : (!row) -> !buffer
  %slots = tilegpu.alloc {alignment = 1024 : i32, offset = 2048 : i32, synchronized} : () -> !slots
  %slot = tilegpu.view %slots, %i : (!slots, i32) -> !bytes
  %half = tilegpu.reinterpret %slot {offset = 512 : i32} : (!bytes) -> !buffer
  tilegpu.local_store %x, %half : (!row, !buffer) -> ()
  %y = tilegpu.local_load %half : (!buffer) -> !row
  %z = tilegpu.convert_layout %y : (!row) -> tensor<128xf32, #copies>
  return
}

// CHECK-LABEL: @products
// CHECK: tilegpu.warp_group_mma {{.*}} {rhsTransposed} : (!tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>,
func.func @products(%a: !square, %x: !sum) {
  %y = tilegpu.mma %x, %x, %x {instruction = 1 : i32} : (!sum, !sum, !sum) -> !sum
  tilegpu.ping_pong_wait {pinsArithmetic}
  %running = tilegpu.warp_group_mma %a, %a, %y {rhsTransposed} : (!square, !square, !sum) -> !sum
  %done = tilegpu.mma_wait %running, %a {operandSegmentSizes = array<i32: 1, 1>, pending = 0 : i32}
    : (!sum, !square) -> !sum
  tilegpu.ping_pong_pass %done : (!sum) -> ()
  return
}

// CHECK-LABEL: @thread_copies
// CHECK: #tilegpu.access<axis = 0, contiguous = 128, aligned = 4, maskRun = 4, ragged = true, rotated = 4>
func.func @thread_copies(%m: !buffer, %full: !mbarrier, %p: !pointers, %mask: !mask) {
  tilegpu.prefetch %p, %mask : (!pointers, !mask) -> ()
  tilegpu.async_copy %m, %p, %mask {access = #access} : (!buffer, !pointers, !mask) -> ()
  tilegpu.async_arrive %full : (!mbarrier) -> ()
  tilegpu.async_commit
  tilegpu.async_wait {pending = 1 : i32}
  tilegpu.async_fence
  tilegpu.barrier
  return
}

// CHECK-LABEL: @tma
// CHECK: tilegpu.tma_load {{.*}} else {
// CHECK: tilegpu.element
func.func @tma(%m: !buffer, %full: !mbarrier, %map: !map, %at: i32, %isBox: i1, %p: !tile.ptr<f32>, %x: !row,
               %staging: !slots, %phase: i32)
    attributes {tilegpu.launch = #tilegpu.launch<warps = 4, clusterBlocks = 2>} {
  tilegpu.elect {
    tilegpu.mbarrier_init %full {count = 1 : i32} : (!mbarrier) -> ()
    tilegpu.mbarrier_fence
    tilegpu.mbarrier_expect %full {bytes = 512 : i32} : (!mbarrier) -> ()
    tilegpu.tma_load %m, %full, %map, %at, %isBox
      {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 1>}
      : (!buffer, !mbarrier, !map, i32, i1) -> () else {
    ^element(%index: i32):
      %address = tile.addptr %p, %index : (!tile.ptr<f32>, i32) -> !tile.ptr<f32>
      %true = arith.constant true
      tilegpu.element %address, %true : (!tile.ptr<f32>, i1) -> ()
    }
  }
  tilegpu.mbarrier_wait %full, %phase : (!mbarrier, i32) -> ()
  tilegpu.mbarrier_arrive %full {cluster} : (!mbarrier) -> ()
  tilegpu.tma_store %x, %map, %at, %staging
    {axes = array<i32: 0>, depth = 2 : i32, onlyPiece = 0 : i32, piece = !tilegpu.mem<tensor<32xf32> panel 128>,
     operandSegmentSizes = array<i32: 1, 1, 1, 0, 1>} : (!row, !map, i32, !slots) -> ()
  tilegpu.tma_store_wait
  return
}

// CHECK-LABEL: @rings
// CHECK: !tilegpu.ring<<tensor<128xf32> panel 128>, <tensor<128xf32> panel 128>>
func.func @rings(%p: !pointers, %mask: !mask, %map: !map, %at: i32) {
  %copied = tilegpu.fetch %p, %mask {access = #access, onProducer} : (!pointers, !mask) -> !buffer
  %moved = tilegpu.fetch_tma %map, %at {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 1, 0>}
    : (!map, i32) -> !buffer
  %ring = tilegpu.ring {acrossPartitions, slots = 3 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  tilegpu.put %ring, %p {access = #access, member = 0 : i32} : (!ring, !pointers) -> ()
  tilegpu.put_tma %ring, %map, %at
    {axes = array<i32: 0>, member = 1 : i32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>} : (!ring, !map, i32) -> ()
  tilegpu.publish %ring : (!ring) -> ()
  %a, %b = tilegpu.get %ring : (!ring) -> (!buffer, !buffer)
  tilegpu.release %ring : (!ring) -> ()
  return
}
