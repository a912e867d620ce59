#ifndef TRITONC_AUTOTUNE_SWEEP_H
#define TRITONC_AUTOTUNE_SWEEP_H

#include "Journal.h"
#include "TunedFile.h"
#include "Workbench.h"

namespace tritonc::autotune {

/// A problem as a sweep sees it. A host function has one for each of its sites in each of its own.
struct SweepProblem {
  /// What is tuned on it, for messages.
  std::string kernel;
  std::string label;
  std::string hash;
  /// The numbers of the configs that may run on it. The first is the one to take untuned.
  std::vector<size_t> allowed = {};
};

/// All that a sweep needs to know of a kernel or of a host function.
struct SweepJob {
  const Session &session;
  const TuneOptions &options;
  const CodeGenerator &generator;
  DeviceInfo device;
  std::string name;
  SourceRange range;
  /// What keeps a config away from a problem, for messages.
  std::string pruner;
  std::vector<TuningConfig> configs = {};
  /// As the tuned file has them.
  std::vector<std::string> configTexts = {};
  std::vector<SweepProblem> problems = {};
  /// Compiles a config with further choices, for some problems.
  std::function<std::vector<Launchable>(size_t config, const std::map<std::string, int> &choices,
                                        llvm::ArrayRef<size_t> problems)>
      compile = {};
  WorkbenchOpener openWorkbench = {};
};

/// Finds the fastest config for each of the job's problems.
std::optional<std::vector<TunedProblem>> sweep(const SweepJob &job, Journal &journal,
                                               std::optional<double> budgetSeconds,
                                               DiagnosticEngine &diagnostics);

} // namespace tritonc::autotune

#endif
