// RUN: tritonc-opt %s --tilegpu-configure=choices=prefetch=2 --tilegpu-plan-caching --verify-diagnostics | FileCheck %s

#access = #tilegpu.access<axis = 0, contiguous = 1024, aligned = 4, maskRun = 1024>
!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>

// The program that is 2 MiB ahead has an id 512 higher. The weights, which all programs read, are
// in the cache already.
// CHECK-LABEL: @later_program
// CHECK: arith.constant 512 : i32
// CHECK: %[[COUNT:.*]] = tile.num_programs 0
// CHECK: %[[EXISTS:.*]] = arith.cmpi ult, %{{.*}}, %[[COUNT]]
// CHECK: tile.load
// CHECK: %[[MASK:.*]] = tile.splat %[[EXISTS]]
// CHECK: tilegpu.prefetch %{{.*}}, %[[MASK]]
// CHECK-NOT: tilegpu.prefetch
func.func @later_program(%x: !pointer, %weights: !pointer, %n: i32) {
  %columns = tile.range 0 : !indices
  %id = tile.program_id 0
  %start = arith.muli %id, %n : i32
  %row = tile.addptr %x, %start : (!pointer, i32) -> !pointer
  %bases = tile.splat %row : (!pointer) -> !pointers
  %first = tile.addptr %bases, %columns : (!pointers, !indices) -> !pointers
  // expected-remark @+1 {{a later program's data is prefetched}}
  %values = tile.load %first {tilegpu.access = #access} from !pointers -> !row
  %shared_base = tile.splat %weights : (!pointer) -> !pointers
  %shared = tile.addptr %shared_base, %columns : (!pointers, !indices) -> !pointers
  %scales = tile.load %shared {tilegpu.access = #access} from !pointers -> !row
  return
}

// A volatile load is left alone.
// CHECK-LABEL: @later_iteration
// CHECK: scf.for
// CHECK: tile.load
// CHECK: tilegpu.prefetch %{{.*}}, %
// CHECK: isVolatile
// CHECK-NOT: tilegpu.prefetch
func.func @later_iteration(%x: !pointer, %n: i32) {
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
    // expected-remark @+1 {{a later iteration's data is prefetched}}
    %values = tile.load %tile {tilegpu.access = #access} from !pointers -> !row
    %again = tile.load %tile {isVolatile, tilegpu.access = #access} from !pointers -> !row
  }
  return
}
