#ifndef TRITONC_FRONTEND_EVALUATOR_H
#define TRITONC_FRONTEND_EVALUATOR_H

// The one interpreter of Python source. It computes what is known at compile time, and emits the
// tile dialect for what involves a Tensor. Calls are evaluated in place, which inlines them.

#include "Effects.h"
#include "Journal.h"
#include "SourceLibrary.h"
#include "TileBuilder.h"

#include <deque>

namespace tritonc::frontend {

struct Argument {
  Value value;
  /// Empty for a positional argument.
  std::string keyword = {};
  SourceRange range = {};
};
using Arguments = SmallVector<Argument, 4>;

/// Matches arguments to parameters by Python's rules. An entry is empty where the default applies.
std::vector<std::optional<Argument>>
matchArguments(StringRef callee, ArrayRef<ast::Parameter> parameters, Arguments arguments);
/// "autotune" for `triton.autotune(...)`.
StringRef getFinalName(const ast::Expr &decorator);
/// Fails if a statement or an expression is of a kind that kernels cannot use.
void checkAllowedInKernel(const ast::Stmt &stmt);
void checkAllowedInKernel(const ast::Expr &expr);
/// The functions of `triton.language` that are also methods of a tensor.
ArrayRef<StringRef> getTensorMethodNames();

/// How a statement ended.
enum class Flow : uint8_t {
  Next,
  Break,
  Continue,
  Return,
  /// Returned if a run-time condition holds.
  MaybeReturn,
};

class Evaluator {
public:
  /// Modules may ask what the target is, so each target needs its own evaluator.
  /// One for host functions has PyTorch's tensors, and answers questions about the device.
  Evaluator(SourceLibrary &library, std::optional<InstanceOptions> target, bool isForHost = false);
  ~Evaluator();

  //===--- Evaluator.cpp --------------------------------------------------===//

  /// Starts a task with a fresh budget. With a builder, it may emit code.
  void begin(DiagnosticEngine &diagnostics, const InstanceOptions *options = nullptr,
             TileBuilder *builder = nullptr);
  /// Runs `body` in a scope, outside any kernel. Its failure is returned as an Error, unless fatal.
  Value attempt(std::shared_ptr<Scope> scope, SourceRange range, llvm::function_ref<Value()> body);
  /// Calls a kernel, and reports as many of its errors as it can.
  void emitKernel(const Value &kernel, Arguments arguments);
  void warn(const llvm::Twine &message);
  /// Shows text to the user, as `tl.static_print` does.
  void note(const llvm::Twine &message);
  mlir::Location getLocation(mlir::MLIRContext &context);
  /// Both fail outside a kernel.
  TileBuilder &getBuilder();
  const InstanceOptions &getOptions();
  const std::optional<InstanceOptions> &getTarget() const { return target; }
  bool isForHost() const { return forHost; }
  /// Where the innermost code of the user's is.
  SourceRange getPosition();
  /// Whether the innermost function of the user's is a `@triton.jit` one.
  bool isCalledByKernel() const;
  /// Whether a kernel is being compiled, as opposed to a module or a heuristic being run.
  bool isInKernel() const { return frame->isInKernel; }
  /// Whether the running code is a user's and follows Python's rules, not Triton's.
  bool isPlainPython() const { return !frame->isJit && !isPrelude(frame->position.file); }
  bool isCalledByPlainPython() const;
  /// Whether the running code can tell that a value is a `tl.constexpr`.
  bool isSeenWrapped(const Value &value) const;
  /// The one that is running on this thread, if any.
  static Evaluator *getCurrent();
  SourceLibrary &getLibrary() { return library; }
  Journal &getJournal() { return journal; }
  Effects &getEffects() { return effects; }
  /// Whatever changes a list, a dict, an instance, a function or an iterator calls this first.
  void willChange(const Value &object);

  //===--- ModuleCode.cpp -------------------------------------------------===//

  /// Runs the statements of a user's module, class or host function, as far as they can be run.
  void runBody(Namespace &space);
  /// From now on, a module is run only once a name is needed from it. That is much faster in a
  /// large package, but misses what one module does to another: it serves to find names, not
  /// values.
  void deferImports() { defersImports = true; }
  void runDeferredImport(Namespace &space, const DeferredImport &import);
  bool isImporting() const { return importDepth > 0; }
  /// Whether the running code is prepared for a name to be missing, as in `try` and `hasattr`.
  bool isProbing() const { return probing; }
  std::optional<Value> probeAttribute(const Value &object, StringRef name);

