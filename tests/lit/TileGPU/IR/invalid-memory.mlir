// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @odd_alignment() {
  // expected-error @+1 {{needs a power of two for its alignment}}
  %m = tilegpu.alloc {alignment = 24 : i32} : () -> !buffer
  return
}

// -----

!row = tensor<128xf32>
!buffers = !tilegpu.mem<tensor<128xf32> panel 128 slots 2>
func.func @fills_several_slots(%x: !row) {
  // expected-error @+1 {{needs one slot with a layout}}
  %m = tilegpu.alloc %x : (!row) -> !buffers
  return
}

// -----

!row = tensor<128xf32>
!plain = !tilegpu.mem<tensor<128xf32>>
func.func @loads_plain_memory(%m: !plain) {
  // expected-error @+1 {{needs one slot with a layout}}
  %x = tilegpu.local_load %m : (!plain) -> !row
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @loads_another_type(%m: !buffer) {
  // expected-error @+1 {{cannot move}}
  %x = tilegpu.local_load %m : (!buffer) -> tensor<128xi32>
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @stores_too_many(%x: tensor<256xf32>, %m: !buffer) {
  // expected-error @+1 {{cannot move}}
  tilegpu.local_store %x, %m : (tensor<256xf32>, !buffer) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @view_without_slots(%m: !buffer, %i: i32) {
  // expected-error @+1 {{must give one of several slots}}
  %slot = tilegpu.view %m, %i : (!buffer, i32) -> !buffer
  return
}

// -----

!buffers = !tilegpu.mem<tensor<128xf32> panel 128 slots 2>
!plain = !tilegpu.mem<tensor<128xf32>>
func.func @view_changes_the_type(%m: !buffers, %i: i32) {
  // expected-error @+1 {{must give one of several slots}}
  %slot = tilegpu.view %m, %i : (!buffers, i32) -> !plain
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!plain = !tilegpu.mem<tensor<128xf32>>
func.func @past_the_end(%m: !plain) {
  // expected-error @+1 {{reaches past the end of its source}}
  %part = tilegpu.reinterpret %m {offset = 16 : i32} : (!plain) -> !buffer
  return
}

// -----

!row = tensor<128xf32>
func.func @conversion_changes_the_shape(%x: !row) {
  // expected-error @+1 {{requires the same shape for all operands and results}}
  %y = tilegpu.convert_layout %x : (!row) -> tensor<64xf32>
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!plain = !tilegpu.mem<tensor<128xf32>>
func.func @before_the_start(%m: !plain) {
  // expected-error @+1 {{reaches past the end of its source}}
  %part = tilegpu.reinterpret %m {offset = -512 : i32} : (!plain) -> !buffer
  return
}

// -----

func.func @scratch_of_no_op(%x: i32) {
  // expected-error @+1 {{needs the result of an op with no other scratch}}
  tilegpu.scratch %x {offset = 0 : i32} : (i32) -> ()
  return
}
