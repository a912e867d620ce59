// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

// The rules for the scales of a dot are in dot.mlir.

func.func @fourth_axis() {
  // expected-error @+1 {{whose maximum value is 2}}
  %id = tile.program_id 3
  return
}

// -----

func.func @odd_range() {
  // expected-error @+1 {{must have one axis whose size is a power of two}}
  %i = tile.range 0 : tensor<6xi32>
  return
}

// -----

!matrix = tensor<4x8xf32>
func.func @stretches_a_long_axis(%x: !matrix) {
  // expected-error @+1 {{cannot stretch}}
  %y = tile.broadcast %x : (!matrix) -> tensor<8x8xf32>
  return
}

// -----

!matrix = tensor<4x8xf32>
!row = tensor<8xf32>
func.func @broadcast_adds_an_axis(%x: !row) {
  // expected-error @+1 {{cannot stretch}}
  %y = tile.broadcast %x : (!row) -> !matrix
  return
}

// -----

!matrix = tensor<4x8xf32>
!row = tensor<8xf32>
func.func @reshape_loses_elements(%x: !matrix) {
  // expected-error @+1 {{changes the number of elements}}
  %y = tile.reshape %x : (!matrix) -> !row
  return
}

// -----

!matrix = tensor<4x8xf32>
func.func @axis_twice(%x: !matrix) {
  // expected-error @+1 {{order must be a permutation of the axes}}
  %y = tile.transpose %x {order = array<i32: 0, 0>} : (!matrix) -> tensor<4x4xf32>
  return
}

// -----

!matrix = tensor<4x8xf32>
func.func @transpose_keeps_the_shape(%x: !matrix) {
  // expected-error @+1 {{result shape does not follow the order}}
  %y = tile.transpose %x {order = array<i32: 1, 0>} : (!matrix) -> !matrix
  return
}

// -----

!row = tensor<8xf32>
func.func @joins_along_the_first_axis(%x: !row) {
  // expected-error @+1 {{needs two equal halves, and a whole with a further axis of size 2}}
  %y = tile.join %x, %x : (!row, !row) -> tensor<2x8xf32>
  return
}

// -----

!matrix = tensor<4x8xf32>
func.func @splits_eight(%x: !matrix) {
  // expected-error @+1 {{needs two equal halves, and a whole with a further axis of size 2}}
  %even, %odd = tile.split %x : (!matrix) -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// -----

!row = tensor<8xf32>
func.func @item_of_many(%x: !row) {
  // expected-error @+1 {{needs a tile of one element}}
  %y = tile.item %x : (!row) -> f32
  return
}

// -----

!row = tensor<8xf32>
func.func @gather_has_no_such_axis(%x: !row, %i: tensor<8xi32>) {
  // expected-error @+1 {{needs operands of one rank, which has the axis}}
  %y = tile.gather %x, %i {axis = 1 : i32} : (!row, tensor<8xi32>) -> !row
  return
}

// -----

!matrix = tensor<4x8xf32>
func.func @gather_changes_another_axis(%x: !matrix, %i: tensor<2x8xi32>) {
  // expected-error @+1 {{shapes may differ only along the axis}}
  %y = tile.gather %x, %i {axis = 1 : i32} : (!matrix, tensor<2x8xi32>) -> tensor<2x8xf32>
  return
}

// -----

!pointer = !tile.ptr<f32>
func.func @narrow_address(%p: !pointer) {
  // expected-error @+1 {{casts only between pointers and i64}}
  %address = tile.ptr_cast %p : (!pointer) -> i32
  return
}

// -----

!pointer = !tile.ptr<f32>
func.func @other_without_a_mask(%p: !pointer, %other: f32) {
  // expected-error @+1 {{`other` needs a mask and the result's type}}
  %x = tile.load %p else %other : f32 from !pointer -> f32
  return
}

// -----

!pointer = !tile.ptr<f32>
func.func @loads_another_type(%p: !pointer) {
  // expected-error @+1 {{moves 'i32' through a pointer to 'f32'}}
  %x = tile.load %p from !pointer -> i32
  return
}

// -----

!pointer = !tile.ptr<f32>
func.func @stores_another_type(%p: !pointer, %x: f16) {
  // expected-error @+1 {{moves 'f16' through a pointer to 'f32'}}
  tile.store %p, %x : !pointer, f16
  return
}

// -----

!row = tensor<8xf32>
func.func @dot_of_rows(%x: !row) {
  // expected-error @+1 {{needs operands all of rank 2 or all of rank 3}}
  %y = tile.dot %x, %x, %x : (!row, !row, !row) -> !row
  return
}

// -----

!matrix = tensor<4x8xf32>
func.func @depths_differ(%x: !matrix) {
  // expected-error @+1 {{shapes do not form a matrix product}}
  %y = tile.dot %x, %x, %x : (!matrix, !matrix, !matrix) -> !matrix
  return
}

// -----

!row = tensor<8xf32>
func.func @reduce_has_no_such_axis(%x: !row) {
  // expected-error @+1 {{axis is out of range}}
  %y = tile.reduce %x {axis = 1 : i32} : (!row) -> f32 {
  ^combine(%a: f32, %b: f32):
    tile.yield %a : f32
  }
  return
}

// -----

!row = tensor<8xf32>
func.func @scan_with_one_side(%x: !row) {
  // expected-error @+1 {{region arguments do not match the inputs}}
  %y = tile.scan %x {axis = 0 : i32} : (!row) -> !row {
  ^combine(%a: f32):
    tile.yield %a : f32
  }
  return
}

// -----

!row = tensor<8xf32>
func.func @map_yields_twice(%x: !row) {
  // expected-error @+1 {{region must yield one element per result}}
  %y = tile.map %x : (!row) -> !row {
  ^combine(%a: f32):
    tile.yield %a, %a : f32, f32
  }
  return
}

// -----

func.func @yield_outside_a_combiner(%x: f32) {
  scf.execute_region {
    // expected-error @+1 {{expects parent op to be one of}}
    tile.yield %x : f32
  }
  return
}
