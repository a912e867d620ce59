// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-shape-tma-stores | FileCheck %s

#mma = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
#columns = #tilegpu.layout<lanes [64, 128, 256, 512, 1024] warps [1, 2]>
!sum = tensor<64x64xf32, #mma>
!scattered = tensor<64x64xf32, #columns>
!map = !tilegpu.tensor_map

// Each of the 4 warps holds 16 whole rows, and stages 128 bytes of each at a time.
// CHECK-LABEL: @whole_rows
// CHECK: %[[STAGING:.*]] = tilegpu.alloc {{.*}} !tilegpu.mem<tensor<2048xi8> slots 4>
// CHECK-NOT: convert_layout
// CHECK: tilegpu.tma_store %arg0, {{.*}}, %[[STAGING]] {{.*}}piece = !tilegpu.mem<tensor<16x32xf32> inner 1 panel 128>
func.func @whole_rows(%x: !sum, %map: !map, %at: i32) {
  tilegpu.tma_store %x, %map, %at, %at
    {axes = array<i32: 1, 0>, depth = 1 : i32, operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>}
    : (!sum, !map, i32, i32) -> ()
  return
}

// Here neighbouring elements belong to different warps.
// CHECK-LABEL: @no_piece
// CHECK: %[[CONVERTED:.*]] = tilegpu.convert_layout %arg0
// CHECK: tilegpu.tma_store %[[CONVERTED]], {{.*}}piece =
func.func @no_piece(%x: !scattered, %map: !map, %at: i32) {
  tilegpu.tma_store %x, %map, %at, %at
    {axes = array<i32: 1, 0>, depth = 1 : i32, operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>}
    : (!scattered, !map, i32, i32) -> ()
  return
}
