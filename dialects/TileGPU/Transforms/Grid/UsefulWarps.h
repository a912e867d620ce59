#ifndef TRITONC_TILEGPU_TRANSFORMS_GRID_USEFULWARPS_H
#define TRITONC_TILEGPU_TRANSFORMS_GRID_USEFULWARPS_H

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// `asked`, or fewer if the tiles are too small to keep them busy, or a group for large products.
unsigned usefulWarps(mlir::func::FuncOp kernel, const Chip &chip, unsigned asked);

} // namespace tritonc::tilegpu

#endif
