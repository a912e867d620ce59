// RUN: tritonc-opt %s --tilegpu-configure=choices=num_stages=4 --tilegpu-pipeline-loops --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tilegpu.fetch

#access = #tilegpu.access<axis = 1, contiguous = 64, aligned = 8, maskRun = 64>
!pointer = !tile.ptr<f16>
!offsets = tensor<64x64xi32>
!pointers = tensor<64x64x!pointer>
!sum = tensor<64x64xf32>
!targets = tensor<64x64x!tile.ptr<f32>>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>

// Past the end nothing is put, but a slot is still published, so that the waits keep their count.
// CHECK-LABEL: @product
// CHECK: tilegpu.ring {slots = 4 : i32}
// CHECK: scf.for
// CHECK:   scf.if
// CHECK:     tilegpu.acquire
// CHECK:     tilegpu.put
// CHECK:   } else {
// CHECK:   tilegpu.publish
// CHECK: scf.for
// CHECK:   tilegpu.async_wait {pending = 2 : i32}
// CHECK:   %[[SLOT:.*]] = tilegpu.get
// CHECK:   tilegpu.warp_group_mma %[[SLOT]], %[[SLOT]]
// CHECK:   scf.if
// CHECK:     tilegpu.put
// CHECK:   } else {
// CHECK:   tilegpu.publish
func.func @product(%first: !pointers, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  // expected-remark @+1 {{this loop's loads run 3 iterations ahead}}
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    %buffer = tilegpu.fetch %tile {access = #access} : (!pointers) -> !buffer
    %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// A short loop gets no more slots than it has iterations.
// CHECK-LABEL: @two_iterations
// CHECK: tilegpu.ring {slots = 2 : i32}
func.func @two_iterations(%first: !pointers, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %end = arith.constant 8192 : i32
  // expected-remark @+1 {{this loop's loads run 2 iterations ahead}}
  %total = scf.for %k = %zero to %end step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    %buffer = tilegpu.fetch %tile {access = #access} : (!pointers) -> !buffer
    %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
    scf.yield %next : !sum
  } {tilegpu.most_trips = 2 : i32}
  tile.store %out, %total : !targets, !sum
  return
}
