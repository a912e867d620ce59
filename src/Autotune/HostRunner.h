#ifndef TRITONC_AUTOTUNE_HOSTRUNNER_H
#define TRITONC_AUTOTUNE_HOSTRUNNER_H

// A host function's stub, for the commands that call one without a header. Only the path that a
// call takes is traced, and only the entry points that it launches are compiled.

#include "Autotune/Autotune.h"
#include "Build/HostBuild.h"
#include "Plan/Guards.h"

#include "llvm/ADT/StringMap.h"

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

/// An address that is aligned, and far from those of other slots.
constexpr int64_t getStandInAddress(unsigned slot) { return (int64_t{slot} + 1) << 36; }

/// A call that is ready to launch.
struct PreparedCall {
  struct Launch {
    const HostKernel *kernel = nullptr;
    /// The `TuningSite` that it belongs to, if any, and the config that it has from there.
    std::string site, config;
    HostValues values;
    /// What gave the values, over the call's slots.
    std::vector<HostExpr> arguments;
    SourceRange range;
    DeviceKernel *loaded = nullptr;
    const CompiledEntry *entry = nullptr;
    llvm::StringRef image = {};
    /// The arguments that it may write through.
    llvm::ArrayRef<unsigned> written = {};
    std::vector<SkippedVariant> skipped = {};
  };

  HostValues values;
  std::vector<HostResult> results;
  std::vector<TuningSite> sites;
  std::vector<Launch> launches;
  /// The size of each result and region, by the slot of its address.
  std::map<unsigned, size_t> memory;
};

class HostRunner {
public:
  /// Without a device, calls are only compiled: their memory has stand-in addresses, and results
  /// that are views of arguments are left out.
  HostRunner(const Session &session, const HostEntry &entry, const HostSignature &signature,
             const CodeGenerator &generator, const DeviceInfo &info, Device *device = nullptr)
      : session(session), entry(entry), signature(signature), generator(generator), info(info),
        device(device) {}

  /// Traces the call, gives its results and its workspace memory, and loads its kernels. A config
  /// that does not compile is replaced by another.
  std::optional<PreparedCall> prepare(const HostValues &arguments, std::vector<TunedCall> tuned,
                                      DiagnosticEngine &diagnostics);
  /// Why a site's config was replaced in the last call, if it was.
  const DiagnosticEngine *findFailure(llvm::StringRef site) const { return failures.lookup(site); }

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
                                    std::vector<Loaded *> &needed, DiagnosticEngine &diagnostics);
  std::optional<size_t> pickEntry(llvm::ArrayRef<CompiledEntry> entries,
                                  const HostValues &values) const;
  Loaded &find(const LaunchedKernel &launched, const HostValues &values);
  void compilePending();
  void release(PreparedCall &call);

  const Session &session;
  const HostEntry &entry;
  const HostSignature &signature;
  const CodeGenerator &generator;
  const DeviceInfo &info;
  Device *device;
  llvm::StringMap<const DiagnosticEngine *> failures;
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
