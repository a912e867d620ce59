#ifndef TRITONC_AUTOTUNE_HOSTPROBLEM_H
#define TRITONC_AUTOTUNE_HOSTPROBLEM_H

#include "Problem.h"

#include "Autotune/HostRunner.h"

namespace tritonc::autotune {

/// A host function's problems, with their lists multiplied out. Their `values` are the signature's
/// slots, and their buffers are the tensors that it takes.
std::optional<std::vector<Problem>>
readProblems(const HostEntry &entry, const HostSignature &signature, DiagnosticEngine &diagnostics);

} // namespace tritonc::autotune

#endif
