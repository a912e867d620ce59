#ifndef TRITONC_CONFIG_TUNINGSPACE_H
#define TRITONC_CONFIG_TUNINGSPACE_H

#include "Config/LaunchScopes.h"

namespace tritonc {

/// The most configs that a kernel may have, and the most combinations of listed constants.
constexpr size_t maxConfigs = 20'000;

/// Whether a key of a config sets a launch option, not a parameter.
bool isLaunchOption(llvm::StringRef name);
/// Returns false after an error at `origin`.
bool setLaunchOption(TuningConfig &config, llvm::StringRef name, const Constant &value,
                     SourceRange origin, DiagnosticEngine &diagnostics);
/// Reports what an attempt did, and adds to its errors what the user can give instead.
void reportWithAdvice(const DiagnosticEngine &attempt, const llvm::Twine &advice,
                      DiagnosticEngine &diagnostics);

/// Sets a function's `configs`, in two steps: the configs say which parameters are constants, and
/// the hooks need to know those that are not.
class TuningSpace {
public:
  TuningSpace(Program &program, FunctionSpec &function, const KernelFlags &flags,
              DiagnosticEngine &diagnostics)
      : program(program), function(function), flags(flags), diagnostics(diagnostics),
        origin(function.range) {}

  /// Lists those of the config entry multiplied out, else those of `@triton.autotune`, else the
  /// defaults. Constants that `function.parameters` already fixes are left out of them.
  void expand();
  /// Applies `where`, `early_config_prune` and each config's `pre_hook`. It needs the stub.
  void applyHooks();

private:
  struct Point {
    SourceConfig source;
    TuningConfig config;
  };

  std::vector<SourceConfig> listSources();
  void readDecorator(DiagnosticEngine &engine);
  void takeOption(NamedConstants &values, const std::string &name, TuningConfig &config,
                  std::optional<unsigned> flag = {});
  bool takeChoice(TuningConfig &config, const std::string &name, const Constant &value);
  TuningConfig makeConfig(NamedConstants values);
  void setPoints(std::vector<SourceConfig> sources);
  void completeConfigs();
  void publish();

  void findPreHooks();
  Hook findPreHook(const Point &point) const;
  void applyWhere();
  bool applyPruning();
  void applyPreHooks();
  void findZeroed();

  const InstanceOptions *getTarget() const { return target ? &*target : nullptr; }

  Program &program;
  FunctionSpec &function;
  const KernelFlags &flags;
  DiagnosticEngine &diagnostics;
  SourceRange origin;
  std::optional<InstanceOptions> target;
  std::optional<AutotuneDecorator> decorator;
  /// The config file or a full signature stands in for the decorator's list.
  bool isOwnList = true;
  std::vector<Point> points;
};

} // namespace tritonc

#endif
