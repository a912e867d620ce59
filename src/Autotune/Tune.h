#ifndef TRITONC_AUTOTUNE_TUNE_H
#define TRITONC_AUTOTUNE_TUNE_H

#include "Sweep.h"

namespace tritonc::autotune {

/// Where the session's results are stored.
std::string getTunedPath(const Session &session, const TuneOptions &options);

/// Those results, with any further ones that lie beside the source.
std::optional<TunedFile> readTunedFile(Session &session, const TuneOptions &options,
                                       DiagnosticEngine &diagnostics);

/// The device that the options name, and its code generator.
std::optional<std::pair<DeviceInfo, const CodeGenerator *>>
findDevice(const TuneOptions &options, DiagnosticEngine &diagnostics);

/// The same if it is of this target. That it is not is an error only for `TuneMode::Always`.
std::optional<DeviceInfo> findAttached(const CodeGenerator &target, TuneMode mode,
                                       const TuneOptions &options, DiagnosticEngine &diagnostics);

/// An entry with no results yet. Its hash covers all that results depend on, but for the problems.
TunedEntry describeFunction(Session &session, const FunctionSpec &function);

/// Each function that has problems, on the device that the options name.
std::optional<std::vector<Workload>> findWorkloads(Session &session, const TuneOptions &options,
                                                   DiagnosticEngine &diagnostics);

/// Runs a sweep, or resumes it, and stores the entries that `collect` makes of its results. They
/// replace `whole` and its parts, which are named `WHOLE/PART`. The job runs on `inputs`.
bool sweepIntoFile(
    const SweepJob &job, const TunedEntry &whole, llvm::ArrayRef<Problem> inputs,
    std::optional<double> budgetSeconds,
    llvm::function_ref<std::vector<TunedEntry>(llvm::ArrayRef<TunedProblem>)> collect,
    DiagnosticEngine &diagnostics);

/// Sweeps the problems, stores the results and prints them. With `keepsFresh`, only the problems
/// that have no fresh result from this device are swept.
bool sweepAndStore(Workload workload, bool keepsFresh, std::optional<double> budgetSeconds,
                   DiagnosticEngine &diagnostics);

} // namespace tritonc::autotune

#endif
