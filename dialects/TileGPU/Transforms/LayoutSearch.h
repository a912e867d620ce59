#ifndef TRITONC_TILEGPU_TRANSFORMS_LAYOUTSEARCH_H
#define TRITONC_TILEGPU_TRANSFORMS_LAYOUTSEARCH_H

#include "TileGPU/Transforms/LayoutPlan.h"

namespace tritonc::tilegpu {

/// The decisions that give the cheapest plan found.
LayoutDecisions searchLayouts(GpuKernel &kernel, const TileOps &ops);

} // namespace tritonc::tilegpu

#endif
