#ifndef TRITONC_NVIDIA_CHIPS_H
#define TRITONC_NVIDIA_CHIPS_H

#include "TileGPU/IR/Chip.h"

namespace tritonc::nvidia {

llvm::ArrayRef<Chip> chips();

} // namespace tritonc::nvidia

#endif
