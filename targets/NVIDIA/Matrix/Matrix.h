#ifndef TRITONC_NVIDIA_MATRIX_MATRIX_H
#define TRITONC_NVIDIA_MATRIX_MATRIX_H

#include "TileGPU/IR/Chip.h"

namespace tritonc::tilegpu {
class ThreadEmitter;
} // namespace tritonc::tilegpu

namespace tritonc::nvidia {

/// The shapes of `mma.sync` that are used. A warp's share of a `wgmma` has the same fragments.
llvm::ArrayRef<MatrixInstruction> matrixInstructions(bool hasFp8);

/// Lowers dots to `mma.sync`, and group products to `wgmma`.
void addMatrixLowerings(tilegpu::ThreadEmitter &emitter);

} // namespace tritonc::nvidia

#endif
