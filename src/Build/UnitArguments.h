#ifndef TRITONC_BUILD_UNITARGUMENTS_H
#define TRITONC_BUILD_UNITARGUMENTS_H

#include "Build/Session.h"

#include <set>

namespace tritonc {

/// The job's kernel in the tile dialect. An argument that its signature hints `:1` is a constant to
/// the kernel, and stays among the function's arguments.
std::optional<Instance> instantiateWithOnes(const Session &session, const KernelJob &job,
                                            mlir::MLIRContext &context,
                                            DiagnosticEngine &diagnostics);

/// The integer arguments that may give another result as the constant 1 than as an i32 of that
/// value. With one of those a constant, there may be more.
std::set<unsigned> findArgumentsWhereOneMatters(const Session &session, const KernelJob &job,
                                                mlir::MLIRContext &context);

} // namespace tritonc

#endif
