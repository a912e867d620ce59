// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

!sum = tensor<64x64xf32>
func.func @unknown_instruction(%x: !sum) attributes {tilegpu.chip = "sm_80"} {
  // expected-error @+1 {{names an instruction that sm_80 does not have}}
  %y = tilegpu.mma %x, %x, %x {instruction = 99 : i32} : (!sum, !sum, !sum) -> !sum
  return
}

// -----

!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32>
func.func @depths_differ(%a: tensor<64x32xf16>, %b: !square) {
  // expected-error @+1 {{shapes do not form a matrix product}}
  %c = tilegpu.warp_group_mma %a, %b : (tensor<64x32xf16>, !square) -> !sum
  return
}

// -----

!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
func.func @result_is_not_transposed(%a: tensor<128x64xf16>, %b: !square) {
  // expected-error @+1 {{shapes do not form a matrix product}}
  %c = tilegpu.warp_group_mma %a, %b {resultTransposed} : (tensor<128x64xf16>, !square) -> tensor<128x64xf32>
  return
}

// -----

!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
!sum = tensor<64x64xf32>
func.func @narrow_accumulator(%a: !square, %start: tensor<64x64xf16>) {
  // expected-error @+1 {{needs an accumulator of its result's type}}
  %c = tilegpu.warp_group_mma %a, %a, %start : (!square, !square, tensor<64x64xf16>) -> !sum
  return
}

// -----

!sum = tensor<64x64xf32>
func.func @wait_drops_its_input(%c: !sum) {
  // expected-error @+1 {{must pass each input through}}
  tilegpu.mma_wait %c {operandSegmentSizes = array<i32: 1, 0>, pending = 0 : i32} : (!sum) -> ()
  return
}

// -----

!sum = tensor<64x64xf32>
func.func @depths_in_registers_differ(%a: tensor<64x32xf16>, %c: !sum) {
  // expected-error @+1 {{shapes do not form a matrix product}}
  %d = tilegpu.mma %a, %a, %c {instruction = 0 : i32} : (tensor<64x32xf16>, tensor<64x32xf16>, !sum) -> !sum
  return
}

// -----

!square = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 128>
func.func @scales_without_views(%a: !square) {
  // expected-error @+1 {{needs a buffer and a view for the scales of both factors, or of neither}}
  %c = tilegpu.warp_group_mma %a, %a, %a, %a : (!square, !square, !square, !square) -> tensor<64x64xf32>
  return
}
