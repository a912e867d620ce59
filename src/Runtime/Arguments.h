#ifndef TRITONC_RUNTIME_ARGUMENTS_H
#define TRITONC_RUNTIME_ARGUMENTS_H

// A stub's treatment of its arguments, for the commands that launch without one. Each result is
// what goes into the parameter's slot of `HostValues::arguments`.

#include "Plan/LaunchPlan.h"

namespace tritonc {

/// Converts a number to the parameter's type, or finds a listed constant's index.
llvm::Expected<int64_t> encodeArgument(const StubParameter &parameter, const Constant &value);

/// An error if the value breaks the signature's `:16` or `:1`.
llvm::Error checkPromises(const StubParameter &parameter, int64_t value);

} // namespace tritonc

#endif
