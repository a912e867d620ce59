#ifndef TRITONC_AUTOTUNE_HOSTTUNE_H
#define TRITONC_AUTOTUNE_HOSTTUNE_H

#include "Measurement.h"

#include "Autotune/Autotune.h"

namespace tritonc::autotune {

/// Whether any host function of the session has problems.
bool hasHostProblems(const Session &session);

/// Sweeps each of those, stores the winners and prints them.
bool tuneHostFunctions(Session &session, const TuneOptions &options, DiagnosticEngine &diagnostics);

/// Times a whole call for each of their problems.
std::optional<std::vector<FunctionMeasurements>>
benchHostFunctions(Session &session, const TuneOptions &options, DiagnosticEngine &diagnostics);

} // namespace tritonc::autotune

#endif