  //===--- Imports.cpp ----------------------------------------------------===//

  Namespace &getMainModule();
  Namespace &createNamespace(Namespace::Source source);
  /// The names of a function or a class that `outer` defines.
  Namespace &getNestedNamespace(const ast::Stmt &definition, Namespace &outer);
  /// `path` is dotted, and may start with dots.
  Value importModule(StringRef path, SourceRange from);
  Value import(const ast::Stmt &stmt, const ast::ImportName &item);
  Namespace &getLibraryModule(StringRef name);
  std::optional<Value> findSubmodule(Namespace &package, StringRef name);
  /// A user's module that is loaded under this name, or null.
  Namespace *findLoadedModule(StringRef name);
  /// What an import gives, or an Error. No module is run: one that has not been is an outline.
  Value peekImport(const ast::Stmt &stmt, const ast::ImportName &item);
  Value peekModule(StringRef path, SourceRange from);
  /// The module of the innermost code of the user's.
  Namespace &getCallersModule();
  /// Runs a text as a module, once.
  Namespace &loadText(StringRef name, StringRef text);
  /// A name under which any code finds a value that is no plain data.
  std::string nameConstant(const Value &value);
  /// The value that `-D` gives a name.
  std::optional<Value> findDefine(StringRef name);

  //===--- Expressions.cpp and Attributes.cpp -----------------------------===//

  Value evaluate(const ast::Expr &expr);
  /// The result may be an Error.
  std::optional<Value> findName(StringRef name);
  /// `others` are further names to suggest.
  [[noreturn]] void failUndefined(StringRef name, std::vector<StringRef> others = {});
  Value applyBinary(ast::Operator op, const Value &left, const Value &right);
  Value applyComparison(ast::Operator op, const Value &left, const Value &right);
  Value getAttribute(const Value &object, StringRef name);
  /// The result may be an Error.
  std::optional<Value> findAttribute(const Value &object, StringRef name);
  /// These two change an object. Without a value, they delete.
  void setAttribute(const Value &object, StringRef name, std::optional<Value> value);
  void setItem(const Value &object, const Value &index, std::optional<Value> value);
  /// The same as `setAttribute`, past properties and `__setattr__`.
  void setField(const Value &object, StringRef name, std::optional<Value> value);
  /// Python's `str` or `repr`. In a kernel, everything has some text.
  std::string getText(const Value &value, bool isRepr);
  std::string format(const Value &value, StringRef specification);
  /// What a member of a class gives when it is reached through `self`, or else through `type`.
  Value bindMember(const Value &member, const Value &type, const Value &self);
  /// Fails unless `value` may be put in a list or a dict that exists already.
  void checkStorable(const Value &value);

  //===--- Statements.cpp and Calls.cpp -----------------------------------===//

  Flow execute(const ast::Stmt &stmt);
  Value call(const Value &callee, Arguments arguments);
  Value callWith(const Value &callee, ArrayRef<Value> arguments);
  ArrayRef<ast::Parameter> getParameters(const Builtin &builtin);
  bool isJitDecorator(const ast::Expr &decorator);
  bool isConstexprAnnotation(const ast::Expr &annotation);
  /// The clause of a `try` that catches an error, or null. Binds the name after `as`.
  const ast::Stmt *enterHandler(const ast::Stmt &stmt, const Error &error);
  /// `super()` in the running method.
  Value getSuper();

private:
  /// One call, or one statement of a Namespace.
  struct Frame {
    Frame(Evaluator &evaluator, std::shared_ptr<Scope> scope, SourceRange position);
    ~Frame();

