#ifndef TRITONC_TILE_TRANSFORMS_UNITSTRIDES_H
#define TRITONC_TILE_TRANSFORMS_UNITSTRIDES_H

#include "Tile/Analysis/Access.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

namespace tritonc::tile {

/// An access with no more elements than this is not worth a condition that may well fail.
int64_t minorSize(llvm::ArrayRef<Access> accesses);

/// Sets of integer arguments that callers are likely to pass as 1, likeliest first. There is at
/// least one, which may be empty. The kernel must be simplified.
std::vector<std::set<unsigned>> guessUnitStrides(mlir::func::FuncOp kernel);

} // namespace tritonc::tile

#endif
