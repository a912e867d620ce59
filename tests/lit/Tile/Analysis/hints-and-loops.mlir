// RUN: tritonc-opt %s --tile-print-accesses -o /dev/null | FileCheck %s

!ptr = !tile.ptr<f32>
!ptrs = tensor<16x!ptr>
!ints = tensor<16xi32>

// A remainder keeps its runs only by a promise, and `multiple_of` alone does not make one.
// CHECK:      load $0: axis 0, contiguous 16, aligned 1,
// CHECK-NEXT: load $0: axis 0, contiguous 16, aligned 1,
// CHECK-NEXT: load $0: axis 0, contiguous 16, aligned 16,
func.func @wrapped(%x: !ptr {tile.divisibility = 64}, %n: i32) {
  %base = tile.splat %x : (!ptr) -> !ptrs
  %lanes = tile.range 0 : !ints
  %size = tile.splat %n : (i32) -> !ints
  %plain = arith.remsi %lanes, %size : !ints
  %multiple = tile.hint %plain {kind = 0 : i32, values = array<i64: 16>} : (!ints) -> !ints
  %both = tile.hint %multiple {kind = 1 : i32, values = array<i64: 16>} : (!ints) -> !ints
  %p = tile.addptr %base, %plain : (!ptrs, !ints) -> !ptrs
  %q = tile.addptr %base, %multiple : (!ptrs, !ints) -> !ptrs
  %r = tile.addptr %base, %both : (!ptrs, !ints) -> !ptrs
  %0 = tile.load %p from !ptrs -> tensor<16xf32>
  %1 = tile.load %q from !ptrs -> tensor<16xf32>
  %2 = tile.load %r from !ptrs -> tensor<16xf32>
  return
}

// What holds in the first iteration is not enough. Two pointers that trade places have no root.
// CHECK-NEXT: load $0: axis 0, contiguous 16, aligned 2,
// CHECK-NEXT: load ?: axis 0, contiguous 16, aligned 4,
func.func @carried(%x: !ptr {tile.divisibility = 64}, %y: !ptr {tile.divisibility = 16}, %more: i1) {
  %lanes = tile.range 0 : !ints
  %two = arith.constant dense<2> : !ints
  %xs = tile.splat %x : (!ptr) -> !ptrs
  %ys = tile.splat %y : (!ptr) -> !ptrs
  %first = tile.addptr %xs, %lanes : (!ptrs, !ints) -> !ptrs
  %second = tile.addptr %ys, %lanes : (!ptrs, !ints) -> !ptrs
  %last:3 = scf.while (%p = %first, %a = %first, %b = %second) : (!ptrs, !ptrs, !ptrs) -> (!ptrs, !ptrs, !ptrs) {
    scf.condition(%more) %p, %a, %b : !ptrs, !ptrs, !ptrs
  } do {
  ^bb0(%p: !ptrs, %a: !ptrs, %b: !ptrs):
    %0 = tile.load %p from !ptrs -> tensor<16xf32>
    %1 = tile.load %a from !ptrs -> tensor<16xf32>
    %next = tile.addptr %p, %two : (!ptrs, !ints) -> !ptrs
    scf.yield %next, %b, %a : !ptrs, !ptrs, !ptrs
  }
  return
}
