#ifndef TRITONC_BUILD_SESSION_H
#define TRITONC_BUILD_SESSION_H

#include "Build/Cache.h"
#include "Build/CodeGenerator.h"
#include "Build/TimeReport.h"
#include "Config/HostEntry.h"

namespace tritonc {

/// The flags that every command which compiles has in common.
struct SessionOptions {
  std::string source;
  ProgramOptions program;
  /// `--config`: empty for the default, or "none".
  std::string config;
  /// Its ranges are made from the two texts below.
  KernelFlags kernel;
  std::optional<std::string> signature;
  std::optional<std::string> grid;
  CodegenOptions codegen;
  bool debug = false;
  /// Empty for no cache.
  std::string cacheFolder;
  uint64_t cacheMebibytes = 1024;
};

/// One kernel to compile.
struct KernelJob {
  const FunctionSpec &function;
  const Specialization &specialization;
  const CodeGenerator &generator;
  /// As in `GenerationRequest`.
  std::string symbol;
  std::vector<std::string> stages = {};
  decltype(GenerationRequest::pick) pick = {};
  /// False overrides `--fp-fusion`.
  bool mayFuse = true;
  /// If set, it may read and annotate what the front end has made.
  std::function<void(mlir::ModuleOp)> prepare = {};
};

/// A source file, its config and the functions that they define, with the means to compile them.
/// `compile` and `link` may be called from several threads at once.
class Session {
public:
  /// `sources` must outlive the session. Null after an error.
  static std::unique_ptr<Session> open(const SessionOptions &options, SourceManager &sources,
                                       TimeReport &times, DiagnosticEngine &diagnostics);

  std::optional<CompiledKernel> compile(const KernelJob &job, DiagnosticEngine &diagnostics) const;
  /// Joins the `code` of entry points into what a device loads.
  llvm::Expected<Image> link(const CodeGenerator &generator,
                             llvm::ArrayRef<std::string> code) const;

  const SessionOptions options;
  SourceManager &sources;
  TimeReport &times;
  std::unique_ptr<Program> program;
  /// Empty if no config file was read.
  std::string configPath;
  std::vector<ConfigEntry> entries;
  std::vector<FunctionSpec> functions;
  std::vector<HostEntry> hostEntries;

private:
  Session(const SessionOptions &options, SourceManager &sources, TimeReport &times)
      : options(options), sources(sources), times(times),
        cache(options.cacheFolder, options.cacheMebibytes << 20) {}

  std::optional<Json> readConfig(DiagnosticEngine &diagnostics);
  llvm::Expected<ContentHash> hashToolchain(const CodeGenerator &generator) const;
  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp module, const KernelJob &job,
                                          const DiagnosticEngine &diagnostics) const;

  Cache cache;
};

} // namespace tritonc

#endif
