#ifndef TRITONC_BUILD_SAMECODE_H
#define TRITONC_BUILD_SAMECODE_H

#include "mlir/IR/BuiltinOps.h"

namespace tritonc {

/// Folds constants and the branches on them, and drops hints and unused values.
void foldConstants(mlir::ModuleOp module);

/// Whether two folded kernels of one context have the same ops, wherever their constants stand.
bool isSameCode(mlir::ModuleOp a, mlir::ModuleOp b);

} // namespace tritonc

#endif
