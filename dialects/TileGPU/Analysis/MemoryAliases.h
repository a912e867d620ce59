#ifndef TRITONC_TILEGPU_ANALYSIS_MEMORYALIASES_H
#define TRITONC_TILEGPU_ANALYSIS_MEMORYALIASES_H

// Which allocation a memory descriptor lies in.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// The `alloc` or `ring` whose memory a descriptor lies in. A loop's and a branch's descriptors
/// must each stay in one.
mlir::Operation *storageOf(mlir::Value memory);

/// The ops that use a descriptor or a ring, or any view or member of it.
llvm::SmallVector<mlir::Operation *> usersThroughViews(mlir::Value memory);

} // namespace tritonc::tilegpu

#endif
