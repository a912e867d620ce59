// RUN: tritonc-opt %s --tilegpu-configure="chip=sm_90 choices=num_warps=8,boxes=1,trail=1" | FileCheck %s
// RUN: tritonc-opt %s --tilegpu-configure="chip=gfx942 choices=boxes=1" | FileCheck %s --check-prefix=AMD
// RUN: not tritonc-opt %s --tilegpu-configure=chip=sm_1 2>&1 | FileCheck %s --check-prefix=CHIP
// RUN: not tritonc-opt %s --tilegpu-configure=choices=luck=1 2>&1 | FileCheck %s --check-prefix=CHOICE
// RUN: not tritonc-opt %s --tilegpu-plan-accesses 2>&1 | FileCheck %s --check-prefix=SKIPPED

// Only departures from the defaults are recorded, and only choices that apply to the chip.
// CHECK: tilegpu.chip = "sm_90", tilegpu.choices = {boxes = 1 : i64, num_warps = 8 : i64}
// CHECK-SAME: #tilegpu.launch<warps = 8>
// AMD: tilegpu.chip = "gfx942", tilegpu.choices = {}

// CHIP: error: unknown chip `sm_1`
// CHOICE: error: `luck=1` does not give a number to a choice
// SKIPPED: error: 'func.func' op names no chip; run tilegpu-configure first
func.func @empty() {
  return
}
