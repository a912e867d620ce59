#ifndef TRITONC_PLAN_SCALEGRID_H
#define TRITONC_PLAN_SCALEGRID_H

#include "Plan/EntryPoint.h"

namespace tritonc {

/// For a kernel that runs `factor` programs along the first axis for each one of the caller's grid:
/// what was said of its own grid, in terms of the caller's.
EntryPoint scaleGrid(EntryPoint entry, unsigned factor);

} // namespace tritonc

#endif
