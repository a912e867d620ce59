// RUN: tritonc-opt %s --tilegpu-configure=choices=keep=1 --tilegpu-keep-rows --verify-diagnostics | FileCheck %s

#access = #tilegpu.access<axis = 0, contiguous = 1024, aligned = 4, maskRun = 1024>
!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>

// The second loop may update the tile that it has just read.
// CHECK-LABEL: @read_twice
// CHECK: tilegpu.require "keep"
// CHECK: tilegpu.alloc {{.*}}synchronized
// CHECK: tile.load
// CHECK: tilegpu.local_store
// CHECK: tilegpu.barrier
// CHECK: scf.if
// CHECK: tilegpu.local_load
// CHECK: else
// CHECK-NEXT: tile.load
func.func @read_twice(%x: !pointer, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 1024 : i32
  %columns = tile.range 0 : !indices
  %id = tile.program_id 0
  %start = arith.muli %id, %n : i32
  %row = tile.addptr %x, %start : (!pointer, i32) -> !pointer
  %bases = tile.splat %row : (!pointer) -> !pointers
  %first = tile.addptr %bases, %columns : (!pointers, !indices) -> !pointers
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    %values = tile.load %tile {tilegpu.access = #access} from !pointers -> !row
  }
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    // expected-remark @+1 {{tiles come from shared memory}}
    %values = tile.load %tile {tilegpu.access = #access} from !pointers -> !row
    %twice = arith.addf %values, %values : !row
    tile.store %tile, %twice : !pointers, !row
  }
  return
}

// CHECK-LABEL: @written_between
// CHECK-NOT: tilegpu.alloc
func.func @written_between(%x: !pointer, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 1024 : i32
  %columns = tile.range 0 : !indices
  %id = tile.program_id 0
  %start = arith.muli %id, %n : i32
  %row = tile.addptr %x, %start : (!pointer, i32) -> !pointer
  %bases = tile.splat %row : (!pointer) -> !pointers
  %first = tile.addptr %bases, %columns : (!pointers, !indices) -> !pointers
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    %values = tile.load %tile {tilegpu.access = #access} from !pointers -> !row
  }
  %zeros = arith.constant dense<0.0> : !row
  tile.store %first, %zeros : !pointers, !row
  scf.for %i = %zero to %n step %step : i32 {
    %offsets = tile.splat %i : (i32) -> !indices
    %tile = tile.addptr %first, %offsets : (!pointers, !indices) -> !pointers
    // expected-remark @+1 {{goes to memory again: it follows a store that may be to the same bytes}}
    %values = tile.load %tile {tilegpu.access = #access} from !pointers -> !row
  }
  return
}
