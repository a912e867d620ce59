// RUN: tritonc-opt %s --tilegpu-lower-rings --tilegpu-verify=level=explicit | FileCheck %s

#access = #tilegpu.access<axis = 1, contiguous = 64, aligned = 8, maskRun = 64>
!pointers = tensor<64x64x!tile.ptr<f16>, #tilegpu.layout<lanes [8, 16, 32, 64, 128] warps [256, 512]>>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!ring = !tilegpu.ring<!buffer>
!map = !tilegpu.tensor_map

// A slot is full after one arrival and its bytes, and empty after one arrival of each of the
// consumer's 4 warps.
// CHECK-LABEL: @across_partitions
// CHECK: %[[FULL:.*]] = tilegpu.reinterpret {{.*}}offset = 0 {{.*}} -> !tilegpu.mem<tensor<1xi64> slots 2>
// CHECK: %[[EMPTY:.*]] = tilegpu.reinterpret {{.*}}offset = 16 {{.*}} -> !tilegpu.mem<tensor<1xi64> slots 2>
// CHECK: tilegpu.alloc {{.*}}synchronized{{.*}} !tilegpu.mem<tensor<8192xi8> slots 2>
// CHECK: tilegpu.view %[[FULL]]
// CHECK-NEXT: tilegpu.mbarrier_init {{.*}}count = 1
// CHECK: tilegpu.view %[[EMPTY]]
// CHECK-NEXT: tilegpu.mbarrier_init {{.*}}count = 4
// CHECK: tilegpu.warp_specialize
// CHECK:   tilegpu.view %[[FULL]]
// CHECK-NEXT: tilegpu.mbarrier_wait
// CHECK:   tilegpu.view %[[EMPTY]]
// CHECK-NEXT: tilegpu.mbarrier_arrive
// CHECK: }, {
// CHECK-DAG: %[[THIS_FULL:.*]] = tilegpu.view %[[FULL]]
// CHECK-DAG: %[[THIS_EMPTY:.*]] = tilegpu.view %[[EMPTY]]
// CHECK:   tilegpu.mbarrier_wait %[[THIS_EMPTY]]
// CHECK-NEXT: tilegpu.mbarrier_expect %[[THIS_FULL]] {bytes = 8192 : i32}
// CHECK:   tilegpu.tma_load %{{.*}}, %[[THIS_FULL]]
func.func @across_partitions(%map: !map, %n: i32)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 8>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ring = tilegpu.ring {acrossPartitions, slots = 2 : i32} : () -> !ring
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
    scf.for %k = %zero to %n step %one : i32 {
      %buffer = tilegpu.get %ring : (!ring) -> !buffer
      tilegpu.release %ring : (!ring) -> ()
    }
  }, {
    scf.for %k = %zero to %n step %one : i32 {
      tilegpu.acquire %ring : (!ring) -> ()
      tilegpu.put_tma %ring, %map, %zero, %k
        {axes = array<i32: 1, 0>, member = 0 : i32, operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>}
        : (!ring, !map, i32, i32) -> ()
      tilegpu.publish %ring : (!ring) -> ()
    }
  }
  return
}

// CHECK-LABEL: @within_a_partition
// CHECK-NOT: mbarrier
// CHECK: tilegpu.async_copy
// CHECK: tilegpu.async_commit
// CHECK: tilegpu.async_wait
// CHECK: tilegpu.barrier
// CHECK-NOT: mbarrier
func.func @within_a_partition(%tile: !pointers)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>} {
  %ring = tilegpu.ring {slots = 2 : i32} : () -> !ring
  tilegpu.acquire %ring : (!ring) -> ()
  tilegpu.put %ring, %tile {access = #access, member = 0 : i32} : (!ring, !pointers) -> ()
  tilegpu.publish %ring : (!ring) -> ()
  tilegpu.async_wait {pending = 0 : i32}
  %buffer = tilegpu.get %ring : (!ring) -> !buffer
  return
}
