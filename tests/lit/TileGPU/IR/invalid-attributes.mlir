// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{each lane, warp and block bit must set an index bit of its own, or none}}
#two_bits = #tilegpu.layout<lanes [1, 2, 4, 8, 48] warps []>

// -----

// expected-error @+1 {{each lane, warp and block bit must set an index bit of its own, or none}}
#same_bit = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [16]>

// -----

// expected-error @+1 {{a tensor map has 1 to 5 extents, and a stride for all but the first}}
#no_stride = #tilegpu.tensor_map<bytes 2 base <arg(0)> extents [<64>, <64>]>

// -----

// expected-error @+1 {{a tensor map has 1 to 5 extents, and a stride for all but the first}}
#six = #tilegpu.tensor_map<bytes 2 base <arg(0)> extents [<8>, <1>, <1>, <1>, <1>, <1>] strides [<16>, <16>, <16>, <16>, <16>]>

// -----

// expected-error @+1 {{no host operator `luck` takes these operands}}
#unknown = #tilegpu.host<luck(1, 2)>

// -----

// expected-error @+1 {{no host operator `add` takes these operands}}
#too_few = #tilegpu.host<add(1)>

// -----

// expected-error @+1 {{no host operator `grid` takes these operands}}
#fourth_axis = #tilegpu.host<grid(3)>

// -----

// expected-error @+1 {{no host operator `arg` takes these operands}}
#negative = #tilegpu.host<arg(-1)>

// -----

// expected-error @+1 {{shared memory needs a tile with no layout, and one of its axes}}
!with_layout = !tilegpu.mem<tensor<32xf32, #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps []>>>

// -----

// expected-error @+1 {{shared memory needs a tile with no layout, and one of its axes}}
!third_axis = !tilegpu.mem<tensor<64x64xf16> inner 2 panel 128>

// -----

// expected-error @+1 {{a panel's width must be a power of two, and at most that of a line}}
!odd_panel = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 48>

// -----

// expected-error @+1 {{a panel's width must be a power of two, and at most that of a line}}
!wide_panel = !tilegpu.mem<tensor<64x64xf16> inner 1 panel 256>

// -----

// expected-error @+1 {{each lane, warp and block bit must set an index bit of its own, or none}}
#taken_by_a_warp = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32] blocks [32]>
