// RUN: tritonc-opt %s --tilegpu-schedule-dots --tilegpu-verify=level=scheduled | FileCheck %s

#mma = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!sum = tensor<64x64xf32, #mma>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!ring = !tilegpu.ring<!buffer>
!map = !tilegpu.tensor_map
!targets = tensor<64x64x!tile.ptr<f32>, #mma>

// A product runs on into the next iteration, which releases its slot. The last one is awaited and
// released after the loop, if there was one.
// CHECK-LABEL: @plain_sum
// CHECK: tilegpu.warp_group_mma
// CHECK-NEXT: tilegpu.mma_wait {{.*}}pending = 1
// CHECK: scf.if
// CHECK-NEXT: tilegpu.release
// CHECK: scf.yield
// CHECK: %[[DONE:.*]] = tilegpu.mma_wait {{.*}}pending = 0
// CHECK: scf.if
// CHECK-NEXT: tilegpu.release
// CHECK: tile.store %{{.*}}, %[[DONE]]
func.func @plain_sum(%map: !map, %n: i32, %start: !sum, %out: !targets)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 8>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ring = tilegpu.ring {acrossPartitions, slots = 1 : i32} : () -> !ring
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
    %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !sum : i32 {
      %buffer = tilegpu.get %ring : (!ring) -> !buffer
      %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
      scf.yield %next : !sum
    }
    tile.store %out, %total : !targets, !sum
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

// Arithmetic on a product has to wait for it.
// CHECK-LABEL: @scaled_sum
// CHECK: %[[RUNNING:.*]] = tilegpu.warp_group_mma
// CHECK-NEXT: %[[DONE:[0-9]*]] = tilegpu.mma_wait %[[RUNNING]]{{.*}}pending = 0
// CHECK-NEXT: arith.mulf %[[DONE]]
func.func @scaled_sum(%x: tensor<64x64xf16, #mma>, %n: i32, %start: !sum) -> !sum
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %buffer = tilegpu.alloc %x : (tensor<64x64xf16, #mma>) -> !buffer
  %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !sum : i32 {
    %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
    %scaled = arith.mulf %next, %start : !sum
    scf.yield %scaled : !sum
  }
  return %total : !sum
}
