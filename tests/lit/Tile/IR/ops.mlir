// Every op. The custom and the generic form must both read back as the same IR.
// RUN: tritonc-opt %s -o %t && FileCheck %s < %t
// RUN: tritonc-opt %t | diff %t -
// RUN: tritonc-opt %s --mlir-print-op-generic | tritonc-opt | diff %t -

!row = tensor<8xf32>
!indices = tensor<8xi32>
!square = tensor<8x8xf32>
!pointer = !tile.ptr<f32>

// CHECK-LABEL: @shapes
// CHECK: tile.program_id 0
// CHECK: tile.num_programs 2
// CHECK: tile.range -4 : tensor<8xi32>
func.func @shapes(%x: f32, %one: tensor<1xf32>) {
  %id = tile.program_id 0
  %count = tile.num_programs 2
  %indices = tile.range -4 : !indices
  %row = tile.splat %x : (f32) -> !row
  %line = tile.reshape %row : (!row) -> tensor<1x8xf32>
  %square = tile.broadcast %line : (tensor<1x8xf32>) -> !square
  %turned = tile.transpose %square {order = array<i32: 1, 0>} : (!square) -> !square
  %pairs = tile.join %row, %row : (!row, !row) -> tensor<8x2xf32>
  %even, %odd = tile.split %pairs : (tensor<8x2xf32>) -> (!row, !row)
  %item = tile.item %one : (tensor<1xf32>) -> f32
  %picked = tile.gather %row, %indices {axis = 0 : i32} : (!row, !indices) -> !row
  return
}

// CHECK-LABEL: @elementwise
// CHECK: tile.float_cast %{{.*}} {rounding = 1 : i32} : (f32) -> bf16
func.func @elementwise(%p: !pointer, %i: i32, %x: f32) {
  %next = tile.addptr %p, %i : (!pointer, i32) -> !pointer
  %address = tile.ptr_cast %next : (!pointer) -> i64
  %cut = tile.float_cast %x {rounding = 1 : i32} : (f32) -> bf16
  %high = tile.mulhi %i, %i : (i32, i32) -> i32
  %tanh = tile.library_call %x {callee = "tanhf"} : (f32) -> f32
  %copy = tile.inline_asm %i {text = "mov.b32 $0, $1;", constraints = "=r,r", pack = 1 : i32, pure = true}
    : (i32) -> i32
  %aligned = tile.hint %i {kind = 0 : i32, values = array<i64: 16>} : (i32) -> i32
  return
}

// CHECK-LABEL: @memory
// CHECK: tile.load %{{.*}} if %{{.*}} : i1 else %{{.*}} : f32 {isVolatile} from !tile.ptr<f32> -> f32
func.func @memory(%p: !pointer, %mask: i1, %x: f32) {
  %y = tile.load %p if %mask : i1 else %x : f32 {isVolatile} from !pointer -> f32
  tile.store %p, %y, %mask {cache = 3 : i32} : !pointer, f32, i1
  %old = tile.atomic_rmw %p, %x {kind = 1 : i32, ordering = 3 : i32, scope = 1 : i32} : (!pointer, f32) -> f32
  %found = tile.atomic_cas %p, %old, %x {ordering = 0 : i32, scope = 1 : i32} : (!pointer, f32, f32) -> f32
  %seen = tile.atomic_load %p {ordering = 1 : i32, scope = 2 : i32} : (!pointer) -> f32
  tile.barrier
  tile.print %y {prefix = "y", isSigned = array<i1: false>, hex} : (f32) -> ()
  tile.assert %mask {message = "out of range"} : (i1) -> ()
  return
}

// CHECK-LABEL: @combining
// CHECK: tile.scan %{{.*}} {axis = 0 : i32, reverse} : (tensor<8xf32>) -> tensor<8xf32> {
func.func @combining(%square: !square, %row: !row, %indices: !indices) {
  %product = tile.dot %square, %square, %square {precision = 1 : i32} : (!square, !square, !square) -> !square
  %counts = tile.histogram %indices : (!indices) -> tensor<4xi32>
  %sums = tile.reduce %square {axis = 1 : i32} : (!square) -> !row {
  ^combine(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tile.yield %sum : f32
  }
  %lasts = tile.scan %row {axis = 0 : i32, reverse} : (!row) -> !row {
  ^combine(%earlier: f32, %later: f32):
    tile.yield %earlier : f32
  }
  %same = tile.map %row : (!row) -> !row {
  ^each(%a: f32):
    tile.yield %a : f32
  }
  return
}
