// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @no_slots() {
  // expected-error @+1 {{whose value is positive}}
  %ring = tilegpu.ring {slots = 0 : i32} : () -> !ring
  return
}

// -----

#access = #tilegpu.access<axis = 0, contiguous = 4, aligned = 4, maskRun = 4>
!halves = tensor<128x!tile.ptr<f16>>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
func.func @fetches_another_type(%p: !halves) {
  // expected-error @+1 {{cannot move}}
  %m = tilegpu.fetch %p {access = #access} : (!halves) -> !buffer
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!map = !tilegpu.tensor_map
func.func @fetch_without_starts(%map: !map) {
  // expected-error @+1 {{needs a start for each of its axes}}
  %m = tilegpu.fetch_tma %map {axes = array<i32: 0>, operandSegmentSizes = array<i32: 1, 0, 0>} : (!map) -> !buffer
  return
}

// -----

#access = #tilegpu.access<axis = 0, contiguous = 4, aligned = 4, maskRun = 4>
!pointers = tensor<128x!tile.ptr<f32>>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @puts_a_second_member(%ring: !ring, %p: !pointers) {
  // expected-error @+1 {{names a member that its ring does not have}}
  tilegpu.put %ring, %p {access = #access, member = 1 : i32} : (!ring, !pointers) -> ()
  return
}

// -----

#access = #tilegpu.access<axis = 0, contiguous = 4, aligned = 4, maskRun = 4>
!halves = tensor<128x!tile.ptr<f16>>
!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!ring = !tilegpu.ring<!buffer>
func.func @puts_another_type(%ring: !ring, %p: !halves) {
  // expected-error @+1 {{cannot move}}
  tilegpu.put %ring, %p {access = #access, member = 0 : i32} : (!ring, !halves) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!map = !tilegpu.tensor_map
!ring = !tilegpu.ring<!buffer>
func.func @tma_puts_a_second_member(%ring: !ring, %map: !map, %at: i32) {
  // expected-error @+1 {{names a member that its ring does not have}}
  tilegpu.put_tma %ring, %map, %at
    {axes = array<i32: 0>, member = 1 : i32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>} : (!ring, !map, i32) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!map = !tilegpu.tensor_map
!ring = !tilegpu.ring<!buffer>
func.func @tma_put_with_too_few_starts(%ring: !ring, %map: !map, %at: i32) {
  // expected-error @+1 {{needs a start for each of its axes}}
  tilegpu.put_tma %ring, %map, %at
    {axes = array<i32: 0, -1>, member = 0 : i32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>} : (!ring, !map, i32) -> ()
  return
}

// -----

!buffer = !tilegpu.mem<tensor<128xf32> panel 128>
!plain = !tilegpu.mem<tensor<128xf32>>
!ring = !tilegpu.ring<!buffer>
func.func @gets_another_type(%ring: !ring) {
  // expected-error @+1 {{must give the members of its ring}}
  %m = tilegpu.get %ring : (!ring) -> !plain
  return
}
