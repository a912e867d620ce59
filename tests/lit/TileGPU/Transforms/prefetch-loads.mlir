// RUN: tritonc-opt %s --tilegpu-configure=chip=gfx942 --tilegpu-prefetch-loads --verify-diagnostics | FileCheck %s

!pointer = !tile.ptr<f16>
!offsets = tensor<64x64xi32>
!pointers = tensor<64x64x!pointer>
!operand = tensor<64x64xf16>
!sum = tensor<64x64xf32>
!targets = tensor<64x64x!tile.ptr<f32>>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>

// An empty loop loads nothing, and the last iteration loads its own tile again.
// CHECK-LABEL: @product
// CHECK: %[[FIRST:.*]] = scf.if
// CHECK: tile.load
// CHECK: scf.for %[[K:[a-z0-9]*]] = {{.*}} %[[HELD:[a-z0-9]*]] = %[[FIRST]])
// CHECK-DAG: tilegpu.alloc %[[HELD]]
// CHECK-DAG: arith.select {{.*}}%[[K]]
// CHECK: %[[NEXT:.*]] = tile.load
// CHECK: tile.dot
// CHECK: scf.yield %{{.*}}, %[[NEXT]]
func.func @product(%first: !pointers, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  // expected-remark @+1 {{this loop's loads run an iteration ahead, in registers}}
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    %x = tile.load %tile from !pointers -> !operand
    %buffer = tilegpu.alloc %x : (!operand) -> !buffer
    %y = tilegpu.local_load %buffer : (!buffer) -> !operand
    %next = tile.dot %y, %y, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// CHECK-LABEL: @feedback
// CHECK-NOT: tile.load
// CHECK: scf.for
func.func @feedback(%first: !pointers, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: it follows a store that may be to the same bytes}}
    %x = tile.load %tile from !pointers -> !operand
    %buffer = tilegpu.alloc %x : (!operand) -> !buffer
    %y = tilegpu.local_load %buffer : (!buffer) -> !operand
    %next = tile.dot %y, %y, %sum : (!operand, !operand, !sum) -> !sum
    tile.store %first, %y : !pointers, !operand
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}
