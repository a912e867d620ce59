// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-place-barriers | FileCheck %s --implicit-check-not="tilegpu.barrier"

#pairs = #tilegpu.layout<lanes [2, 4, 8, 16, 32] warps [64, 128]>
#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<256xf32, #rows>
!buffer = !tilegpu.mem<tensor<256xf32> panel 128>
!pointers = tensor<256x!tile.ptr<f32>, #rows>
!pair_pointers = tensor<256x!tile.ptr<f32>, #pairs>
!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>

// One barrier serves both writes. The third waits because it reuses bytes that are being read.
// CHECK-LABEL: @shared
// CHECK-COUNT-2: tilegpu.alloc
// CHECK-NEXT: tilegpu.barrier
// CHECK-COUNT-2: tilegpu.local_load
// CHECK-NEXT: tilegpu.barrier
// CHECK-NEXT: tilegpu.alloc
func.func @shared(%x: !row) {
  %a = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  %b = tilegpu.alloc %x {offset = 1024 : i32} : (!row) -> !buffer
  %from_a = tilegpu.local_load %a : (!buffer) -> !row
  %from_b = tilegpu.local_load %b : (!buffer) -> !row
  %c = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  return
}

// The write must also wait for the previous iteration's read.
// CHECK-LABEL: @loop
// CHECK: scf.for
// CHECK-NEXT: tilegpu.barrier
// CHECK-NEXT: tilegpu.alloc
// CHECK-NEXT: tilegpu.barrier
func.func @loop(%x: !row, %first: i32, %end: i32, %step: i32) {
  scf.for %i = %first to %end step %step : i32 {
    %a = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
    %from_a = tilegpu.local_load %a : (!buffer) -> !row
  }
  return
}

// CHECK-LABEL: @ordered_by_the_kernel
func.func @ordered_by_the_kernel(%x: !row) {
  %a = tilegpu.alloc {offset = 0 : i32, synchronized} : () -> !buffer
  tilegpu.local_store %x, %a : (!row, !buffer) -> ()
  %from_a = tilegpu.local_load %a : (!buffer) -> !row
  return
}

// In the same layout each thread reads its own writes. In another it does not, and the two
// arguments may be one array.
// CHECK-LABEL: @global
// CHECK: tile.load
// CHECK-NEXT: tilegpu.barrier
// CHECK-NEXT: tile.load
func.func @global(%x: !row, %p: !pointers, %q: !pair_pointers) {
  tile.store %p, %x : !pointers, !row
  %own = tile.load %p from !pointers -> !row
  %others = tile.load %q from !pair_pointers -> tensor<256xf32, #pairs>
  return
}

// CHECK-LABEL: @matrix_unit
// CHECK: tilegpu.alloc
// CHECK-NEXT: tilegpu.async_fence
// CHECK-NEXT: tilegpu.barrier
// CHECK-NEXT: tilegpu.warp_group_mma
func.func @matrix_unit(%x: tensor<64x64xf16, #rows>) {
  %a = tilegpu.alloc %x {offset = 0 : i32} : (tensor<64x64xf16, #rows>) -> !square
  %sum = tilegpu.warp_group_mma %a, %a : (!square, !square) -> tensor<64x64xf32, #rows>
  return
}
