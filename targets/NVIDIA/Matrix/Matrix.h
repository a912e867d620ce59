#ifndef TRITONC_NVIDIA_MATRIX_MATRIX_H
#define TRITONC_NVIDIA_MATRIX_MATRIX_H

#include "TileGPU/IR/Chip.h"

namespace tritonc::tilegpu {
class ThreadEmitter;
} // namespace tritonc::tilegpu

namespace tritonc::nvidia {

MmaKind mmaSync(bool hasFp8);
MmaKind wgmma();

/// Lowers dots to `mma.sync`, and group products to `wgmma`.
void addMatrixLowerings(tilegpu::ThreadEmitter &emitter);

} // namespace tritonc::nvidia

#endif
