#ifndef TRITONC_CONFIG_HEURISTICS_H
#define TRITONC_CONFIG_HEURISTICS_H

#include "Config/FunctionSpec.h"

namespace tritonc {

/// Adds the constants that the kernel's `@triton.heuristics` compute. A heuristic that depends on
/// run-time integers gives one specialization for each of its values, with the test in `condition`.
std::optional<std::vector<Specialization>> applyHeuristics(Program &program,
                                                           const FunctionSpec &function,
                                                           const Specialization &base,
                                                           DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif
