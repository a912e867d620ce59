#ifndef TRITONC_CONFIG_TUNINGSPACE_H
#define TRITONC_CONFIG_TUNINGSPACE_H

#include "tritonc/Config/FunctionSpec.h"

namespace tritonc {

/// The most configs that a kernel may have, and the most combinations of listed constants.
constexpr size_t maxConfigs = 20'000;

/// Whether a key of a config sets a launch option, not a parameter.
bool isLaunchOption(llvm::StringRef name);

/// The function's configs: those of its config entry multiplied out and pruned by `where`, else
/// those of its `@triton.autotune`, else the defaults. Constants that `function.parameters` already
/// fixes are left out of them. After an error, the result is empty.
std::vector<TuningConfig> expandTuningSpace(Program &program, const FunctionSpec &function,
                                            const KernelFlags &flags,
                                            DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif
