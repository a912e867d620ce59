// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-widen-ragged-accesses --verify-diagnostics | FileCheck %s

#aligned = #tilegpu.access<axis = 0, contiguous = 1024, aligned = 4, maskRun = 1>
#unaligned = #tilegpu.access<axis = 0, contiguous = 1024, aligned = 1, maskRun = 1>
!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>
!mask = tensor<1024xi1>

// A vector is whole if its last element is in, but only under a mask that turns from true to false.
// CHECK-LABEL: @odd_end
// CHECK: tile.load {{.*}}maskRun = 4, ragged = true>
// CHECK: tile.store {{.*}}maskRun = 1>
func.func @odd_end(%x: !pointer {tile.divisibility = 16}, %n: i32) {
  %columns = tile.range 0 : !indices
  %end = tile.splat %n : (i32) -> !indices
  %mask = arith.cmpi slt, %columns, %end : !indices
  %tile_base = tile.splat %x : (!pointer) -> !pointers
  %tile = tile.addptr %tile_base, %columns : (!pointers, !indices) -> !pointers
  // expected-remark @+1 {{this access moves vectors up to where its mask ends}}
  %values = tile.load %tile if %mask : !mask {tilegpu.access = #aligned} from !pointers -> !row
  %hole = arith.cmpi ne, %columns, %end : !indices
  tile.store %tile, %values, %hole {tilegpu.access = #aligned} : !pointers, !row, !mask
  return
}

// CHECK-LABEL: @odd_start
// CHECK: tile.load {{.*}}aligned = 4, maskRun = 4, ragged = true, rotated = 4>
func.func @odd_start(%x: !pointer {tile.divisibility = 16}, %n: i32) {
  %columns = tile.range 0 : !indices
  %end = tile.splat %n : (i32) -> !indices
  %mask = arith.cmpi slt, %columns, %end : !indices
  %id = tile.program_id 0
  %start = arith.muli %id, %n : i32
  %row = tile.addptr %x, %start : (!pointer, i32) -> !pointer
  %bases = tile.splat %row : (!pointer) -> !pointers
  %first = tile.addptr %bases, %columns : (!pointers, !indices) -> !pointers
  // expected-remark @+1 {{this row is rotated into alignment}}
  %values = tile.load %first if %mask : !mask {tilegpu.access = #unaligned} from !pointers -> !row
  // expected-remark @+1 {{this row is rotated into alignment}}
  tile.store %first, %values, %mask {tilegpu.access = #unaligned} : !pointers, !row, !mask
  return
}
