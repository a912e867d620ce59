#ifndef TRITONC_AUTOTUNE_TUNEDFILE_H
#define TRITONC_AUTOTUNE_TUNEDFILE_H

// STEM.tuned.json, as data. docs/tuning.md describes the format.

#include "Diagnostics/Diagnostics.h"

#include <map>

namespace tritonc::autotune {

/// Starts the reason of a candidate that never ran.
constexpr llvm::StringLiteral notCompiled = "not compiled: ";

/// What became of one candidate.
struct Verdict {
  /// One of the function's configs, as `TuningConfig::str` writes it.
  std::string config;
  /// The compiler's decisions that the tuner took instead.
  std::map<std::string, int> choices = {};
  double microseconds = 0;
  /// Why it was rejected, if it was.
  std::string reason = {};

  bool hasRun() const { return !reason.starts_with(notCompiled.data()); }
  /// The config and the choices.
  std::string str() const;
};

struct TunedProblem {
  std::string label;
  std::string hash;
  int64_t tried = 0;
  int64_t failed = 0;
  /// The best few, fastest first. Empty only in a shard.
  std::vector<Verdict> timings = {};
  /// Those that failed: all that ran, and then the first few that did not compile.
  std::vector<Verdict> rejected = {};

  /// Sorts the timings, and drops what the file has no use for.
  void trim();
};

/// The results of one function on one kind of device.
struct TunedEntry {
  std::string function;
  std::string target;
  std::string device;
  /// Of the kernel, its helpers, its signature and its space.
  std::string hash;
  std::vector<TunedProblem> problems = {};

  const TunedProblem *findProblem(llvm::StringRef problemHash) const;
};

struct TunedFile {
  /// Which part of a sweep it holds, of how many. A whole sweep is part 0 of 1.
  int64_t shard = 0;
  int64_t shards = 1;
  std::vector<TunedEntry> entries;

  /// A file that does not exist has no entries. A damaged one is an error.
  static std::optional<TunedFile> read(llvm::StringRef path, SourceManager &sources,
                                       DiagnosticEngine &diagnostics);
  /// Reads the file, changes it and replaces it whole, while other processes wait their turn.
  static bool update(llvm::StringRef path, llvm::function_ref<void(TunedFile &)> change,
                     SourceManager &sources, DiagnosticEngine &diagnostics);

  /// The entry with the same function, target and device.
  TunedEntry *findPeer(const TunedEntry &entry);
  /// Adds an entry, in place of its peer.
  void put(TunedEntry entry);
  std::string str() const;
};

} // namespace tritonc::autotune

#endif
