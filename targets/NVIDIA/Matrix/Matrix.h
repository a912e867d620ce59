#ifndef TRITONC_NVIDIA_MATRIX_MATRIX_H
#define TRITONC_NVIDIA_MATRIX_MATRIX_H

#include "TileGPU/IR/Chip.h"

namespace tritonc::tilegpu {
class ThreadEmitter;
} // namespace tritonc::tilegpu

namespace tritonc::nvidia {

MmaKind mmaSync(unsigned capability);
MmaKind wgmma();
MmaKind tcgen05(bool hasIntegers);

/// Lowers dots to `mma.sync`, and group products to `wgmma` or `tcgen05`.
void addMatrixLowerings(tilegpu::ThreadEmitter &emitter, unsigned capability);

} // namespace tritonc::nvidia

#endif
