#ifndef TRITONC_TILEGPU_TRANSFORMS_LAYOUT_LAYOUTSEARCH_H
#define TRITONC_TILEGPU_TRANSFORMS_LAYOUT_LAYOUTSEARCH_H

#include "TileGPU/Transforms/Layout/LayoutPlan.h"

namespace tritonc::tilegpu {

/// The decisions that give the cheapest plan found.
LayoutDecisions searchLayouts(Kernel &kernel, const TileOps &ops);

} // namespace tritonc::tilegpu

#endif
