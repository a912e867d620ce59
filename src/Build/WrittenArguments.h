#ifndef TRITONC_BUILD_WRITTENARGUMENTS_H
#define TRITONC_BUILD_WRITTENARGUMENTS_H

#include "mlir/IR/BuiltinOps.h"

namespace tritonc {

/// The pointer arguments of a kernel in the tile dialect that it may write through. The others are
/// `const` in the stub.
std::vector<unsigned> findWrittenArguments(mlir::ModuleOp module);

} // namespace tritonc

#endif
