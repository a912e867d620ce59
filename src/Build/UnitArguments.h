#ifndef TRITONC_BUILD_UNITARGUMENTS_H
#define TRITONC_BUILD_UNITARGUMENTS_H

#include "mlir/IR/BuiltinOps.h"

#include <set>

namespace tritonc {

/// The integer arguments that may give another result as the constant 1 than as an i32 of that
/// value. The module must be as the front end has made it.
std::set<unsigned> findArgumentsWhereOneMatters(mlir::ModuleOp module);

} // namespace tritonc

#endif
