#ifndef TRITONC_AUTOTUNE_HOSTRUNNER_H
#define TRITONC_AUTOTUNE_HOSTRUNNER_H

// A host function's stub, for the commands that call one without a header. Only the path that a
// call takes is traced, and only the entry points that it launches are compiled.

#include "Autotune/Autotune.h"
#include "Build/HostBuild.h"

#include <deque>

namespace tritonc::autotune {

/// An argument, before it has memory. Tensors are contiguous.
struct HostArgument {
  /// For a tensor: an index into its parameter's `types`, and its sizes.
  size_t type = 0;
  std::vector<int64_t> shape = {};
  /// For any other parameter.
  Constant value = {};
};

/// Fills the signature's slots, but for the addresses. A tensor that is left out is None, and an
/// integer is the size that has its name.
llvm::Expected<HostValues> bindArguments(const HostSignature &signature,
                                         const std::map<std::string, HostArgument> &arguments);

/// A call that is ready to launch.
struct PreparedCall {
  struct Launch {
    const HostKernel *kernel = nullptr;
    /// The `TuningSite` that it belongs to, if any, and the config that it has from there.
    std::string site, config;
    HostValues values;
    DeviceKernel *loaded = nullptr;
    const CompiledEntry *entry = nullptr;
    /// The arguments that it may write through.
    llvm::ArrayRef<unsigned> written = {};
  };

  HostValues values;
  std::vector<HostResult> results;
  std::vector<TuningSite> sites;
  std::vector<Launch> launches;
  /// The address and the size of each result and region.
  std::vector<std::pair<uint64_t, size_t>> allocations;
};

class HostRunner {
public:
  HostRunner(const Session &session, const HostEntry &entry, const HostSignature &signature,
             Device &device, const CodeGenerator &generator)
      : session(session), entry(entry), signature(signature), device(device), generator(generator) {
  }

  /// Traces the call, gives its results and its workspace memory, and loads its kernels. A config
  /// that does not compile is replaced by another.
  std::optional<PreparedCall> prepare(const HostValues &arguments, std::vector<TunedCall> tuned,
                                      DiagnosticEngine &diagnostics);
  /// Compiles what several calls need at once, so that `prepare` finds it.
  void compileAhead(const HostValues &arguments, llvm::ArrayRef<TunedCall> alternatives);
  void release(PreparedCall &call);

  /// Which entry point to take among those that could run: a label or a number. Empty for the best.
  std::string variant;

private:
  struct Loaded {
    HostKernel kernel;
    /// Only one has code.
    std::optional<CompiledKernel> compiled = {};
    std::optional<Image> image = {};
    std::unique_ptr<DeviceKernel> handle = {};
    DiagnosticEngine diagnostics;
    /// The launch that it was compiled for, and the entry point that this takes.
    HostValues values = {};
    std::optional<size_t> picked = {};
  };

  std::optional<PreparedCall> trace(const HostValues &arguments, const HostTraceOptions &options,
                                    bool allocates, std::vector<Loaded *> &needed,
                                    DiagnosticEngine &diagnostics);
  std::optional<size_t> pickEntry(llvm::ArrayRef<CompiledEntry> entries,
                                  const HostValues &values) const;
  Loaded &find(const LaunchedKernel &launched, const HostValues &values);
  void compilePending();

  const Session &session;
  const HostEntry &entry;
  const HostSignature &signature;
  Device &device;
  const CodeGenerator &generator;
  std::deque<Loaded> kernels;
  size_t compiledCount = 0;
};

/// The stored results of a host function for a target. `mode` says whether to sweep first.
std::optional<HostTuning> readHostTuning(Session &session, const HostEntry &entry,
                                         const HostSignature &signature,
                                         const CodeGenerator &target, TuneMode mode,
                                         const TuneOptions &options, DiagnosticEngine &diagnostics);

} // namespace tritonc::autotune

#endif
