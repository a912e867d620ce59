#ifndef TRITONC_TILEGPU_TRANSFORMS_PASSES_H
#define TRITONC_TILEGPU_TRANSFORMS_PASSES_H

#include "TileGPU/IR/TileGPUDialect.h"

#include "mlir/Pass/Pass.h"

namespace tritonc::tilegpu {

enum class Level : uint8_t { Scheduled, Explicit, Placed };

#define GEN_PASS_DECL
#include "TileGPU/Transforms/Passes.h.inc"

} // namespace tritonc::tilegpu

#endif
