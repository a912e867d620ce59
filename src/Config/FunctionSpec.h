#ifndef TRITONC_CONFIG_FUNCTIONSPEC_H
#define TRITONC_CONFIG_FUNCTIONSPEC_H

// What to build. Annotations, the config file and flags are merged into one FunctionSpec per C
// function; a spec and one of its tuning configs then multiply out into Specializations, each of
// which the front end can compile.

#include "Config/ConfigFile.h"
#include "Frontend/Frontend.h"
#include "Plan/LaunchPlan.h"

namespace tritonc {

/// The flags that select and describe kernels. They win over the config file.
struct KernelFlags {
  std::string kernelName;
  std::string outName;
  /// Goes before the name of every C function.
  std::string prefix;
  std::optional<SourceRange> signature;
  std::optional<SourceRange> grid;
  std::optional<unsigned> numWarps;
  std::optional<unsigned> numStages;
  std::map<std::string, int> choices;
  LaunchFlags launch;
  /// The caller does the work of `early_config_prune` and of each `pre_hook`.
  bool skipsHooks = false;
  /// The command builds host functions, so kernels with no signature are there for those.
  bool hasHostFunctions = false;
  /// The compiler's choices, which a config may set too, with the values of each.
  std::map<std::string, std::vector<int>> knownChoices;
  /// What the config list of a `@triton.autotune` sees as the current target. It may be slow.
  std::function<std::optional<InstanceOptions>()> findTarget;
};

/// What a config's `pre_hook` does at the launches for which `condition` holds.
struct PreHookEffect {
  HostExpr condition = 1;
  /// The count of each is that for one element of its buffer.
  std::vector<FillStep> fills = {};
  /// The types that it gives to descriptors, by parameter.
  std::map<std::string, ArgumentType> blocks = {};

  bool operator==(const PreHookEffect &) const = default;
};

/// One point of a function's tuning space.
struct TuningConfig {
  NamedConstants constants;
  unsigned numWarps = 4;
  unsigned numStages = 3;
  /// Decisions that the compiler would otherwise make by its cost model.
  std::map<std::string, int> choices = {};
  /// The launches that `where` and the hooks allow it for, over the slots of `FunctionSpec::stub`.
  HostExpr condition = 1;
  /// No two of their conditions hold at once. Empty if the config has no `pre_hook`.
  std::vector<PreHookEffect> effects = {};

  /// `num_ctas`.
  unsigned programBlocks() const {
    auto given = choices.find("num_ctas");
    return given == choices.end() ? 1 : given->second;
  }
  /// As in `BLOCK=128 num_warps=4 num_stages=3`.
  std::string str() const;
  bool operator==(const TuningConfig &) const = default;
};

/// Where one kernel parameter gets its type or value.
struct ParameterSpec {
  enum class Kind : uint8_t {
    Unknown,
    Runtime,   ///< `type`
    Fixed,     ///< The only one of `values`.
    Listed,    ///< The caller passes one of `values`.
    AtLeast,   ///< The stub picks the smallest of `values` that reaches `atLeast`.
    Tuned,     ///< From the tuning config.
    Heuristic, ///< From the kernel's `@triton.heuristics`.
  };

  Kind kind = Kind::Unknown;
  ArgumentType type = {};
  std::vector<Constant> values = {};
  SourceRange atLeast = {};
};

struct FunctionSpec {
  std::string name;
  /// Where the name comes from, for errors about it.
  SourceRange range;
  const Kernel *kernel = nullptr;
  /// Null if the config file does not mention the function.
  const ConfigEntry *entry = nullptr;
  /// One for each parameter of the kernel.
  std::vector<ParameterSpec> parameters;
  std::vector<StubParameter> stub;
  /// Comma-separated expressions, in one piece or several; empty if the user gave no grid.
  std::vector<SourceRange> grid;
  LaunchFlags launch;
  /// The constants and launch options that `@triton.heuristics` sets, in the order of evaluation.
  std::vector<std::string> heuristics;
  /// The pointers whose arrays start as zeros while it is tuned.
  std::vector<std::string> zeroedForTuning;
  /// Never empty.
  std::vector<TuningConfig> configs;
};

/// The functions that a command asks for. They refer to `program` and `entries`.
std::optional<std::vector<FunctionSpec>> resolveFunctions(Program &program,
                                                          llvm::ArrayRef<ConfigEntry> entries,
                                                          const KernelFlags &flags,
                                                          DiagnosticEngine &diagnostics);

/// Why a launch may have none of the function's cases.
std::string describeNoCase(const FunctionSpec &function);

/// A kernel with a value for every constant.
struct Specialization {
  /// When the stub may pick it, over the slots of `FunctionSpec::stub`.
  HostExpr condition = 1;
  /// Where `condition` holds, whether its config is allowed. A planned case has it in `condition`.
  HostExpr isAllowed = 1;
  /// What a build does if it does not compile. A launch that has no case gets a status.
  enum class OnFailure : uint8_t { Stop, Warn, Skip } onFailure = OnFailure::Stop;
  /// One for each parameter of the kernel.
  std::vector<Binding> bindings;
  /// The bindings that are constants, by name.
  NamedConstants constants;
  /// With the launch options that heuristics set.
  TuningConfig config;
  /// The config's description without them.
  std::string configName;
  /// What comes before the kernel.
  std::vector<FillStep> fills;
  std::optional<std::array<HostExpr, 3>> grid;
  /// The size in bytes of each pointer in the workspace, by slot.
  std::map<unsigned, HostExpr> scratchBytes;
};

/// One specialization for each combination of listed and picked constants, in the order in which a
/// stub tests them.
std::optional<std::vector<Specialization>> specialize(Program &program,
                                                      const FunctionSpec &function,
                                                      const TuningConfig &config,
                                                      DiagnosticEngine &diagnostics);

} // namespace tritonc

#endif
