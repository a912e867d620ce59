// RUN: tritonc-opt %s --tilegpu-overlap-epilogue | FileCheck %s
// RUN: sed 's/spareRegisters = 32/spareRegisters = 31/' %s | tritonc-opt --tilegpu-overlap-epilogue 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FULL --implicit-check-not=onlyPiece

#mma = #tilegpu.layout<lanes [2, 4, 64, 128, 256] warps [1024, 2048]>
!sum = tensor<64x64xf32, #mma>
!buffer = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!piece = !tilegpu.mem<tensor<16x32xf32> inner 1 panel 128>
!staging = !tilegpu.mem<tensor<2048xi8> slots 4>
!map = !tilegpu.tensor_map

// A warp has two pieces. They go out within the next sum, after it if it was too short for that,
// and after the loop for the last tile.
// CHECK: tilegpu.warp_group_mma
// CHECK: tilegpu.tma_store %[[HELD:arg[0-9]+]], {{.*}}onlyPiece = 0
// CHECK: tilegpu.tma_store %[[HELD]], {{.*}}onlyPiece = 1
// CHECK: scf.yield
// CHECK: tilegpu.tma_store %[[HELD]], {{.*}}onlyPiece = 0
// CHECK: tilegpu.tma_store %[[HELD]], {{.*}}onlyPiece = 1
// CHECK: %[[DONE:.*]] = tilegpu.mma_wait {{.*}}pending = 0
// CHECK-NOT: tilegpu.tma_store
// CHECK: scf.yield %{{.*}}, %[[DONE]]
// CHECK: onlyPiece = 0
// CHECK: onlyPiece = 1

// The result takes 32 registers of each thread.
// FULL: remark: there are no registers to keep this result during the next sum
func.func @tiles(%buffer: !buffer, %staging: !staging, %map: !map, %tiles: i32, %n: i32, %start: !sum)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4>,
                tilegpu.occupancy = #tilegpu.occupancy<blocks = 1, spareRegisters = 32>} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %tile = %zero to %tiles step %one : i32 {
    %total = scf.for %k = %zero to %n step %one iter_args(%sum = %start) -> !sum : i32 {
      %next = tilegpu.warp_group_mma %buffer, %buffer, %sum : (!buffer, !buffer, !sum) -> !sum
      tilegpu.mma_wait {operandSegmentSizes = array<i32: 0, 0>, pending = 1 : i32} : () -> ()
      scf.yield %next : !sum
    }
    %done = tilegpu.mma_wait %total {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> !sum
    tilegpu.tma_store %done, %map, %zero, %tile, %staging
      {axes = array<i32: 1, 0>, depth = 1 : i32, piece = !piece, operandSegmentSizes = array<i32: 1, 1, 2, 0, 1>}
      : (!sum, !map, i32, i32, !staging) -> ()
  }
  return
}
