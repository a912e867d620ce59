// RUN: tritonc-opt %s --tilegpu-configure=choices=layouts=0 --tilegpu-assign-layouts --tilegpu-verify=level=scheduled \
// RUN:   --mlir-print-local-scope | FileCheck %s

#vectors = #tilegpu.access<axis = 0, contiguous = 1024, aligned = 4, maskRun = 1024>
#along_rows = #tilegpu.access<axis = 1, contiguous = 64, aligned = 4, maskRun = 64>
#along_columns = #tilegpu.access<axis = 0, contiguous = 64, aligned = 4, maskRun = 64>
!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>
!offsets = tensor<64x64xi32>
!places = tensor<64x64x!pointer>
!square = tensor<64x64xf32>

// Each thread gets a vector of 4, and neighbouring lanes get neighbouring vectors.
// CHECK-LABEL: @one_layout
// CHECK-NOT: convert_layout
// CHECK: tile.load {{.*}} -> tensor<1024xf32, #tilegpu.layout<lanes [4, 8, 16, 32, 64] warps [128, 256]>>
// CHECK-NOT: convert_layout
func.func @one_layout(%x: !pointer) {
  %columns = tile.range 0 : !indices
  %tile_base = tile.splat %x : (!pointer) -> !pointers
  %tile = tile.addptr %tile_base, %columns : (!pointers, !indices) -> !pointers
  %values = tile.load %tile {tilegpu.access = #vectors} from !pointers -> !row
  %twice = arith.addf %values, %values : !row
  tile.store %tile, %twice {tilegpu.access = #vectors} : !pointers, !row
  return
}

// Where two layouts meet, the data is converted, but the addresses are computed in each.
// CHECK-LABEL: @two_layouts
// CHECK-NOT: convert_layout
// CHECK: %[[VALUES:.*]] = tile.load
// CHECK-NOT: convert_layout
// CHECK: tilegpu.convert_layout %[[VALUES]]
// CHECK-NOT: convert_layout
func.func @two_layouts(%x: !pointer) {
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %bases = tile.splat %x : (!pointer) -> !places
  %sources = tile.addptr %bases, %offsets : (!places, !offsets) -> !places
  %targets = tile.transpose %sources {order = array<i32: 1, 0>} : (!places) -> !places
  %values = tile.load %sources {tilegpu.access = #along_rows} from !places -> !square
  tile.store %targets, %values {tilegpu.access = #along_columns} : !places, !square
  return
}
