// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-plan-accesses 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t
// RUN: tritonc-opt %s --tilegpu-configure=choices=pass_stores=0 --tilegpu-plan-accesses \
// RUN:   | FileCheck %s --check-prefix=UNGUARDED

!pointer = !tile.ptr<f16>
!offsets = tensor<64x64xi32>
!pointers = tensor<64x64x!pointer>
!operand = tensor<64x64xf16>
!sum = tensor<64x64xf32>
!targets = tensor<64x64x!tile.ptr<f32>>

// A producer would start the loads before the first store, so a guard keeps the two arrays apart.
// Without guards, the loop runs ahead only within itself. TMA could let the second store pass the
// first.
// CHECK-LABEL: @store_before_the_loop
// CHECK: tilegpu.require "pass_stores" {{.*}}arg(3)
// CHECK: tilegpu.fetch_tma
// CHECK-NOT: tilegpu.tma_store
// WHY: remark: no TMA for this store: the kernel has another access to its array
// UNGUARDED-LABEL: @store_before_the_loop
// UNGUARDED-NOT: tilegpu.require
// UNGUARDED: tilegpu.fetch %{{[^ ]*}} {access = #tilegpu.access<{{[^>]*}}>} :
func.func @store_before_the_loop(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
    %c: !tile.ptr<f32> {tile.divisibility = 16}) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %line = tile.range 0 : tensor<64xi32>
  %width = arith.constant dense<64> : tensor<64xi32>
  %scaled = arith.muli %line, %width : tensor<64xi32>
  %tall = tile.reshape %scaled : (tensor<64xi32>) -> tensor<64x1xi32>
  %wide = tile.reshape %line : (tensor<64xi32>) -> tensor<1x64xi32>
  %rows = tile.broadcast %tall : (tensor<64x1xi32>) -> !offsets
  %columns = tile.broadcast %wide : (tensor<1x64xi32>) -> !offsets
  %offsets = arith.addi %rows, %columns : !offsets
  %c_starts = tile.splat %c : (!tile.ptr<f32>) -> !targets
  %out = tile.addptr %c_starts, %offsets : (!targets, !offsets) -> !targets
  tile.store %out, %start : !targets, !sum
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// The barrier promises that the store has landed.
// CHECK-LABEL: @barrier_after_the_store
// CHECK: tilegpu.fetch_tma
// CHECK-NOT: tilegpu.tma_store
// WHY: remark: no TMA for this store: the kernel has a barrier or an atomic
func.func @barrier_after_the_store(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
    %c: !tile.ptr<f32> {tile.divisibility = 16}) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %line = tile.range 0 : tensor<64xi32>
  %width = arith.constant dense<64> : tensor<64xi32>
  %scaled = arith.muli %line, %width : tensor<64xi32>
  %tall = tile.reshape %scaled : (tensor<64xi32>) -> tensor<64x1xi32>
  %wide = tile.reshape %line : (tensor<64xi32>) -> tensor<1x64xi32>
  %rows = tile.broadcast %tall : (tensor<64x1xi32>) -> !offsets
  %columns = tile.broadcast %wide : (tensor<1x64xi32>) -> !offsets
  %offsets = arith.addi %rows, %columns : !offsets
  %c_starts = tile.splat %c : (!tile.ptr<f32>) -> !targets
  %out = tile.addptr %c_starts, %offsets : (!targets, !offsets) -> !targets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  tile.barrier
  return
}
