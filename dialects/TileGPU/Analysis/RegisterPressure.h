#ifndef TRITONC_TILEGPU_ANALYSIS_REGISTERPRESSURE_H
#define TRITONC_TILEGPU_ANALYSIS_REGISTERPRESSURE_H

// The 32-bit registers that tiles with layouts take in each thread.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// Copies made by a broadcast take none.
unsigned wordsOf(mlir::Value value);
/// Of the tiles that are live right after `point`.
unsigned liveWordsAfter(mlir::Operation *point);

} // namespace tritonc::tilegpu

#endif
