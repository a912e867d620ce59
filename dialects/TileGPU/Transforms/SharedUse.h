#ifndef TRITONC_TILEGPU_TRANSFORMS_SHAREDUSE_H
#define TRITONC_TILEGPU_TRANSFORMS_SHAREDUSE_H

#include "TileGPU/IR/Chip.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace tritonc::tilegpu {

/// The size of what lies at an op's `tilegpu.offset`: a buffer, a ring's slots or scratch.
unsigned ownedBytes(mlir::Operation *op, const Chip &chip);

} // namespace tritonc::tilegpu

#endif
