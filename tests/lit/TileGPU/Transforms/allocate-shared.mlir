// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-allocate-shared --tilegpu-verify | FileCheck %s

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<256xf32, #rows>
!buffer = !tilegpu.mem<tensor<256xf32> panel 128>

// CHECK-LABEL: @one_after_the_other
// CHECK-SAME: sharedBytes = 1024
// CHECK-COUNT-2: offset = 0
func.func @one_after_the_other(%x: !row) {
  %a = tilegpu.alloc %x : (!row) -> !buffer
  %from_a = tilegpu.local_load %a : (!buffer) -> !row
  %b = tilegpu.alloc %x : (!row) -> !buffer
  %from_b = tilegpu.local_load %b : (!buffer) -> !row
  return
}

// The next iteration reads %a again.
// CHECK-LABEL: @live_around_a_loop
// CHECK-SAME: sharedBytes = 2048
// CHECK-DAG: offset = 0
// CHECK-DAG: offset = 1024
func.func @live_around_a_loop(%x: !row, %first: i32, %end: i32, %step: i32) {
  %a = tilegpu.alloc %x : (!row) -> !buffer
  scf.for %i = %first to %end step %step : i32 {
    %from_a = tilegpu.local_load %a : (!buffer) -> !row
    %b = tilegpu.alloc %x : (!row) -> !buffer
    %from_b = tilegpu.local_load %b : (!buffer) -> !row
  }
  return
}

// CHECK-LABEL: @live_through_a_view
// CHECK-SAME: sharedBytes = 2048
func.func @live_through_a_view(%x: !row) {
  %a = tilegpu.alloc %x : (!row) -> !buffer
  %view = tilegpu.reinterpret %a {offset = 0 : i32} : (!buffer) -> !buffer
  %b = tilegpu.alloc %x : (!row) -> !buffer
  %from_b = tilegpu.local_load %b : (!buffer) -> !row
  %from_view = tilegpu.local_load %view : (!buffer) -> !row
  return
}

// A conversion between warps needs scratch.
// CHECK-LABEL: @scratch
// CHECK-SAME: sharedBytes = 1024
// CHECK: %[[MOVED:.*]] = tilegpu.convert_layout %arg0
// CHECK: tilegpu.scratch %[[MOVED]] {offset = 0 : i32}
func.func @scratch(%x: !row) {
  %y = tilegpu.convert_layout %x : (!row) -> tensor<256xf32, #tilegpu.layout<lanes [2, 4, 8, 16, 32] warps [64, 128]>>
  return
}