    Evaluator &evaluator;
    Frame *const previous;
    Evaluator *const interrupted;
    /// Null where evaluation starts afresh.
    Frame *caller = nullptr;
    std::shared_ptr<Scope> scope;
    /// What is being evaluated.
    SourceRange position;
    StringRef functionName;
    /// The first argument.
    Value self;
    /// What a bare `raise` raises.
    const Error *handled = nullptr;
    /// Whether this is the body of a `@triton.jit` function, where Triton's rules hold.
    bool isJit = false;
    bool isInKernel = false;
    unsigned callDepth = 0;
    unsigned runtimeLoopDepth = 0;
    /// Names that were declared `tl.constexpr` and await their value.
    SmallVector<StringRef, 0> declaredConstexpr;
    /// Empty where nothing was returned.
    std::optional<Value> result;
    /// After Flow::MaybeReturn, whether it has.
    Tensor hasReturned;
  };
  /// While it lives, variables are set in a scope of their own, and code goes to `block`, if any.
  class NestedScope {
  public:
    explicit NestedScope(Evaluator &evaluator, mlir::Block *block = nullptr);
    ~NestedScope();

  private:
    Evaluator &evaluator;
    std::shared_ptr<Scope> outer;
    std::optional<mlir::OpBuilder::InsertionGuard> insertion;
  };
  /// Bounds the recursion of the evaluator itself.
  class DepthGuard {
  public:
    explicit DepthGuard(Evaluator &evaluator);
    ~DepthGuard() { --depth; }

  private:
    unsigned &depth;
  };
  class Generator;
  class ModuleRunner;
  struct Arm;
  struct Loop;

  void locate(Error &error);
  void report(Error error);
  Diagnostic diagnose(Severity severity, const llvm::Twine &message);

  Namespace *loadModule(StringRef directory, StringRef name, std::string qualifiedName);
  Namespace &loadFile(const SourceFile &file, std::string name, std::string directory);
  Namespace &outlineFile(const SourceFile &file, std::string name, std::string directory);
  void runModule(Namespace &module, StringRef file);
  void executeImport(const ast::Stmt &stmt, const ast::ImportName &item);
  void importAll(const ast::Stmt &stmt);
  Namespace *findLibraryModule(StringRef name);
  std::vector<std::string> getSearchPath(StringRef name, SourceRange from);
  std::optional<Value> findOnDisk(StringRef name, SourceRange from);
  Value importTopLevel(StringRef name, SourceRange from);
  Value importMember(const Value &module, StringRef name);

  Value evaluateOperation(const ast::Expr &expr);
  Value evaluateName(const ast::Expr &expr);
  Value evaluateSequence(const ast::Expr &expr);
  Value evaluateDict(const ast::Expr &expr);
  Value evaluateComprehension(const ast::Expr &expr);
  /// The elements of a comprehension, each computed when it is asked for.
  Value makeGenerator(const ast::Expr &expr);
  /// The same for the call of a function that yields, whose frame is the current one.
  Value makeGenerator(const Function &function);
  bool isGenerator(const Function &function);
  /// Gives a tensor or a bool, even if the operands that do not matter are unknown.
  Value evaluateCondition(const ast::Expr &expr);
  Value evaluateFormatted(const ast::Expr &expr);
  Value evaluateBoolean(const ast::Expr &expr);
  Value evaluateComparison(const ast::Expr &expr);
  Value evaluateIfElse(const ast::Expr &expr);
  /// An operator gives a `tl.constexpr` if an operand is one.
  Value keepWrapped(const Value &result, ArrayRef<Value> operands) const;
  Value applyUnary(ast::Operator op, const Value &operand);
  Value applyInPlace(ast::Operator op, const Value &left, const Value &right);
  /// The object that launches a jit function from a host function; else nothing.
  std::optional<Value> findLauncher(const Value &kernel);
  Value applySubscript(const Value &container, const Value &index);
  Value combineConditions(ast::Operator op, const Value &left, const Value &right);
  std::optional<Value> callOperatorMethod(ast::Operator op, const Value &left, const Value &right);
  std::optional<Value> findTensorAttribute(const Value &object, StringRef name);
  std::optional<Value> findMember(const Value &type, StringRef name, const Value &self);
  std::optional<Value> findClassAttribute(const Value &object, StringRef name);
  std::optional<Value> findMethod(StringRef table, const Value &self, StringRef name);
  [[noreturn]] void failMissingAttribute(const Value &object, StringRef name);
  /// Gives `value`, or throws it if it is an Error. `global` is the module-level name it came from.
  Value unwrap(const Value &value, StringRef global = {});

