// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-advance-loads --verify-diagnostics | FileCheck %s

!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>

// The guard asks for a small grid, and for `y` to lie apart from `x` or be the same array.
// CHECK-LABEL: @copy
// CHECK: tilegpu.require "early" {{.*}}multiprocessors{{.*}}arg(1)
// CHECK: %[[FIRST:.*]] = tile.load %{{.*}} if
// CHECK: scf.for {{.*}} iter_args(%[[CARRIED:[a-z0-9]*]] = %[[FIRST]]
// CHECK: %[[NEXT:.*]] = tile.load %{{.*}} if
// CHECK: tile.store %{{.*}}, %[[CARRIED]]
// CHECK: scf.yield %[[NEXT]]
func.func @copy(%x: !pointer, %y: !pointer, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 1024 : i32
  %columns = tile.range 0 : !indices
  %first_base = tile.splat %x : (!pointer) -> !pointers
  %first = tile.addptr %first_base, %columns : (!pointers, !indices) -> !pointers
  %out_base = tile.splat %y : (!pointer) -> !pointers
  %out = tile.addptr %out_base, %columns : (!pointers, !indices) -> !pointers
  // expected-remark @+1 {{iteration(s) ahead, in registers}}
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    %values = tile.load %tile from !pointers -> !row
    %target = tile.addptr %out, %offsets : (!pointers, !indices) -> !pointers
    tile.store %target, %values : !pointers, !row
  }
  return
}

// Each iteration writes what the next one reads.
// CHECK-LABEL: @feedback
// CHECK-NOT: {{tilegpu.require|iter_args}}
func.func @feedback(%x: !pointer, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 1024 : i32
  %columns = tile.range 0 : !indices
  %first_base = tile.splat %x : (!pointer) -> !pointers
  %first = tile.addptr %first_base, %columns : (!pointers, !indices) -> !pointers
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: it follows a store that may be to the same bytes}}
    %values = tile.load %tile from !pointers -> !row
    %steps = tile.splat %step : (i32) -> !indices
    %next = tile.addptr %tile, %steps : (!pointers, !indices) -> !pointers
    tile.store %next, %values : !pointers, !row
  }
  return
}

// Another program may write the tile until it sets the flag.
// CHECK-LABEL: @acquire
// CHECK-NOT: {{tilegpu.require|iter_args}}
func.func @acquire(%x: !pointer, %flag: !tile.ptr<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 1024 : i32
  %columns = tile.range 0 : !indices
  %first_base = tile.splat %x : (!pointer) -> !pointers
  %first = tile.addptr %first_base, %columns : (!pointers, !indices) -> !pointers
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    %ready = tile.atomic_load %flag {ordering = 1 : i32, scope = 1 : i32} : (!tile.ptr<i32>) -> i32
    // expected-remark @+1 {{this load cannot run ahead: it follows a barrier, an atomic or an assertion}}
    %values = tile.load %tile from !pointers -> !row
  }
  return
}
