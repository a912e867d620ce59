// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_80 --tilegpu-plan-accesses --verify-diagnostics | FileCheck %s

// One loop, with each thing that its load may or may not pass. plan-accesses-guards.mlir has the
// rules for producer warps and for TMA stores.

!pointer = !tile.ptr<f16>
!offsets = tensor<64x64xi32>
!pointers = tensor<64x64x!pointer>
!operand = tensor<64x64xf16>
!sum = tensor<64x64xf32>
!byte = tensor<1x1xi8>
!word = tensor<1x1xi32>
!targets = tensor<64x64x!tile.ptr<f32>>

// As under Triton, the operand of a dot passes a store through another argument.
// CHECK-LABEL: @store_to_another_array
// CHECK-NOT: tilegpu.require
// CHECK: tilegpu.fetch
func.func @store_to_another_array(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
    %out: !targets, %y: !pointer, %half: f16) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    tile.store %y, %half : !pointer, f16
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// CHECK-LABEL: @store_to_its_array
// CHECK-NOT: tilegpu.fetch
func.func @store_to_its_array(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
    %out: !targets, %half: f16) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: it follows a store that may be to the same bytes}}
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    tile.store %a, %half : !pointer, f16
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// CHECK-LABEL: @acquire
// CHECK-NOT: tilegpu.fetch
func.func @acquire(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum, %out: !targets,
    %flag: !tile.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %ready = tile.atomic_load %flag {ordering = 1 : i32, scope = 1 : i32} : (!tile.ptr<i32>) -> i32
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: it follows a barrier or an atomic}}
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// A barrier after the load still comes before the next iteration's.
// CHECK-LABEL: @barrier
// CHECK-NOT: tilegpu.fetch
func.func @barrier(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: it follows a barrier or an atomic}}
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    tile.barrier
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// CHECK-LABEL: @index_changes
// CHECK-NOT: tilegpu.fetch
func.func @index_changes(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
    %out: !targets, %where: !tile.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %index = tile.load %where from !tile.ptr<i32> -> i32
    %at = arith.muli %index, %size : i32
    %tile_start = tile.addptr %a, %at : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: its address is loaded from memory that may change}}
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    tile.store %where, %k : !tile.ptr<i32>, i32
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// Even a relaxed atomic counts if its result is used.
// CHECK-LABEL: @ticket
// CHECK-NOT: tilegpu.fetch
func.func @ticket(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum, %out: !targets,
    %counter: !tile.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %ticket = tile.atomic_rmw %counter, %n {kind = 0 : i32, ordering = 0 : i32, scope = 1 : i32}
      : (!tile.ptr<i32>, i32) -> i32
    %at = arith.muli %ticket, %size : i32
    %tile_start = tile.addptr %a, %at : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: it follows a barrier or an atomic}}
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// CHECK-LABEL: @computed_index
// CHECK-NOT: tilegpu.fetch
func.func @computed_index(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
    %out: !targets, %byte: !byte, %word: !word) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %flat = tile.range 0 : tensor<4096xi32>
  %offsets = tile.reshape %flat : (tensor<4096xi32>) -> !offsets
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %square = tile.dot %byte, %byte, %word : (!byte, !byte, !word) -> !word
    %index = tile.item %square : (!word) -> i32
    %at = arith.muli %index, %size : i32
    %tile_start = tile.addptr %a, %at : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    // expected-remark @+1 {{this load cannot run ahead: its address depends on a dot or an atomic}}
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}
