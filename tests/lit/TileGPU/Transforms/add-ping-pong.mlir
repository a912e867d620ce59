// RUN: tritonc-opt %s --tilegpu-add-ping-pong | FileCheck %s

!sum = tensor<128x64xf32, #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048, 4096]>>
!left = !tilegpu.mem<tensor<128x64xf16> inner 1 panel 128>
!right = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>

// CHECK-LABEL: @products
// CHECK: tilegpu.ping_pong_wait
// CHECK-NEXT: tilegpu.warp_group_mma
// CHECK-NEXT: tilegpu.ping_pong_pass
func.func @products(%left: !left, %right: !right, %first: i32, %end: i32, %step: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.choices = {num_warps = 8}, tilegpu.launch = #tilegpu.launch<warps = 12>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 8, 4>} {
    scf.for %i = %first to %end step %step : i32 {
      %running = tilegpu.warp_group_mma %left, %right : (!left, !right) -> !sum
      %scores = tilegpu.mma_wait %running {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> !sum
      %squares = arith.mulf %scores, %scores : !sum
    }
  }, {
    %id = tile.program_id 0
  }
  return
}

// With a sum this short, the exponentials are the busier unit.
// CHECK-LABEL: @exponentials
// CHECK: tilegpu.mma_wait
// CHECK-NEXT: tilegpu.ping_pong_wait {pinsArithmetic}
// CHECK-NEXT: math.exp2
// CHECK-NEXT: tilegpu.ping_pong_pass
func.func @exponentials(%left: !left, %right: !right, %first: i32, %end: i32, %step: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.choices = {num_warps = 8}, tilegpu.launch = #tilegpu.launch<warps = 12>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 8, 4>} {
    scf.for %i = %first to %end step %step : i32 {
      %running = tilegpu.warp_group_mma %left, %right : (!left, !right) -> !sum
      %scores = tilegpu.mma_wait %running {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> !sum
      %weights = math.exp2 %scores : !sum
    }
  }, {
    %id = tile.program_id 0
  }
  return
}

// A group that held the turn at the barrier would wait for ever.
// CHECK-LABEL: @barrier
// CHECK-NOT: ping_pong
func.func @barrier(%left: !left, %right: !right, %first: i32, %end: i32, %step: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.choices = {num_warps = 8}, tilegpu.launch = #tilegpu.launch<warps = 12>} {
  tilegpu.warp_specialize attributes {warps = array<i32: 8, 4>} {
    scf.for %i = %first to %end step %step : i32 {
      %running = tilegpu.warp_group_mma %left, %right : (!left, !right) -> !sum
      %scores = tilegpu.mma_wait %running {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> !sum
      tilegpu.barrier
    }
  }, {
    %id = tile.program_id 0
  }
  return
}
