// RUN: tritonc-opt %s --tile-merge-branch-loads | FileCheck %s

!pointers = tensor<16x16x!tile.ptr<f32>>
!mask = tensor<16x16xi1>
!square = tensor<16x16xf32>

// CHECK-LABEL: @same_address
// CHECK: %[[ALL:.*]] = arith.constant dense<true>
// CHECK: %[[MASK:.*]] = arith.select %{{.*}}, %arg1, %[[ALL]]
// CHECK: tile.load %arg0 if %[[MASK]]
// CHECK-NOT: {{scf.if|tile.load}}
func.func @same_address(%p: !pointers, %mask: !mask, %n: i32, %start: !square) -> !square {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !square : i32 {
    %is_first = arith.cmpi eq, %k, %zero : i32
    %x = scf.if %is_first -> !square {
      %part = tile.load %p if %mask : !mask from !pointers -> !square
      scf.yield %part : !square
    } else {
      %whole = tile.load %p from !pointers -> !square
      scf.yield %whole : !square
    }
    %next = tile.dot %x, %x, %sum : (!square, !square, !square) -> !square
    scf.yield %next : !square
  }
  return %total : !square
}

// CHECK-LABEL: @two_addresses
// CHECK: scf.if
// CHECK-COUNT-2: tile.load
func.func @two_addresses(%p: !pointers, %q: !pointers, %mask: !mask, %n: i32, %start: !square) -> !square {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !square : i32 {
    %is_first = arith.cmpi eq, %k, %zero : i32
    %x = scf.if %is_first -> !square {
      %part = tile.load %p if %mask : !mask from !pointers -> !square
      scf.yield %part : !square
    } else {
      %whole = tile.load %q from !pointers -> !square
      scf.yield %whole : !square
    }
    %next = tile.dot %x, %x, %sum : (!square, !square, !square) -> !square
    scf.yield %next : !square
  }
  return %total : !square
}
