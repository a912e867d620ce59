#ifndef TRITONC_FRONTEND_LAUNCHTRACER_H
#define TRITONC_FRONTEND_LAUNCHTRACER_H

// Triton runs Python at each launch: heuristics, `early_config_prune`, `pre_hook` and the grid. The
// tracer runs it once for all launches, and gives expressions that a stub evaluates. A launch at
// which Python would raise an exception meets none of the resulting conditions.

#include "Frontend/Frontend.h"
#include "Plan/HostFacts.h"
#include "Plan/LaunchPlan.h"

namespace tritonc {

/// The value of a constant at the launches for which a condition holds.
struct ConditionalConstant {
  HostExpr condition;
  Constant value;
};

/// What launch code sees.
struct LaunchScope {
  const Kernel &kernel;
  llvm::ArrayRef<StubParameter> stub;
  /// The kernel's run-time parameters, and the constants that have one value.
  std::map<std::string, Binding> arguments = {};
  /// The constants that the launch picks: each has the first value whose condition holds.
  std::map<std::string, std::vector<ConditionalConstant>> picked = {};
  /// The number of elements behind a pointer, by slot, where it is known.
  std::map<unsigned, HostExpr> elements = {};
  HostFacts facts = {};
};

/// A `triton.Config`.
struct SourceConfig {
  /// With num_warps, num_stages, num_ctas and maxnreg where it sets them.
  NamedConstants values;
  Hook preHook = {};
  /// The launches at which pruning keeps it.
  HostExpr condition = 1;
};

/// What a `pre_hook` does at the launches for which `condition` holds.
struct HookOutcome {
  HostExpr condition;
  /// The new types of the descriptors whose block or layout it changes.
  std::map<std::string, ArgumentType> blocks;
  /// The slot of each array that it fills, with the value and when it does so.
  std::vector<std::pair<unsigned, ConditionalConstant>> fills;
};

/// A side of a grid, or a number of elements.
struct LaunchSize {
  HostExpr value;
  /// Fails at the launches at which Python would raise an exception, as for a division by zero.
  HostExpr isDefined = 1;
};

/// A method that returns nothing has reported why.
class LaunchTracer {
public:
  /// With a target, the code may ask Triton for the current one. A hook needs the target that its
  /// decorator was read with.
  LaunchTracer(Program &program, DiagnosticEngine &diagnostics,
               const InstanceOptions *target = nullptr)
      : impl(*program.impl), diagnostics(diagnostics), target(target) {}

  /// Comma-separated integers, such as `cdiv(M, BLOCK_M), N / 16`. Here `/` and `%` truncate, as in
  /// C.
  std::optional<std::vector<LaunchSize>> traceSizes(SourceRange text, const LaunchScope &scope);
  /// The truth of a Python expression, which may also name the results of heuristics.
  std::optional<HostExpr> traceCondition(SourceRange text, const LaunchScope &scope);

  /// What the kernel's `@triton.heuristics` compute, in order.
  std::optional<std::vector<std::string>> listHeuristics(const Kernel &kernel);
  /// Each value that a heuristic can have. For a run-time parameter: whether the caller has passed
  /// it.
  std::optional<std::vector<ConditionalConstant>> traceHeuristic(llvm::StringRef name,
                                                                 const LaunchScope &scope);

  /// Whether the kernel's `@triton.autotune` has a `prune_configs_by`.
  bool hasPruning(const Kernel &kernel);
  /// The configs that `early_config_prune` may return, those that it was given first. Where the
  /// scope has a constant that a config names, the config has that value too.
  std::optional<std::vector<SourceConfig>> tracePruning(llvm::ArrayRef<SourceConfig> configs,
                                                        const LaunchScope &scope);
  /// A config's `pre_hook`, which may be null, followed by those of the kernel's
  /// `add_pre_run_hook`.
  std::optional<Hook> addPreRunHooks(const Hook &preHook, const Kernel &kernel);
  std::optional<std::vector<HookOutcome>> traceHook(const Hook &hook, const LaunchScope &scope);

private:
  Program::Impl &impl;
  DiagnosticEngine &diagnostics;
  const InstanceOptions *target;
};

} // namespace tritonc

#endif
