// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

// 32 bytes hold 64 numbers of four bits.
func.func @scaled(%a: tensor<16x32xi8>, %b: tensor<64x16xf8E4M3FN>, %c: tensor<16x16xf32>, %s: tensor<16x2xi8>, %t: tensor<2x16xi8>) {
  %0 = tile.dot %a, %b, %c, %s, %t : (tensor<16x32xi8>, tensor<64x16xf8E4M3FN>, tensor<16x16xf32>, tensor<16x2xi8>, tensor<2x16xi8>) -> tensor<16x16xf32>
  return
}

// -----

func.func @one_scale(%a: tensor<32x32xf8E5M2>, %c: tensor<32x32xf32>, %s: tensor<32x1xi8>) {
  // expected-error @+1 {{needs a scale for both factors or for neither}}
  %0 = tile.dot %a, %a, %c, %s : (tensor<32x32xf8E5M2>, tensor<32x32xf8E5M2>, tensor<32x32xf32>, tensor<32x1xi8>) -> tensor<32x32xf32>
  return
}

// -----

func.func @scale_across_the_sum(%a: tensor<32x32xf8E5M2>, %c: tensor<32x32xf32>, %s: tensor<32x1xi8>) {
  // expected-error @+1 {{needs one i8 scale for every 32 elements along the sum}}
  %0 = tile.dot %a, %a, %c, %s, %s : (tensor<32x32xf8E5M2>, tensor<32x32xf8E5M2>, tensor<32x32xf32>, tensor<32x1xi8>, tensor<32x1xi8>) -> tensor<32x32xf32>
  return
}
