#ifndef TRITONC_TILE_TRANSFORMS_COMPACTLOADS_H
#define TRITONC_TILE_TRANSFORMS_COMPACTLOADS_H

// These concern the loads that the factors of products are computed from.

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tritonc::tile {

/// Whether neighbouring elements of some load have one address, or would if no index were negative.
bool mayHaveRepeatedLoads(mlir::func::FuncOp kernel);

/// Grows with the repeats that `compactRepeatedLoads` could drop.
int64_t countRepeats(mlir::func::FuncOp kernel);

/// Loads each repeated element once, and repeats it afterwards. Returns whether it found any.
bool compactRepeatedLoads(mlir::func::FuncOp kernel);

} // namespace tritonc::tile

#endif
