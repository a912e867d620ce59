#ifndef TRITONC_TILEGPU_TRANSFORMS_RESOURCES_CUTTILES_H
#define TRITONC_TILEGPU_TRANSFORMS_RESOURCES_CUTTILES_H

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// Cuts each dot and gather whose operands exceed `bytes` into parts, and has each part's operands
/// enter shared memory only when its turn comes. It runs before the passes, and changes no result.
void cutTiles(Kernel &kernel, unsigned bytes);

} // namespace tritonc::tilegpu

#endif
