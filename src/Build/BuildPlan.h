#ifndef TRITONC_BUILD_BUILDPLAN_H
#define TRITONC_BUILD_BUILDPLAN_H

#include "Build/Session.h"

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

/// A kernel that is compiled already, as a function with one case on one target.
struct PrebuiltKernel {
  FunctionSpec function;
  Specialization specialization;
  size_t target = 0;
  CompiledKernel compiled;
};

/// Compiles every function of the session for every target, in parallel. `stages` is `--emit`. The
/// `prebuilt` ones follow them in the plan.
std::optional<Build> buildPlan(const Session &session,
                               llvm::ArrayRef<const CodeGenerator *> targets, CasePlanner planCases,
                               llvm::ArrayRef<std::string> stages, DiagnosticEngine &diagnostics,
                               llvm::ArrayRef<PrebuiltKernel> prebuilt = {});

} // namespace tritonc

#endif