  Flow executeBlock(ast::Block block, bool endsFunction = false);
  Flow executeRecovering(const ast::Stmt &stmt);
  Flow executeIf(const ast::Stmt &stmt);
  Flow executeFor(const ast::Stmt &stmt);
  Flow executeWhile(const ast::Stmt &stmt);
  Flow executeTry(const ast::Stmt &stmt);
  Flow executeWith(const ast::Stmt &stmt, ast::Exprs items);
  bool skipLogging(const ast::Expr &call);
  void executeAugmented(const ast::Stmt &stmt);
  void executeDelete(const ast::Expr &target);
  void executeExpression(const ast::Expr &expr);
  void executeAssignment(const ast::Stmt &stmt);
  void executeAssert(const ast::Stmt &stmt);
  [[noreturn]] void executeRaise(const ast::Stmt &stmt);
  void assign(const ast::Expr &target, const Value &value, bool keepsConstants);
  void assignUnpacked(const ast::Expr &target, const Value &value, bool keepsConstants);
  void assignPart(const ast::Expr &target, std::optional<Value> value);
  /// Binds or unbinds a name where Python would.
  void bindVariable(Scope &scope, StringRef name, std::optional<Value> value);
  Value materialize(const Value &value);
  void setVariable(StringRef name, Value value, bool keepsConstants = true);

  Value evaluateCall(const ast::Expr &expr);
  Arguments evaluateArguments(ast::Exprs arguments);
  Value callFunction(const Function &function, Arguments arguments);
  Value callBuiltin(const Builtin &builtin, Arguments arguments);
  Value construct(const Value &type, Arguments arguments);
  Function makeFunction(StringRef name, SourceRange range, ArrayRef<ast::Parameter> parameters);
  bool isReadFromSource(const ast::Expr &decorator);
  void decorate(Function &function, const ast::Expr &decorator);
  /// The scope that the body of a function sees if it is defined here.
  std::shared_ptr<Scope> getClosure();
  /// A scope in which these expressions keep the values that they have now.
  std::shared_ptr<Scope> evaluateNow(ArrayRef<const ast::Expr *> expressions);
  Value decorateKernel(const ast::Stmt &stmt, Function function);
  Value applyDecorators(const ast::Stmt &stmt, const Value &defined);
  void addBases(const ast::Stmt &stmt, Class &definition);
  Value defineFunction(const ast::Stmt &stmt);
  Value defineClass(const ast::Stmt &stmt);

  Tensor toCondition(const Value &value);
  Arm traceArm(llvm::function_ref<Flow()> body);
  Flow emitBranch(Tensor condition, llvm::function_ref<Flow()> ifTrue,
                  llvm::function_ref<Flow()> ifFalse);
  /// Runs `rest` where the function has not returned yet.
  Flow emitUnlessReturned(llvm::function_ref<Flow()> rest);
  Loop traceLoop(const ast::Stmt &stmt, llvm::function_ref<void(mlir::Block &)> prologue);
  void finishLoop(const Loop &loop, mlir::ValueRange results);
  void emitFor(const ast::Stmt &stmt, const Range &range);
  void emitWhile(const ast::Stmt &stmt);

  SourceLibrary &library;
  std::optional<InstanceOptions> target;
  bool forHost;
  Values namedConstants;
  std::deque<Namespace> namespaces;
  Journal journal{*this};
  Effects effects{*this};
  llvm::DenseMap<const ast::Stmt *const *, bool> generators;
  /// By library name, by path, by "=" and the dotted name, and by "^" and an imported top-level
  /// name.
  llvm::StringMap<Namespace *> modules;
  llvm::DenseMap<const SourceFile *, Namespace *> outlines;
  llvm::DenseMap<const ast::Stmt *, Namespace *> nestedNamespaces;
  /// Scopes that a function refers to. They may refer back to it, so they are emptied at the end.
  std::vector<std::weak_ptr<Scope>> capturedScopes;

  DiagnosticEngine *diagnostics = nullptr;
  const InstanceOptions *options = nullptr;
  TileBuilder *builder = nullptr;
  Frame *frame = nullptr;
  unsigned depth = 0;
  unsigned regionDepth = 0;
  unsigned errorCount = 0;
  unsigned importDepth = 0;
  uint64_t spentByModules = 0;
  bool probing = false;
  bool defersImports = false;
  /// No further file is loaded.
  bool isPeeking = false;
};

} // namespace tritonc::frontend

#endif
