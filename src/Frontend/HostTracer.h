#ifndef TRITONC_FRONTEND_HOSTTRACER_H
#define TRITONC_FRONTEND_HOSTTRACER_H

// From a Python function that launches kernels to a list of cases and steps. The evaluator runs the
// function once for each path through it, on tensors whose sizes are symbols.

#include "Frontend/Frontend.h"
#include "Frontend/HostFunction.h"
#include "Plan/HostPlan.h"

#include <set>

namespace tritonc {

/// One of a site's configs, and the compiler's decisions that the tuner took instead.
struct TunedConfig {
  std::string text;
  std::map<std::string, int> choices = {};

  bool operator==(const TunedConfig &) const = default;
};

/// A kernel with the types, constants and options of a launch.
struct LaunchedKernel {
  /// Lives as long as the program, which can instantiate it for the target of the trace.
  const Kernel *kernel = nullptr;
  std::vector<Binding> bindings;
  unsigned numWarps = 4;
  unsigned numStages = 3;
  /// `maxnreg`, and those of its `TunedConfig`.
  std::map<std::string, int> choices = {};
  /// For each run-time parameter: which of the function's allocations it points into, counted from
  /// 1 within the launch, or else 0.
  std::vector<unsigned> allocations = {};
  LaunchFlags flags = {};
  /// False after `enable_fp_fusion=False`.
  bool mayFuse = true;
  /// Its first launch.
  SourceRange range = {};
  /// If it can be tuned: the name of its `TuningSite`, and the config that it has from there.
  std::string site = {};
  std::string config = {};

  /// All that its code depends on, as text.
  std::string getIdentity() const;
  bool isSame(const LaunchedKernel &other) const;
  /// The numbers and pointers that a step passes.
  std::vector<RuntimeParameter> listParameters() const;
};

/// The launches of an autotuned kernel that have one key, and so share their best config. On a GPU
/// the user's other kernels are sites too, with one config, for the sake of the compiler's choices.
struct TuningSite {
  /// The kernel's name, with `#2` and so on after it for further keys.
  std::string name;
  /// The kernel's text.
  std::string source;
  /// Those that pruning has left, as in `BLOCK=128 num_warps=4 num_stages=3`.
  std::vector<std::string> configs;
};

/// The best configs for the calls that are nearest to one call.
struct TunedCall {
  /// By slot of the signature.
  std::vector<int64_t> values;
  /// By site.
  std::map<std::string, TunedConfig> configs = {};
};

struct HostTraceOptions {
  InstanceOptions target;
  /// If set, only the path that these slots take is followed.
  const HostValues *call = nullptr;
  /// A site that these do not name gets its first config.
  std::vector<TunedCall> tuned = {};
  /// The identities of autotuned kernels that do not compile. Their sites get another config, as
  /// long as they have one.
  std::set<std::string> failedConfigs = {};
  /// The parameters that get a case of their own for the value 1, which Triton makes a constant.
  std::set<std::pair<const Kernel *, std::string>> whereOneMatters = {};
};

struct HostTrace {
  HostProgram program;
  std::vector<LaunchedKernel> kernels;
  std::vector<TuningSite> sites;
};

class HostTracer {
public:
  explicit HostTracer(Program &program) : impl(*program.impl) {}

  /// The function `name` or `Class.name` of the source, unless there is none or it is a kernel.
  std::optional<HostFunction> find(llvm::StringRef name);
  /// The source's functions that have a parameter annotated as `"tensor<...>"`.
  std::vector<std::string> listAnnotated();

  std::optional<HostTrace> trace(const HostFunction &function, const HostSignature &signature,
                                 const HostTraceOptions &options, DiagnosticEngine &diagnostics);

private:
  Program::Impl &impl;
};

} // namespace tritonc

#endif
