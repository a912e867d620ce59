// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-mark-last-reads --verify-diagnostics | FileCheck %s

#access = #tilegpu.access<axis = 0, contiguous = 1024, aligned = 4, maskRun = 1024>
!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>

// Only the second reading is the last. A store that has a hint of its own keeps it.
// CHECK-LABEL: @read_twice
// CHECK: tile.load %{{.*}} {tilegpu.access
// CHECK: tile.load %{{.*}} {cache = 3 : i32
// CHECK: tile.store %{{.*}} {cache = 3 : i32}
// CHECK: tile.store %{{.*}} {eviction = 2 : i32}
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
    // expected-remark @+1 {{this load reads its data for the last time}}
    %values = tile.load %tile {tilegpu.access = #access} from !pointers -> !row
    %twice = arith.addf %values, %values : !row
    tile.store %tile, %twice : !pointers, !row
    tile.store %first, %twice {eviction = 2 : i32} : !pointers, !row
  }
  return
}

// CHECK-LABEL: @read_once
// CHECK-NOT: cache
func.func @read_once(%x: !pointer, %n: i32) {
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
    %twice = arith.addf %values, %values : !row
    tile.store %tile, %twice : !pointers, !row
  }
  return
}
