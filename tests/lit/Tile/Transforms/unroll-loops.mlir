// RUN: tritonc-opt %s --tile-unroll-loops | FileCheck %s

// The second loop takes the iterations that are left over.
// CHECK-LABEL: @by_two
// CHECK: scf.for
// CHECK-COUNT-2: tile.store
// CHECK-NOT: tile.store
// CHECK: scf.for
// CHECK-NEXT: tile.store
// CHECK-NEXT: }
// CHECK-NOT: tile.unroll
func.func @by_two(%p: !tile.ptr<i32>, %first: i32, %end: i32) {
  %one = arith.constant 1 : i32
  scf.for %i = %first to %end step %one : i32 {
    tile.store %p, %i : !tile.ptr<i32>, i32
  } {tile.unroll = 2 : i32}
  return
}

// The factor is only a hint.
// CHECK-LABEL: @too_large
// CHECK: tile.store
// CHECK-NOT: tile.store
func.func @too_large(%p: !tile.ptr<i32>, %first: i32, %end: i32) {
  %one = arith.constant 1 : i32
  scf.for %i = %first to %end step %one : i32 {
    tile.store %p, %i : !tile.ptr<i32>, i32
  } {tile.unroll = 1000000 : i32}
  return
}
