#ifndef TRITONC_FRONTEND_LAUNCHTRACER_H
#define TRITONC_FRONTEND_LAUNCHTRACER_H

#include "tritonc/Frontend/Frontend.h"

namespace tritonc {

/// Evaluates the Python that Triton runs at each launch.
class LaunchTracer {
public:
  explicit LaunchTracer(Program &program) : impl(program.impl.get()) {}

  /// The parameters that the kernel's `@triton.heuristics` compute.
  std::vector<std::string> getHeuristicNames(const Kernel &kernel);
  /// Evaluates one of them.
  std::optional<Constant> evaluateHeuristic(const Kernel &kernel, llvm::StringRef name,
                                            const std::map<std::string, Binding> &arguments,
                                            DiagnosticEngine &diagnostics);
  /// The name of a heuristic's parameter and the expression that it returns, if it is no more.
  std::optional<std::pair<std::string, SourceRange>> getHeuristicSource(const Kernel &kernel,
                                                                        llvm::StringRef name);

private:
  Program::Impl *impl;
};

} // namespace tritonc

#endif
