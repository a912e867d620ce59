// RUN: tritonc-opt %s --pass-pipeline="builtin.module(func.func(tile-drop-implied-acquires))" | FileCheck %s

// Ordering 3 acquires and releases, and 2 only releases.

!pointer = !tile.ptr<i32>

// CHECK-LABEL: @only_adds
// CHECK: ordering = 2
func.func @only_adds(%sum: !pointer, %x: i32) {
  %old = tile.atomic_rmw %sum, %x {kind = 0 : i32, ordering = 3 : i32, scope = 1 : i32, tile.implied_ordering}
    : (!pointer, i32) -> i32
  return
}

// CHECK-LABEL: @asked_for
// CHECK: ordering = 3
func.func @asked_for(%sum: !pointer, %x: i32) {
  %old = tile.atomic_rmw %sum, %x {kind = 0 : i32, ordering = 3 : i32, scope = 1 : i32}
    : (!pointer, i32) -> i32
  return
}

// CHECK-LABEL: @result_is_used
// CHECK: ordering = 3
func.func @result_is_used(%sum: !pointer, %x: i32, %out: !pointer) {
  %old = tile.atomic_rmw %sum, %x {kind = 0 : i32, ordering = 3 : i32, scope = 1 : i32, tile.implied_ordering}
    : (!pointer, i32) -> i32
  tile.store %out, %old : !pointer, i32
  return
}

// CHECK-LABEL: @array_is_read
// CHECK: ordering = 3
func.func @array_is_read(%sum: !pointer, %x: i32) {
  %old = tile.atomic_rmw %sum, %x {kind = 0 : i32, ordering = 3 : i32, scope = 1 : i32, tile.implied_ordering}
    : (!pointer, i32) -> i32
  %now = tile.load %sum from !pointer -> i32
  return
}
