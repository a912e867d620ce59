#ifndef TRITONC_FRONTEND_PROGRAMSTATE_H
#define TRITONC_FRONTEND_PROGRAMSTATE_H

#include "Evaluator.h"

namespace tritonc {

struct SourceConfig;

namespace frontend {

/// Where a jit function is defined.
struct Definition {
  std::string name;
  /// The functions and classes around it, outermost first.
  std::vector<const ast::Stmt *> enclosing;
  /// Null for one that the module imports or gets from a call.
  const ast::Stmt *stmt;
  /// The file defines the name more than once.
  bool hasRivals = false;
};

/// The jit functions of the main module, nested ones included, in source order.
std::vector<Definition> findDefinitions(Evaluator &evaluator);
/// The Function that a `def` makes, with what later statements decorate it with.
Value resolve(Evaluator &evaluator, const Definition &definition);

Kernel describeKernel(Evaluator &evaluator, const Value &function);

Value toValue(Evaluator &evaluator, const Constant &constant);
Constant toConstant(const Value &value);
/// A tuple, named as `type` is, with a value for each of its items.
Value mapItems(const ArgumentType &type, llvm::function_ref<Value(const Binding &)> convert);
/// The argument of a decorator's call, by keyword or else by position. Null if it is not given.
const ast::Expr *findArgument(const ast::Expr &call, StringRef keyword, size_t position = SIZE_MAX);
/// The same evaluated, for `@triton.jit(...)`. None if it is missing or only the host knows it.
Value getJitOption(Evaluator &evaluator, const Function &function, StringRef keyword);
SourceConfig readConfig(Evaluator &evaluator, const Value &config);
/// A kernel's `early_config_prune`, or None.
Value readPruning(Evaluator &evaluator, const Value &function);
/// Each heuristic's name and function, in the order in which Triton runs them. With `beforeTuning`,
/// only those outside `@triton.autotune`.
Dict readHeuristics(Evaluator &evaluator, const Value &function, bool beforeTuning = false);
/// What an expression of the config file or the command line sees.
std::shared_ptr<Scope> getExpressionScope(Evaluator &evaluator);
/// Reads `*fp32:16`, `i32` or `tensordesc<fp16[64, 32]>`. Fails only if it starts as one.
std::optional<ArgumentType> parseArgumentType(StringRef text);
/// The evaluator recurses as deep as the source nests, which needs more than a thread's usual
/// stack.
void runOnLargeStack(llvm::function_ref<void()> body);
/// Runs a task in the main module's scope. Reports its failure, and returns false.
bool runTask(Evaluator &evaluator, DiagnosticEngine &diagnostics, SourceRange range,
             llvm::function_ref<void(Evaluator &)> task);

} // namespace frontend

struct Program::Impl {
  Impl(const SourceFile &file, const ProgramOptions &options, SourceManager &sources)
      : library(file, options, sources) {}

  /// A kernel that a host function launches.
  struct Launched {
    Kernel kernel;
    frontend::Value function;
    const frontend::Evaluator *evaluator;
    bool debug;
  };

  /// Runs one task at a time, in the main module's scope. Reports its failure, and returns false.
  bool run(const InstanceOptions *target, DiagnosticEngine &diagnostics, SourceRange range,
           llvm::function_ref<void(frontend::Evaluator &)> task, bool isForHost = false);
  /// Runs the modules and fills `kernels`, the first time.
  void findKernels();
  frontend::Evaluator &getEvaluator(const InstanceOptions *target, bool isForHost = false);
  /// Fails if the host decides which of several definitions the kernel is.
  frontend::Value getFunction(frontend::Evaluator &evaluator, const Kernel &kernel);
  /// Null for a kernel of `kernels`.
  const Launched *findLaunched(const Kernel &kernel);

  std::recursive_mutex mutex;
  frontend::SourceLibrary library;
  std::map<std::string, frontend::Evaluator> evaluators;
  std::vector<Kernel> kernels;
  /// One for each kernel.
  std::vector<frontend::Definition> definitions;
  std::deque<Launched> launched;
  /// Those that the program was opened with.
  DiagnosticEngine *diagnostics = nullptr;
  bool hasKernels = false;
  bool hasCompiled = false;
};

} // namespace tritonc

#endif
