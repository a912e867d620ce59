#ifndef TRITONC_FRONTEND_EFFECTS_H
#define TRITONC_FRONTEND_EFFECTS_H

// What code that cannot be run may have changed. All of that becomes unknown.
//
// Such code reaches an object only through the names that it spells, and through the functions that
// those lead to. So its text is walked, and each name is followed to its present value:
//
//   SIZES, LIMIT = [16, 32], 4
//   torch.zeros(len(SIZES), SIZES[0])   # only reads: nothing is lost
//   plugin.register(SIZES, LIMIT)       # may keep or change SIZES; LIMIT is a number
//
// Every use that is not known to be harmless gives the object away. The host may keep a function
// and call it later, so a function stays exposed: when something that it uses changes, the next
// unknown code exposes that too.

#include "Namespace.h"

#include "llvm/ADT/DenseSet.h"

namespace tritonc::frontend {

class Effects {
public:
  explicit Effects(Evaluator &evaluator) : evaluator(evaluator) {}

  /// Forgets what a statement or an expression may change, apart from the names that it binds.
  void assumeRun(const ast::Stmt &stmt, std::shared_ptr<Scope> scope, const Error &cause);
  void assumeRun(const ast::Expr &expr, std::shared_ptr<Scope> scope, const Error &cause);
  /// The same for `a if condition else b`. Gives the named objects that it may pick, which stay
  /// known.
  Values assumePicked(const ast::Expr &expr, std::shared_ptr<Scope> scope, const Error &cause);
  /// The code that is being walked imports a file that has not run. Its statements are walked too,
  /// and `outline` gets its functions and imports.
  void assumeImported(Namespace &outline, const SourceFile &file);
  /// The file at this canonical path has run, so code that imports it can reach its values.
  void noteLoaded(StringRef path);
  /// Forgets what may be changed by one who has these values.
  void giveAway(ArrayRef<Value> values, SourceRange where, const Error &cause);
  /// Forgets the values that unknown code could rebind in a module or a class.
  void forgetNames(Namespace &space, SourceRange where, const Error &cause);

  /// A name of a Namespace or a Scope was bound, or with no name, an object changed.
  void noteChange(const void *owner, StringRef name = {});
  void clear();

private:
  /// What code may do with a value.
  enum class Use : uint8_t {
    Read,
    /// It leaves the value as it is, but may do anything with its parts, or call it.
    Parts,
    Any,
  };
  /// The code that is being walked.
  struct Context {
    std::shared_ptr<Scope> scope;
    /// With what imports bind them to.
    llvm::StringMap<Values> locals = {};
    /// Null outside a function.
    const void *function = nullptr;
    StringRef self = {};
    /// All of the code, if that is statements.
    SmallVector<const ast::Stmt *, 1> body = {};
    /// The statement at hand runs it, as opposed to handing it to the host.
    bool isRun = false;
  };
  using Where = std::shared_ptr<Context>;
  /// An expression in a function that is exposed. Without a use, it is assigned to.
  struct Site {
    const ast::Expr *expr;
    std::optional<Use> use;
    Where where;
  };

  void start(SourceRange where, const Error &cause, llvm::function_ref<void()> body);
  void walk(llvm::function_ref<void()> body);
  void watch(const void *owner, StringRef name = {});

  void visit(const ast::Stmt &stmt, const Where &where);
  void visit(const ast::Expr *expr, Use use, const Where &where);
  void visitOutline(ast::Block block, Namespace &outline, const Where &where);
  Value visitImport(const ast::Stmt &stmt, const ast::ImportName &item, const Where &where);
  void visitCall(const ast::Expr &call, const Where &where);
  bool visitReflection(const ast::Expr &call, StringRef callee, const Where &where);
  void visitComprehension(const ast::Expr &expr, Use use, const Where &where);
  void visitTarget(const ast::Expr *target, const Where &where);
  void visitBody(ArrayRef<ast::Parameter> parameters, ast::Block body, const ast::Expr *result,
                 Context context);
  /// The known values that a name, an attribute or an item may have.
  Values resolve(const ast::Expr &expr, const Where &where);
  Values resolveDirectly(const ast::Expr &expr, const Where &where);
  Values resolveName(StringRef name, const Where &where);
  Values resolveAttribute(const Value &owner, StringRef name);
  Values resolveItem(const ast::Expr &expr, const Where &where);

  void expose(const Value &value, Use use);
  void exposeFunction(const Value &value);
  void exposeClass(const Value &type, Use use);
  void exposeModule(Namespace &module, Use use);
  void forget(const Value &object);
  void forgetAttribute(const Value &owner, StringRef name);
  void forgetItem(const Value &owner, const ast::Expr *key);
  void forgetName(Namespace &space, StringRef name);
  void forgetNames(Namespace &space);
  void forgetVariable(StringRef name, const Where &where);

  Evaluator &evaluator;
  /// What a forgotten thing becomes.
  std::shared_ptr<Error> doubt;
  std::vector<std::pair<Value, Use>> queue;
  llvm::DenseMap<std::pair<const void *, int>, Value> seen;
  llvm::DenseMap<const void *, Value> exposedFunctions;
  /// The methods that may assign to a member of their class.
  llvm::DenseSet<const void *> classChangers;
  std::optional<Site> site;
  llvm::DenseMap<std::pair<const void *, StringRef>, std::vector<Site>> watchers;
  std::vector<Site> stale;
  /// The code whose import is being followed.
  Where importer;
  /// Whether each has been walked as code that is run.
  llvm::DenseMap<const Namespace *, bool> outlined;
  /// The functions that code which is run calls by name.
  llvm::DenseSet<const void *> called;
  /// By path, the code that imports a file that has not run, and why that code was walked.
  llvm::StringMap<llvm::MapVector<Context *, std::pair<Where, std::shared_ptr<Error>>>> waiting;
};

/// The module that a scope is in.
Namespace *getModule(const Scope &scope);
/// Has an Error for each module that code has set or removed in `sys.modules`.
Namespace &getReplacedModules(Evaluator &evaluator);
/// Whether a value is Triton's or Python's own function, class or module.
bool isBuiltIn(const Value &value);

/// `os.environ` keeps each variable as a name, so that the others stay known when one is not.
Namespace *getVariables(const Value &value);

} // namespace tritonc::frontend

#endif
