#ifndef TRITONC_AUTOTUNE_TUNE_H
#define TRITONC_AUTOTUNE_TUNE_H

#include "CompilePool.h"
#include "TunedFile.h"

namespace tritonc::autotune {

/// Where the session's results are stored.
std::string getTunedPath(const Session &session, const TuneOptions &options);

/// An entry with no results yet. Its hash covers all that results depend on, but for the problems.
TunedEntry describeFunction(Session &session, const FunctionSpec &function);

/// Each function that has problems, on the device that the options name.
std::optional<std::vector<Workload>> findWorkloads(Session &session, const TuneOptions &options,
                                                   DiagnosticEngine &diagnostics);

/// Sweeps the problems, stores the results and prints them. With `keepsFresh`, only the problems
/// that have no fresh result from this device are swept.
bool sweepAndStore(Workload workload, bool keepsFresh, std::optional<double> budgetSeconds,
                   DiagnosticEngine &diagnostics);

} // namespace tritonc::autotune

#endif
