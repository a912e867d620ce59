// RUN: tritonc-opt %s --tile-split-loops | FileCheck %s

!line = tensor<64xi32>
!square = tensor<64x64xf32>

// The second loop goes on where the first one, which needs no mask, has stopped.
// CHECK-LABEL: @linear
// CHECK: %[[INTERIOR:.*]] = scf.for %{{.*}} to %[[MIDDLE:[0-9]+]] step
// CHECK-NEXT: tile.dot
// CHECK-NEXT: scf.yield
// CHECK: scf.for %{{.*}} = %[[MIDDLE]] to %arg0 {{.*}} = %[[INTERIOR]])
// CHECK: arith.select
func.func @linear(%n: i32, %x: !square) -> !square {
  %zero = arith.constant 0 : i32
  %step = arith.constant 64 : i32
  %zeros = arith.constant dense<0.0> : !square
  %columns = tile.range 0 : !line
  %end = tile.splat %n : (i32) -> !line
  %total = scf.for %k = %zero to %n step %step iter_args(%sum = %zeros) -> !square : i32 {
    %starts = tile.splat %k : (i32) -> !line
    %positions = arith.addi %starts, %columns : !line
    %inside = arith.cmpi slt, %positions, %end : !line
    %row = tile.reshape %inside : (tensor<64xi1>) -> tensor<1x64xi1>
    %mask = tile.broadcast %row : (tensor<1x64xi1>) -> tensor<64x64xi1>
    %scores = tile.dot %x, %x, %sum : (!square, !square, !square) -> !square
    %masked = arith.select %mask, %scores, %zeros : tensor<64x64xi1>, !square
    scf.yield %masked : !square
  }
  return %total : !square
}

// CHECK-LABEL: @not_linear
// CHECK: scf.for
// CHECK-NOT: scf.for
func.func @not_linear(%n: i32, %x: !square) -> !square {
  %zero = arith.constant 0 : i32
  %step = arith.constant 64 : i32
  %zeros = arith.constant dense<0.0> : !square
  %columns = tile.range 0 : !line
  %end = tile.splat %n : (i32) -> !line
  %total = scf.for %k = %zero to %n step %step iter_args(%sum = %zeros) -> !square : i32 {
    %starts = tile.splat %k : (i32) -> !line
    %positions = arith.xori %starts, %columns : !line
    %inside = arith.cmpi slt, %positions, %end : !line
    %row = tile.reshape %inside : (tensor<64xi1>) -> tensor<1x64xi1>
    %mask = tile.broadcast %row : (tensor<1x64xi1>) -> tensor<64x64xi1>
    %scores = tile.dot %x, %x, %sum : (!square, !square, !square) -> !square
    %masked = arith.select %mask, %scores, %zeros : tensor<64x64xi1>, !square
    scf.yield %masked : !square
  }
  return %total : !square
}
