#ifndef TRITONC_BUILD_BUILDPLAN_H
#define TRITONC_BUILD_BUILDPLAN_H

#include "tritonc/Build/Session.h"

namespace tritonc {

/// A specialization to build. A launch takes the first whose condition and preference hold.
struct PlannedCase {
  Specialization specialization;
  HostExpr preference = 1;
};

/// Says what to build of a function for a target.
using CasePlanner = llvm::function_ref<std::optional<std::vector<PlannedCase>>(
    const FunctionSpec &, const CodeGenerator &)>;

/// What was compiled for one target, beyond what the plan keeps.
struct TargetBuild {
  Image image;
  /// For each function, for each of its cases.
  std::vector<std::vector<CompiledKernel>> kernels;
};

struct Build {
  /// The targets' `image` and `file` are left for packaging.
  LaunchPlan plan;
  std::vector<TargetBuild> targets;
};

/// Compiles every function of the session for every target, in parallel. `stages` is `--emit`.
std::optional<Build> buildPlan(const Session &session,
                               llvm::ArrayRef<const CodeGenerator *> targets, CasePlanner planCases,
                               llvm::ArrayRef<std::string> stages, DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif
