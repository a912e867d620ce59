#ifndef TRITONC_AMD_PRODUCT_H
#define TRITONC_AMD_PRODUCT_H

#include "AMD/Chips.h"
#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::amd {

/// Lowers a dot to MFMA or WMMA instructions.
void lowerProduct(tilegpu::ThreadEmitter &emitter, tilegpu::MmaOp op, const AmdChip &chip);

} // namespace tritonc::amd

#endif
