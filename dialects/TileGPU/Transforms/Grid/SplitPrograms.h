#ifndef TRITONC_TILEGPU_TRANSFORMS_GRID_SPLITPROGRAMS_H
#define TRITONC_TILEGPU_TRANSFORMS_GRID_SPLITPROGRAMS_H

#include "Plan/HostExpr.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tritonc::tilegpu {

/// Rewrites a kernel in the tile dialect so that each of its programs becomes `parts` neighbours
/// along the grid's first axis, which share out its products. Gives the guard for that, in terms of
/// the original grid. The error is a reason for the report, and leaves the kernel unfit for use.
llvm::Expected<HostExpr> splitPrograms(mlir::func::FuncOp kernel, unsigned parts);

} // namespace tritonc::tilegpu

#endif
