// RUN: tritonc-opt %s --tile-merge-opposite-branches | FileCheck %s

!pointer = !tile.ptr<i32>

// CHECK-LABEL: @early_return
// CHECK: scf.if
// CHECK-NEXT: tile.store %arg0, %arg2
// CHECK-NEXT: } else {
// CHECK-NEXT: tile.store %arg0, %arg1
// CHECK-NOT: scf.if
func.func @early_return(%p: !pointer, %a: i32, %b: i32) {
  %same = arith.cmpi eq, %a, %b : i32
  scf.if %same {
    tile.store %p, %a : !pointer, i32
  }
  %other = arith.cmpi ne, %a, %b : i32
  scf.if %other {
    tile.store %p, %b : !pointer, i32
  }
  return
}

// The first store may not pass the load.
// CHECK-LABEL: @load_between
// CHECK-NOT: else
func.func @load_between(%p: !pointer, %a: i32, %b: i32) -> i32 {
  %same = arith.cmpi eq, %a, %b : i32
  scf.if %same {
    tile.store %p, %a : !pointer, i32
  }
  %seen = tile.load %p from !pointer -> i32
  %other = arith.cmpi ne, %a, %b : i32
  scf.if %other {
    tile.store %p, %b : !pointer, i32
  }
  return %seen : i32
}
