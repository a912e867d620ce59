#ifndef TRITONC_AUTOTUNE_COMPILEPOOL_H
#define TRITONC_AUTOTUNE_COMPILEPOOL_H

#include "ChildProcess.h"
#include "Problem.h"

#include "Autotune/Autotune.h"
#include "Plan/Guards.h"

#include <deque>
#include <list>

namespace tritonc::autotune {

/// A function and its problems, on one device.
struct Workload {
  Session &session;
  const FunctionSpec &function;
  const CodeGenerator &generator;
  DeviceInfo device;
  std::vector<Problem> problems;
  const TuneOptions &options;
};

/// A config compiled for one problem: the one entry point that the problem takes.
struct Launchable {
  /// If it is not empty, nothing else is set.
  std::string error;
  EntryPoint entry = {};
  /// For a host function this is a packed `HostCall`, and the other members are unused.
  std::string image = {};
  std::array<int64_t, 3> grid = {};
  /// The slots of the pointers that it may write through.
  std::vector<unsigned> written = {};
  /// The bytes that each pointer in the workspace needs, by slot.
  std::map<unsigned, int64_t> scratchBytes = {};
  unsigned registers = 0;
  unsigned spillBytes = 0;
  /// Their counts are constants.
  std::vector<FillStep> fills = {};
  std::vector<SkippedVariant> skipped = {};

  Message toMessage() const;
  static Launchable fromMessage(const Message &message);
  /// One that says why there is no code.
  static Launchable fromFailure(const DiagnosticEngine &diagnostics);
};

/// Says what to compile for a problem.
using CaseFinder =
    std::function<std::optional<Specialization>(const Problem &, DiagnosticEngine &)>;

/// A config, with everything assumed that `specializeFor` may.
CaseFinder caseOfConfig(const Workload &workload, const TuningConfig &config);

/// One for each of the problems.
std::vector<Launchable> compileProblems(const Workload &workload, const CaseFinder &findCase,
                                        llvm::ArrayRef<size_t> problems);

/// Compiles in several processes at once, so that a crash or a hang loses only its own job.
class CompilePool {
public:
  struct Result {
    size_t tag = 0;
    /// By the problem's number.
    std::map<size_t, Launchable> launchables;
  };

  explicit CompilePool(const TuneOptions &options);

  /// Whether a compiler is free, and the results that wait to be taken are few.
  bool hasRoom() const { return running.size() < limit && finished.size() < limit; }
  bool isEmpty() const { return running.empty() && finished.empty(); }

  /// `compile` runs in the job's process, and gives one result for each problem.
  void start(size_t tag, llvm::ArrayRef<size_t> problems,
             llvm::function_ref<std::vector<Launchable>()> compile);
  /// Notes the jobs that have ended, without waiting.
  void poll();
  /// The result of a job that has ended. Waits a moment if there is none.
  std::optional<Result> take();
  /// Abandons every job.
  void clear();

private:
  struct Job {
    size_t tag = 0;
    std::vector<size_t> problems;
    std::unique_ptr<ChildProcess> process = {};
    Stopwatch age = {};
  };

  void fail(const Job &job, const std::string &error);

  const TuneOptions &options;
  size_t limit;
  std::list<Job> running;
  std::deque<Result> finished;
};

} // namespace tritonc::autotune

#endif
