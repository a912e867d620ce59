#ifndef TRITONC_AUTOTUNE_AUTOTUNE_H
#define TRITONC_AUTOTUNE_AUTOTUNE_H

// Tuning ahead of time: a sweep stores its winners in STEM.tuned.json, and builds ship them.
//
// Candidates are compiled and run in forked processes. So when one of these functions may sweep,
// the caller must have no other thread, and must not have opened a GPU. A function that returns
// false or nothing has reported why.

#include "Build/BuildPlan.h"
#include "Runtime/Device.h"

namespace tritonc::autotune {

using DeviceOpener =
    std::function<llvm::Expected<std::unique_ptr<Device>>(llvm::StringRef, const DeviceOptions &)>;

struct TuneOptions {
  /// As `--device` names it. Empty for the first GPU that is attached.
  std::string device;
  /// Empty for STEM.tuned.json beside the config file.
  std::string tunedFile;
  /// Where the file has several devices of one target: part of the name of the one to build for.
  std::string tunedFor;
  /// Compilers that run at once; 0 for one per core.
  unsigned jobs = 0;
  /// No candidate is started after this long.
  std::optional<double> budgetSeconds;
  /// A candidate that takes longer to compile or to run counts as hung.
  double timeoutSeconds = 60;
  /// Time every candidate as carefully as the finalists.
  bool exhaustive = false;
  /// Sweep only the configs whose number is `shard` modulo `shards`, into a file of their own.
  unsigned shard = 0;
  unsigned shards = 1;
  /// Receives the tables.
  llvm::raw_ostream *output = &llvm::outs();
  DeviceOpener open = openDevice;
};

enum class TuneMode : uint8_t { Auto, Always, Never };

/// What to build of a function for one target: the winners of stored results, or else its first
/// config. `mode` says whether to sweep first.
std::optional<std::vector<PlannedCase>> planCases(Session &session, const FunctionSpec &function,
                                                  const CodeGenerator &target, TuneMode mode,
                                                  const TuneOptions &options,
                                                  DiagnosticEngine &diagnostics);

/// `tritonc tune`: sweeps each function that has problems, and stores the winners.
bool tune(Session &session, const TuneOptions &options, DiagnosticEngine &diagnostics);

/// `tritonc tune --attached`: tunes on each device of this machine that is one of `targets`. A
/// source without problems is passed over.
bool tuneAttached(Session &session, const TuneOptions &options, llvm::ArrayRef<std::string> targets,
                  DiagnosticEngine &diagnostics);

/// `tritonc merge`: adds the files of shards, or of other devices, to `tunedFile`.
bool merge(llvm::ArrayRef<std::string> inputs, llvm::StringRef tunedFile, SourceManager &sources,
           DiagnosticEngine &diagnostics);

struct BenchFiles {
  /// Each is written unless its path is empty.
  std::string json;
  std::string svg;
};

/// `tritonc bench`: times what a build would ship, on each function's problems.
bool bench(Session &session, const TuneOptions &options, const BenchFiles &files,
           DiagnosticEngine &diagnostics);

/// Describes a device without opening it in this process.
llvm::Expected<DeviceInfo> probeDevice(const TuneOptions &options);

} // namespace tritonc::autotune

#endif
