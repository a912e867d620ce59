// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_90 --tilegpu-stage-operands | FileCheck %s --check-prefixes=CHECK,GROUP
// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_80 --tilegpu-stage-operands | FileCheck %s --check-prefixes=CHECK,WARP

#access = #tilegpu.access<axis = 1, contiguous = 64, aligned = 4, maskRun = 64>
!pointers = tensor<64x64x!tile.ptr<f16>>
!operand = tensor<64x64xf16>
!sum = tensor<64x64xf32>
!targets = tensor<64x64x!tile.ptr<f32>>

// wgmma reads its operands from shared memory, either way round; mma takes them in registers.
// CHECK-LABEL: @halves
// CHECK-DAG: %[[A:.*]] = tilegpu.alloc %0
// CHECK-DAG: %[[B:.*]] = tilegpu.alloc %1
// GROUP: tilegpu.warp_group_mma %[[A]], %[[B]], %arg2 {rhsTransposed}
// WARP-DAG: tilegpu.local_load %[[A]]
// WARP-DAG: tilegpu.local_load %[[B]]
// WARP: tilegpu.mma
func.func @halves(%p: !pointers, %q: !pointers, %start: !sum, %out: !targets) {
  %a = tile.load %p {tilegpu.access = #access} from !pointers -> !operand
  %b = tile.load %q {tilegpu.access = #access} from !pointers -> !operand
  %turned = tile.transpose %b {order = array<i32: 1, 0>} : (!operand) -> !operand
  %sum = tile.dot %a, %turned, %start : (!operand, !operand, !sum) -> !sum
  tile.store %out, %sum : !targets, !sum
  return
}

// The matrix unit would drop the low bits of these.
// CHECK-LABEL: @full_precision
// CHECK: tile.dot
func.func @full_precision(%start: !sum, %out: !targets) {
  %a = tile.load %out {tilegpu.access = #access} from !targets -> !sum
  %sum = tile.dot %a, %a, %start : (!sum, !sum, !sum) -> !sum
  tile.store %out, %sum : !targets, !sum
  return
}
