// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_80 --tilegpu-legalize-dots | FileCheck %s --check-prefixes=CHECK,WIDE
// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_90 --tilegpu-legalize-dots | FileCheck %s --check-prefixes=CHECK,FP8

!fp8 = tensor<64x64xf8E5M2>
!f16 = tensor<64x64xf16>
!f32 = tensor<64x64xf32>

// Only sm_90 multiplies fp8.
// CHECK-LABEL: @fp8
// WIDE-COUNT-2: tile.float_cast {{.*}} -> tensor<64x64xf16>
// WIDE-NEXT: tile.dot {{.*}} (tensor<64x64xf16>, tensor<64x64xf16>,
// FP8-NEXT: tile.dot %arg0, %arg1, %arg2
func.func @fp8(%a: !fp8, %b: !fp8, %c: !f32) -> !f32 {
  %sum = tile.dot %a, %b, %c : (!fp8, !fp8, !f32) -> !f32
  return %sum : !f32
}

// CHECK-LABEL: @f16_sum
// CHECK-NEXT: %[[START:.*]] = arith.extf %arg2
// CHECK-NEXT: %[[SUM:.*]] = tile.dot %arg0, %arg1, %[[START]] {{.*}} -> tensor<64x64xf32>
// CHECK-NEXT: %[[ROUNDED:.*]] = arith.truncf %[[SUM]]
// CHECK-NEXT: return %[[ROUNDED]]
func.func @f16_sum(%a: !f16, %b: !f16, %c: !f16) -> !f16 {
  %sum = tile.dot %a, %b, %c : (!f16, !f16, !f16) -> !f16
  return %sum : !f16
}
