#ifndef TRITONC_BUILD_HOSTBUILD_H
#define TRITONC_BUILD_HOSTBUILD_H

// Compiling a host function: each kernel that its trace launches becomes a function of the launch
// plan, which the header keeps to itself.

#include "Build/BuildPlan.h"
#include "Frontend/HostTracer.h"

namespace tritonc {

HostTraceOptions getTraceOptions(const CodeGenerator &target);

/// A launched kernel in the form that a session compiles.
struct HostKernel {
  /// `number` keeps apart the symbols of one host function's kernels.
  HostKernel(const Session &session, const HostEntry &entry, LaunchedKernel launched,
             size_t number);

  KernelJob makeJob(const CodeGenerator &target);
  /// After the job has run: tells the next trace what this kernel has shown, and whether it is new.
  bool teach(HostTraceOptions &options, bool hasFailed) const;

  const Session *session;
  LaunchedKernel launched;
  FunctionSpec function;
  Specialization specialization;
  /// The run-time parameters for which it matters that Triton makes a constant of a 1.
  std::set<unsigned> whereOneMatters;
};

/// Says which configs to use, and may warn about the sites that it has none for.
struct HostTuning {
  std::vector<TunedCall> calls = {};
  std::function<void(llvm::ArrayRef<TuningSite>)> review = {};
};

using HostTuner = llvm::function_ref<std::optional<HostTuning>(
    const HostEntry &, const HostSignature &, const CodeGenerator &)>;

struct HostBuild {
  /// Their steps number the kernels as `buildPlan` will: after the session's own functions.
  std::vector<HostPlan> functions;
  std::vector<PrebuiltKernel> kernels;
};

/// Traces each host function of the session for each target, and compiles what it launches.
std::optional<HostBuild> buildHostFunctions(const Session &session,
                                            llvm::ArrayRef<const CodeGenerator *> targets,
                                            HostTuner tune, llvm::ArrayRef<std::string> stages,
                                            DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif
