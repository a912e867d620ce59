// RUN: tritonc-opt %s --tilegpu-configure=chip=gfx942 --tilegpu-use-buffer-addressing --verify-diagnostics | FileCheck %s
// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_90 --tilegpu-use-buffer-addressing | not grep buffer_addressing

!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>

// The guard says that the stride keeps the offsets within 31 bits.
// CHECK-LABEL: @strided
// CHECK: tilegpu.require "buffers" {{.*}}arg(1)
// CHECK: tile.store {{.*}} {tilegpu.buffer_addressing}
func.func @strided(%x: !pointer, %stride: i32, %values: !row) {
  %columns = tile.range 0 : !indices
  %strides = tile.splat %stride : (i32) -> !indices
  %offsets = arith.muli %columns, %strides : !indices
  %tile_base = tile.splat %x : (!pointer) -> !pointers
  %tile = tile.addptr %tile_base, %offsets : (!pointers, !indices) -> !pointers
  tile.store %tile, %values : !pointers, !row
  return
}

// CHECK-LABEL: @unevenly_spaced
// CHECK-NOT: {{tilegpu.require|buffer_addressing}}
func.func @unevenly_spaced(%x: !pointer, %values: !row) {
  %columns = tile.range 0 : !indices
  %squares = arith.muli %columns, %columns : !indices
  %tile_base = tile.splat %x : (!pointer) -> !pointers
  %tile = tile.addptr %tile_base, %squares : (!pointers, !indices) -> !pointers
  // expected-remark @+1 {{this access uses 64-bit addresses}}
  tile.store %tile, %values : !pointers, !row
  return
}
