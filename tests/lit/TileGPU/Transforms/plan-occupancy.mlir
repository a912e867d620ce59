// RUN: tritonc-opt %s --tilegpu-plan-occupancy | FileCheck %s
// RUN: sed 's/blocks = 2/blocks = 1, slots = 5/' %s | tritonc-opt --tilegpu-plan-occupancy | FileCheck %s --check-prefix=ALONE

#mma = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!sum = tensor<64x64xf32, #mma>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!ring = !tilegpu.ring<!buffer>
!map = !tilegpu.tensor_map

// Two blocks of 256 threads start with 128 registers each, and the producer hands over all but 40.
// The ring gets as many slots as it may have.
// CHECK-LABEL: @product
// CHECK-SAME: #tilegpu.launch<warps = 8, registers = 128>, tilegpu.occupancy = #tilegpu.occupancy<blocks = 2,
// CHECK: tilegpu.ring {acrossPartitions, slots = 8 : i32}
// CHECK: registers = array<i32: 216, 40>

// A block that is alone has all the registers that its threads can use.
// ALONE: #tilegpu.launch<warps = 8>, tilegpu.occupancy = #tilegpu.occupancy<blocks = 1,
// ALONE: tilegpu.ring {acrossPartitions, slots = 5 : i32}
// ALONE-NOT: registers = array<i32:
func.func @product(%map: !map, %n: i32, %start: !sum)
    attributes {tilegpu.chip = "sm_90", tilegpu.choices = {blocks = 2}, tilegpu.launch = #tilegpu.launch<warps = 8>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ring = tilegpu.ring {acrossPartitions, slots = 1 : i32} : () -> !ring
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
    %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !sum : i32 {
      %buffer = tilegpu.get %ring : (!ring) -> !buffer
      %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
      %done = tilegpu.mma_wait %next {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> !sum
      tilegpu.release %ring : (!ring) -> ()
      scf.yield %done : !sum
    }
  }, {
    scf.for %k = %zero to %n step %one : i32 {
      tilegpu.acquire %ring : (!ring) -> ()
      tilegpu.put_tma %ring, %map, %zero, %k
        {axes = array<i32: 1, 0>, member = 0 : i32, operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>}
        : (!ring, !map, i32, i32) -> ()
      tilegpu.publish %ring : (!ring) -> ()
    }
  }
  return
}

// CHECK-LABEL: @no_dot
// CHECK-SAME: #tilegpu.launch<warps = 4>}
func.func @no_dot()
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  return
}
