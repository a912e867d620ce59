#ifndef TRITONC_TILEGPU_ANALYSIS_ACCESSES_H
#define TRITONC_TILEGPU_ANALYSIS_ACCESSES_H

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// The pointer operand of a global load, store or atomic; null for any other op.
mlir::Value pointerOf(mlir::Operation *op);
/// Its mask; null if it has none.
mlir::Value maskOf(mlir::Operation *op);

/// Whether an op may be how programs, or the threads of one, hand data to each other: a barrier, an
/// atomic that acquires, is looked at or has one element, a volatile load or assembly with effects.
bool isSynchronizing(mlir::Operation *op);

bool writesGlobalMemory(mlir::Operation *op);

} // namespace tritonc::tilegpu

#endif
