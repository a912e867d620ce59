// RUN: tritonc-opt %s --tilegpu-configure --tilegpu-specialize-warps | FileCheck %s

#access = #tilegpu.access<axis = 1, contiguous = 64, aligned = 8, maskRun = 64>
!pointer = !tile.ptr<f16>
!offsets = tensor<64x64xi32>
!pointers = tensor<64x64x!pointer>
!sum = tensor<64x64xf32>
!targets = tensor<64x64x!tile.ptr<f32>>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>

// The consumer computes no address, and the producer no product.
// CHECK-LABEL: @product
// CHECK-SAME: #tilegpu.launch<warps = 8>
// CHECK: %[[RING:.*]] = tilegpu.ring {acrossPartitions
// CHECK: tilegpu.warp_specialize attributes {{.*}}warps = array<i32: 4, 4>
// CHECK:   scf.for
// CHECK-NEXT: %[[SLOT:.*]] = tilegpu.get %[[RING]]
// CHECK-NEXT: tilegpu.warp_group_mma %[[SLOT]], %[[SLOT]]
// CHECK:   tile.store
// CHECK-NEXT: }, {
// CHECK:   scf.for
// CHECK:     tile.addptr
// CHECK-NEXT: tilegpu.acquire %[[RING]]
// CHECK-NEXT: tilegpu.put %[[RING]]
// CHECK-NEXT: tilegpu.publish %[[RING]]
// CHECK-NOT: {{warp_group_mma|tile.store}}
func.func @product(%first: !pointers, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    %buffer = tilegpu.fetch %tile {access = #access, onProducer} : (!pointers) -> !buffer
    %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// The copy must have landed before a store that may overwrite its source.
// CHECK-LABEL: @overwritten
// CHECK: tilegpu.get
// CHECK-NEXT: tile.store
// CHECK-NEXT: tilegpu.warp_group_mma
func.func @overwritten(%first: !pointers, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    %buffer = tilegpu.fetch %tile {access = #access, onProducer} : (!pointers) -> !buffer
    tile.store %out, %sum : !targets, !sum
    %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}

// CHECK-LABEL: @not_for_a_producer
// CHECK-NOT: tilegpu.warp_specialize
func.func @not_for_a_producer(%first: !pointers, %n: i32, %start: !sum, %out: !targets) {
  %zero = arith.constant 0 : i32
  %size = arith.constant 4096 : i32
  %total = scf.for %k = %zero to %n step %size iter_args(%sum = %start) -> !sum : i32 {
    %offsets = tile.splat %k : (i32) -> !offsets
    %tile = tile.addptr %first, %offsets : (!pointers, !offsets) -> !pointers
    %buffer = tilegpu.fetch %tile {access = #access} : (!pointers) -> !buffer
    %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
    scf.yield %next : !sum
  }
  tile.store %out, %total : !targets, !sum
  return
}
