// RUN: tritonc-opt %s --tilegpu-verify=level=placed --split-input-file --verify-diagnostics

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @valid_reuse(%x: !row)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, sharedBytes = 512>} {
  %first = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  %from_first = tilegpu.local_load %first : (!buffer) -> !row
  %second = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  %from_second = tilegpu.local_load %second : (!buffer) -> !row
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @no_offset(%x: !row)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, sharedBytes = 512>} {
  // expected-error @+1 {{needs an aligned offset within the shared memory}}
  %m = tilegpu.alloc %x : (!row) -> !buffer
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @misaligned(%x: !row)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, sharedBytes = 4096>} {
  // expected-error @+1 {{needs an aligned offset within the shared memory}}
  %m = tilegpu.alloc %x {offset = 8 : i32} : (!row) -> !buffer
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @past_the_end(%x: !row)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, sharedBytes = 256>} {
  // expected-error @+1 {{needs an aligned offset within the shared memory}}
  %m = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @live_together(%x: !row)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, sharedBytes = 512>} {
  %first = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  // expected-error @+1 {{overlaps shared memory that is in use}}
  %second = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  %from_first = tilegpu.local_load %first : (!buffer) -> !row
  return
}

// -----

#rows = #tilegpu.layout<lanes [1, 2, 4, 8, 16] warps [32, 64]>
!row = tensor<128xf32, #rows>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!mbarrier = !tilegpu.mem<tensor<1xi64>>
func.func @synchronized_memory_lives_on(%x: !row)
    attributes {tilegpu.chip = "sm_90", tilegpu.launch = #tilegpu.launch<warps = 4, sharedBytes = 512>} {
  %full = tilegpu.alloc {offset = 0 : i32, synchronized} : () -> !mbarrier
  // expected-error @+1 {{overlaps shared memory that is in use}}
  %m = tilegpu.alloc %x {offset = 0 : i32} : (!row) -> !buffer
  return
}
