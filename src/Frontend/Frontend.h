#ifndef TRITONC_FRONTEND_FRONTEND_H
#define TRITONC_FRONTEND_FRONTEND_H

// From Python source to the tile dialect. A function that returns nothing (null, nullopt) has
// reported why.

#include "Diagnostics/Diagnostics.h"
#include "Plan/Bindings.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <map>
#include <variant>

namespace tritonc {

struct KernelParameter {
  std::string name;
  SourceRange range;
  /// Annotated `tl.constexpr`: it must be bound to a Constant.
  bool isConstexpr = false;
  /// From an annotation such as `tl.int32` or `"*fp16"`.
  std::optional<ArgumentType> annotatedType;
  std::optional<Constant> defaultValue;
  /// Named in `do_not_specialize` or `do_not_specialize_on_alignment`.
  bool doNotSpecialize = false;
};

/// A `@triton.jit` function of a source file. Helpers are listed too: only a signature tells them
/// from kernels.
struct Kernel {
  std::string name;
  SourceRange range;
  std::string docstring;
  std::vector<KernelParameter> parameters;
  /// Another jit function of the file calls it.
  bool isHelper = false;
};

struct Instance {
  /// Holds one func.func, whose arguments are `parameters`.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<RuntimeParameter> parameters;
};

struct InstanceOptions {
  /// The function's name. Default: the kernel's.
  std::string symbol;
  /// What `tl.target_info` answers: "cuda" with "90", "hip" with "gfx942", or "cpu".
  std::string backend = "cpu";
  std::string arch;
  /// What `tl.extra.cuda.num_warps()` and `num_threads()` answer.
  unsigned numWarps = 4;
  /// What Gluon's `num_ctas()` answers.
  unsigned programBlocks = 1;
  unsigned warpSize = 32;
  /// What a host function is told of a block's shared memory.
  unsigned sharedBytes = 0;
  /// Keep `assert` and `tl.device_assert`, as `@triton.jit(debug=True)` does.
  bool debug = false;
};

struct ProgramOptions {
  /// `-I`. The file's own directory and the one above its package are searched first.
  std::vector<std::string> importRoots;
  /// `-D NAME=VALUE`. A value that is not a Python expression is a string.
  std::vector<std::pair<std::string, std::string>> defines;
};

namespace frontend {
class Value;
} // namespace frontend

/// A Python function that Triton calls around a launch, for `LaunchTracer`. Null if there is none.
using Hook = std::shared_ptr<const frontend::Value>;

/// What a kernel's `@triton.autotune` says.
struct AutotuneDecorator {
  /// Each config's constants, with num_warps, num_stages, num_ctas and maxnreg where it sets them.
  std::vector<NamedConstants> configs;
  /// The `pre_hook` of each config.
  std::vector<Hook> preHooks;
  /// The decorator's own `pre_hook`, which runs only while Triton tunes.
  Hook tuningHook;
  std::vector<std::string> key;
  std::vector<std::string> resetToZero;
  std::vector<std::string> restoreValue;
  SourceRange range;
};

struct CheckSummary {
  unsigned kernels = 0;
  unsigned withErrors = 0;
};

/// A source file and the modules that it imports. Safe to use from several threads, each with its
/// own MLIRContext. The files that it reads are in `SourceManager::getLoadedPaths`.
class Program {
public:
  /// `sources` must outlive the program.
  static std::unique_ptr<Program> open(llvm::StringRef path, const ProgramOptions &options,
                                       SourceManager &sources, DiagnosticEngine &diagnostics);
  /// The same for a text that `sources` already holds.
  static std::unique_ptr<Program> open(const SourceFile &file, const ProgramOptions &options,
                                       SourceManager &sources, DiagnosticEngine &diagnostics);
  ~Program();

  /// In source order.
  llvm::ArrayRef<Kernel> getKernels() const;
  /// A kernel inside a function or a class is also found as `outer.name`.
  const Kernel *findKernel(llvm::StringRef name) const;

  /// Compiles a kernel with one binding per parameter. Loads the dialects it needs into `context`.
  std::optional<Instance> instantiate(const Kernel &kernel, llvm::ArrayRef<Binding> bindings,
                                      const InstanceOptions &options, mlir::MLIRContext &context,
                                      DiagnosticEngine &diagnostics);

  /// Evaluates a Python expression. It sees `names`, then the module's globals, then `tl`,
  /// `triton`, `math`, `cdiv` and `next_power_of_2`.
  std::optional<Constant> evaluate(SourceRange expression, const NamedConstants &names,
                                   DiagnosticEngine &diagnostics);

  /// Resolves every name in every branch of each jit function and its helpers.
  CheckSummary check(DiagnosticEngine &diagnostics);

  /// Whether the kernel has `@triton.autotune`, or a decorator that takes the same arguments.
  bool hasAutotune(const Kernel &kernel);
  /// With a target, a config list that asks Triton for the current one can be evaluated too.
  std::optional<AutotuneDecorator> getAutotune(const Kernel &kernel, DiagnosticEngine &diagnostics,
                                               const InstanceOptions *target = nullptr);

  /// A text that changes with the kernel and with every helper and global that it mentions, but
  /// not with comments, layout or paths. Stored tuning results hash it, so its form must not
  /// change.
  std::string getFingerprint(const Kernel &kernel);

  /// For `--emit=ast`.
  void printSyntaxTree(llvm::raw_ostream &os) const;

private:
  friend class HostTracer;
  friend class LaunchTracer;
  struct Impl;
  explicit Program(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl;
};

/// Parses one signature entry: `*fp32:16`, `i32:1`, `tensordesc<fp16[64, 32]>`, `128`, `'relu'`,
/// `tl.float16`, `(*fp32, i32)`. Text from a command line gets its range from `SourceManager::add`.
std::optional<Binding> parseBinding(SourceRange entry, DiagnosticEngine &diagnostics);
/// Parses comma-separated entries.
std::optional<std::vector<Binding>> parseSignature(SourceRange text, DiagnosticEngine &diagnostics);

/// The range that covers all of a file.
inline SourceRange wholeFile(const SourceFile &file) {
  return {&file, 0, static_cast<uint32_t>(file.getText().size())};
}

} // namespace tritonc

#endif
