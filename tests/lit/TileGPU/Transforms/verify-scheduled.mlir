// RUN: tritonc-opt %s --tilegpu-verify=level=scheduled --split-input-file --verify-diagnostics

#fragments = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #fragments>
func.func @valid(%a: !square) attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %ring = tilegpu.ring {acrossPartitions, slots = 2 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  tilegpu.publish %ring : (!ring) -> ()
  %m = tilegpu.get %ring : (!ring) -> !buffer
  tilegpu.release %ring : (!ring) -> ()
  %first = tilegpu.warp_group_mma %a, %a : (!square, !square) -> !sum
  %second = tilegpu.warp_group_mma %a, %a, %first : (!square, !square, !sum) -> !sum
  %done = tilegpu.mma_wait %second {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> !sum
  %twice = arith.addf %done, %done : !sum
  return
}

// -----

// expected-error @+1 {{names no chip; run tilegpu-configure first}}
func.func @no_chip() {
  return
}

// -----

func.func @no_layout() attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{has a tile with no layout}}
  %i = tile.range 0 : tensor<128xi32>
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
func.func @too_few_lanes() attributes {tilegpu.chip = "gfx942", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{has a layout that does not fit its shape, or its 4 warp(s) of 64 lanes}}
  %i = tile.range 0 : tensor<128xi32, #rows>
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
func.func @layout_larger_than_the_tile()
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{has a layout that does not fit its shape, or its 4 warp(s) of 32 lanes}}
  %i = tile.range 0 : tensor<64xi32, #rows>
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
func.func @layout_of_another_partition()
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 5>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 1>} {
    %i = tile.range 0 : tensor<128xi32, #rows>
  }, {
    // expected-error @+1 {{has a layout that does not fit its shape, or its 1 warp(s) of 32 lanes}}
    %i = tile.range 0 : tensor<128xi32, #rows>
  }
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
#access = #tilegpu.access<axis = 0, contiguous = 4, aligned = 4, maskRun = 4>
!pointers = tensor<128x!tile.ptr<f32>, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @fetch_is_left(%p: !pointers)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is in no ring}}
  %m = tilegpu.fetch %p {access = #access} : (!pointers) -> !buffer
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @never_published() attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{needs a publish for each acquire, and a get if it has any}}
  %ring = tilegpu.ring {slots = 2 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  %m = tilegpu.get %ring : (!ring) -> !buffer
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @never_got() attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{needs a publish for each acquire, and a get if it has any}}
  %ring = tilegpu.ring {slots = 2 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  tilegpu.publish %ring : (!ring) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @never_released() attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{must be released if, and only if, it is across partitions}}
  %ring = tilegpu.ring {acrossPartitions, slots = 2 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  tilegpu.publish %ring : (!ring) -> ()
  %m = tilegpu.get %ring : (!ring) -> !buffer
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @released_within_a_partition()
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{must be released if, and only if, it is across partitions}}
  %ring = tilegpu.ring {slots = 2 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  tilegpu.publish %ring : (!ring) -> ()
  %m = tilegpu.get %ring : (!ring) -> !buffer
  tilegpu.release %ring : (!ring) -> ()
  return
}

// -----

#fragments = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #fragments>
func.func @no_wait(%a: !square) attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %c = tilegpu.warp_group_mma %a, %a : (!square, !square) -> !sum
  // expected-error @+1 {{uses a product that may still be running}}
  %twice = arith.addf %c, %c : !sum
  return
}

// -----

#fragments = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #fragments>
func.func @running_product_as_an_operand(%a: !square)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %c = tilegpu.warp_group_mma %a, %a : (!square, !square) -> !sum
  // expected-error @+1 {{uses a product that may still be running}}
  %d = tilegpu.warp_group_mma %c, %a : (!sum, !square) -> !sum
  return
}

// -----

#fragments = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #fragments>
func.func @running_product_leaves_its_loop(%a: !square, %start: !sum, %n: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !sum : i32 {
    %next = tilegpu.warp_group_mma %a, %a, %sum : (!square, !square, !sum) -> !sum
    scf.yield %next : !sum
  }
  // expected-error @+1 {{uses a product that may still be running}}
  %twice = arith.addf %total, %total : !sum
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @partition_takes_a_tile_of_the_block(%x: !row, %m: !buffer)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 2, 2>} {
    // expected-error @+1 {{has a layout that does not fit its shape, or its 2 warp(s) of 32 lanes}}
    tilegpu.local_store %x, %m : (!row, !buffer) -> ()
  }, {
    tilegpu.barrier
  }
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @selected_memory(%a: !buffer, %b: !buffer, %which: i1)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{hides which shared memory its result is}}
  %m = arith.select %which, %a, %b : !buffer
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!map = !tilegpu.tensor_map
func.func @whole_tma_store(%x: !row, %map: !map, %at: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{is not cut into pieces}}
  tilegpu.tma_store %x, %map, %at
    {axes = array<i32: 0>, depth = 1 : i32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>} : (!row, !map, i32) -> ()
  return
}

// -----

!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [2048, 1024]>>
func.func @warps_of_a_group_out_of_order(%a: !square)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{has a layout that is not its instruction's}}
  %c = tilegpu.warp_group_mma %a, %a : (!square, !square) -> !sum
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!operand = tensor<16x16xf16, #rows>
!sum = tensor<16x16xf32, #rows>
func.func @lanes_hold_no_fragments(%a: !operand, %c: !sum)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{has a layout that is not its instruction's}}
  %d = tilegpu.mma %a, %a, %c {instruction = 0 : i32} : (!operand, !operand, !sum) -> !sum
  return
}

// -----

!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32, #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>>
func.func @wait_leaves_its_product_running(%a: !square)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %c = tilegpu.warp_group_mma %a, %a : (!square, !square) -> !sum
  // expected-error @+1 {{passes on a product that is among its last 1}}
  %done = tilegpu.mma_wait %c {operandSegmentSizes = array<i32: 1, 0>, pending = 1 : i32} : (!sum) -> !sum
  return
}

// -----

#four = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [] blocks [32, 64]>
func.func @layout_of_a_larger_cluster()
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 1, clusterBlocks = 2>} {
  // expected-error @+1 {{has a layout that does not fit a cluster of 2}}
  %i = tile.range 0 : tensor<128xi32, #four>
  return
}

// -----

!halves = tensor<64xf32, #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [] blocks [32]>>
!whole = tensor<64xf32, #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps []>>
func.func @exchange_between_blocks(%x: !halves)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 1, clusterBlocks = 2>} {
  // expected-error @+1 {{cannot take a tile that the blocks of a cluster share}}
  %y = tilegpu.convert_layout %x : (!halves) -> !whole
  return
}
