// RUN: tritonc-opt %s --tile-simplify | FileCheck %s

// The loop no longer carries its pointers, and counts iterations from 0.
// CHECK-LABEL: @invariant_step
// CHECK: scf.for %[[I:.*]] = %c0_i32 to %{{.*}} step %c1_i32 : i32 {
// CHECK:   %[[WIDE:.*]] = arith.extsi %[[I]]
// CHECK:   %[[DISTANCE:.*]] = arith.muli %[[WIDE]], %{{.*}} : i64
// CHECK:   %[[ALL:.*]] = tile.splat %[[DISTANCE]]
// CHECK:   tile.addptr %arg0, %[[ALL]]
func.func @invariant_step(%first: tensor<8x!tile.ptr<i32>>, %n: i32, %stride: i32, %x: tensor<8xi32>) {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %eights = arith.constant dense<8> : tensor<8xi32>
  scf.for %k = %c0 to %n step %c8 iter_args(%p = %first) -> tensor<8x!tile.ptr<i32>> : i32 {
    tile.store %p, %x : tensor<8x!tile.ptr<i32>>, tensor<8xi32>
    %strides = tile.splat %stride : (i32) -> tensor<8xi32>
    %step = arith.muli %strides, %eights : tensor<8xi32>
    %next = tile.addptr %p, %step : (tensor<8x!tile.ptr<i32>>, tensor<8xi32>) -> tensor<8x!tile.ptr<i32>>
    scf.yield %next : tensor<8x!tile.ptr<i32>>
  }
  return
}

// A step that changes from one iteration to the next is summed in a scalar.
// CHECK-LABEL: @varying_step
// CHECK: scf.for {{.*}} iter_args(%{{.*}} = %c0_i64) -> (i64)
func.func @varying_step(%first: tensor<8x!tile.ptr<i32>>, %n: i32, %x: tensor<8xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %k = %c0 to %n step %c1 iter_args(%p = %first) -> tensor<8x!tile.ptr<i32>> : i32 {
    tile.store %p, %x : tensor<8x!tile.ptr<i32>>, tensor<8xi32>
    %step = tile.splat %k : (i32) -> tensor<8xi32>
    %next = tile.addptr %p, %step : (tensor<8x!tile.ptr<i32>>, tensor<8xi32>) -> tensor<8x!tile.ptr<i32>>
    scf.yield %next : tensor<8x!tile.ptr<i32>>
  }
  return
}

// Elements that move by different amounts stay carried.
// CHECK-LABEL: @step_per_element
// CHECK: scf.for {{.*}} -> (tensor<8x!tile.ptr<i32>>)
func.func @step_per_element(%first: tensor<8x!tile.ptr<i32>>, %n: i32, %x: tensor<8xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %k = %c0 to %n step %c1 iter_args(%p = %first) -> tensor<8x!tile.ptr<i32>> : i32 {
    tile.store %p, %x : tensor<8x!tile.ptr<i32>>, tensor<8xi32>
    %next = tile.addptr %p, %x : (tensor<8x!tile.ptr<i32>>, tensor<8xi32>) -> tensor<8x!tile.ptr<i32>>
    scf.yield %next : tensor<8x!tile.ptr<i32>>
  }
  return
}
