// RUN: tritonc-opt %s --tilegpu-configure=chip=sm_80 --tilegpu-plan-accesses | FileCheck %s
// RUN: tritonc-opt %s --tilegpu-configure="chip=sm_80 choices=num_stages=1" --tilegpu-plan-accesses \
// RUN:   | FileCheck %s --check-prefix=ONE-STAGE
// RUN: tritonc-opt %s --tilegpu-configure=choices=boxes=0 --tilegpu-plan-accesses | FileCheck %s --check-prefix=PRODUCER
// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-plan-accesses | FileCheck %s --check-prefix=TMA

// What keeps a load from running ahead is in plan-accesses-dependence.mlir.

!pointer = !tile.ptr<f16>
!offsets = tensor<64x64xi32>
!pointers = tensor<64x64x!pointer>
!operand = tensor<64x64xf16>
!sum = tensor<64x64xf32>
!targets = tensor<64x64x!tile.ptr<f32>>

// CHECK: %[[BUFFER:.*]] = tilegpu.fetch %{{.*}} {access = #tilegpu.access<axis = 1, contiguous = 64, aligned = 8, maskRun = 64>}
// CHECK-NEXT: tilegpu.local_load %[[BUFFER]]

// ONE-STAGE: tile.load %{{.*}} {tilegpu.access = #tilegpu.access<axis = 1, contiguous = 64, aligned = 8,

// PRODUCER: tilegpu.fetch {{.*}}onProducer

// TMA: %[[MAP:arg[0-9]]]: !tilegpu.tensor_map {tilegpu.host = #tilegpu.tensor_map<bytes 2 base <arg(0)>
// TMA: tilegpu.require "boxes"
// TMA: tilegpu.fetch_tma %[[MAP]]
// TMA: tilegpu.tma_store
func.func @product(%a: !pointer {tile.divisibility = 16}, %n: i32, %start: !sum,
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
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %tile_start = tile.addptr %a, %k : (!pointer, i32) -> !pointer
    %tile_starts = tile.splat %tile_start : (!pointer) -> !pointers
    %tile = tile.addptr %tile_starts, %offsets : (!pointers, !offsets) -> !pointers
    %x = tile.load %tile from !pointers -> !operand
    %next = tile.dot %x, %x, %sum : (!operand, !operand, !sum) -> !sum
    scf.yield %next : !sum
  }
  %c_starts = tile.splat %c : (!tile.ptr<f32>) -> !targets
  %out = tile.addptr %c_starts, %offsets : (!targets, !offsets) -> !targets
  tile.store %out, %total : !targets, !sum
  return
}
