// RUN: tritonc-opt %s | tritonc-opt | FileCheck %s

// CHECK: func.func @pointers(%{{.*}}: !tile.ptr<f32>, %{{.*}}: tensor<4x!tile.ptr<!tile.ptr<i8>>>)
func.func @pointers(%scalar: !tile.ptr<f32>, %tile: tensor<4x!tile.ptr<!tile.ptr<i8>>>) {
  return
}
