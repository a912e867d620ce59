#ifndef TRITONC_AUTOTUNE_SWEEP_H
#define TRITONC_AUTOTUNE_SWEEP_H

#include "CompilePool.h"
#include "Journal.h"
#include "TunedFile.h"

namespace tritonc::autotune {

/// Finds the fastest config for each of the workload's problems.
std::optional<std::vector<TunedProblem>> sweep(const Workload &workload, Journal &journal,
                                               std::optional<double> budgetSeconds,
                                               DiagnosticEngine &diagnostics);

/// The middle of some timings.
double median(std::vector<double> samples);

/// Whether timings that have taken this long are enough for a stable median.
bool isEnough(size_t samples, double seconds);

} // namespace tritonc::autotune

#endif
