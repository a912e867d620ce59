// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-bind-tensor-maps --tilegpu-extend-lifetimes | FileCheck %s

!buffer = !tilegpu.mem<tensor<8x32xf32> inner 1 panel 128>

// The buffer also lives until TMA has read it.
// CHECK-LABEL: @rows
// CHECK-SAME: %[[MAP:[a-z0-9]*]]: !tilegpu.tensor_map {{.*}}bytes 4 base {{.*}}add(arg(0), mul(arg(1), 4))
// CHECK: %[[BUFFER:.*]] = tilegpu.alloc
// CHECK: tilegpu.tma_write %[[BUFFER]], %[[MAP]]
// CHECK: tilegpu.tma_write_wait
// CHECK: tilegpu.keep_alive %[[BUFFER]]
func.func @rows(%p: !tile.ptr<f32>, %n: i32) {
  %one = arith.constant 1 : i32
  %base = tile.addptr %p, %n : (!tile.ptr<f32>, i32) -> !tile.ptr<f32>
  %map = tilegpu.describe %base, %n, %n, %one, %n {operandSegmentSizes = array<i32: 1, 2, 2, 0>} : (!tile.ptr<f32>, i32, i32, i32, i32) -> !tilegpu.tensor_map
  %buffer = tilegpu.alloc : () -> !buffer
  tilegpu.elect {
    tilegpu.tma_write %buffer, %map, %n, %n {axes = array<i32: 1, 0>} : (!buffer, !tilegpu.tensor_map, i32, i32) -> ()
  }
  tilegpu.elect {
    tilegpu.tma_write_wait {pending = 0 : i32}
  }
  return
}
