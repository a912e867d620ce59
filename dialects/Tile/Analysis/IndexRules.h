#ifndef TRITONC_TILE_ANALYSIS_INDEXRULES_H
#define TRITONC_TILE_ANALYSIS_INDEXRULES_H

#include "Tile/Analysis/IndexFacts.h"

#include "mlir/IR/Operation.h"

namespace tritonc::tile {

/// What holds for the results of `op` if `operands` hold for its operands. For a `tile.hint`,
/// `operands` describes the value beneath the whole chain of hints.
IndexFacts inferFacts(mlir::Operation *op, llvm::ArrayRef<IndexFacts> operands);

/// For each axis of `to`, the axis of `from` that a reshape makes it start on: the one whose index
/// advances with it. -1 for an axis of size 1, and for one that starts inside another.
llvm::SmallVector<int> reshapeSources(llvm::ArrayRef<int64_t> from, llvm::ArrayRef<int64_t> to);

} // namespace tritonc::tile

#endif
