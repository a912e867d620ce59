// RUN: tritonc-opt %s --tile-print-variants -o /dev/null | FileCheck %s

!pointer = !tile.ptr<f32>
!indices = tensor<1024xi32>
!pointers = tensor<1024x!pointer>
!row = tensor<1024xf32>

// The fast variant guesses only what its vectors need. The last one takes any arguments.
// CHECK: variant 'aligned' if n % 4 == 0 && x % 16 == 0
// CHECK-NEXT: store x: axis 0, contiguous 1024, aligned 4, mask run 4
// CHECK-NEXT: variant 'general' if 1
// CHECK-NEXT: store x: axis 0, contiguous 1024, aligned 1, mask run 1
func.func @fill(%x: !pointer {tile.name = "x"}, %n: i32 {tile.name = "n"}) {
  %columns = tile.range 0 : !indices
  %end = tile.splat %n : (i32) -> !indices
  %mask = arith.cmpi slt, %columns, %end : !indices
  %tile_base = tile.splat %x : (!pointer) -> !pointers
  %tile = tile.addptr %tile_base, %columns : (!pointers, !indices) -> !pointers
  %zeros = arith.constant dense<0.0> : !row
  tile.store %tile, %zeros, %mask : !pointers, !row, tensor<1024xi1>
  return
}
