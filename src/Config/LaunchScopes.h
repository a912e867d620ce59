#ifndef TRITONC_CONFIG_LAUNCHSCOPES_H
#define TRITONC_CONFIG_LAUNCHSCOPES_H

// What a function's grids, sizes and hooks can see.

#include "Config/FunctionSpec.h"
#include "Frontend/LaunchTracer.h"

namespace tritonc {

/// What the types of a function's arguments say about every launch.
HostFacts getSignatureFacts(const FunctionSpec &function);

/// The function's arguments and `constants`. It picks the listed constants that are not among them.
LaunchScope makeScope(Program &program, const FunctionSpec &function,
                      const NamedConstants &constants);
/// The same with the constants and the launch options of a config.
LaunchScope makeScope(Program &program, const FunctionSpec &function, const TuningConfig &config,
                      NamedConstants constants = {});

/// One expression in the language of grids.
std::optional<LaunchSize> traceSize(Program &program, SourceRange text, const LaunchScope &scope,
                                    DiagnosticEngine &diagnostics);

/// Null if the stub has no parameter of that name.
const StubParameter *findStubParameter(const FunctionSpec &function, llvm::StringRef name);

} // namespace tritonc

#endif
