#ifndef TRITONC_FRONTEND_NAMESPACE_H
#define TRITONC_FRONTEND_NAMESPACE_H

#include "Value.h"

#include <set>

namespace tritonc::frontend {

class Evaluator;

/// Calls `visit` with each name that a statement may bind, in its nested blocks too.
void forEachBoundName(const ast::Stmt &stmt, llvm::function_ref<void(StringRef)> visit);
/// The name that one item of an import binds.
StringRef getBoundName(const ast::Stmt &import, const ast::ImportName &item);
/// The blocks that are part of a compound statement, in source order.
SmallVector<ast::Block> getBlocks(const ast::Stmt &stmt);

bool isDefinition(const ast::Stmt &stmt);
/// The expressions that a statement assigns to or deletes. Some may be null.
SmallVector<const ast::Expr *> getTargets(const ast::Stmt &stmt);

/// What a name is bound to until it is needed, after `Evaluator::deferImports`.
struct DeferredImport {
  const ast::Stmt *stmt;
  const ast::ImportName *item;
};

/// The names of a module, of a class, or of a host function that has a kernel in it.
///
/// A user's statements run in order (ModuleCode.cpp), and a name whose value only the host knows is
/// bound to an Error. The prelude changes nothing once it is defined, so there a lookup evaluates
/// only the statement that binds the name.
class Namespace {
public:
  enum class Kind : uint8_t {
    Module,
    /// Stands in for a host module. A name that it lacks may well exist in the real one.
    PartialModule,
    Class,
    Function,
  };

  struct Source {
    Kind kind = Kind::Module;
    std::string name;
    ast::Block body = {};
    /// The scope around a class or a function.
    std::shared_ptr<Scope> outer = {};
    ArrayRef<ast::Parameter> parameters = {};
    /// Where a package's submodules are.
    std::string directory = {};
    /// The first syntax error of an imported file.
    std::optional<Diagnostic> syntaxError = {};
    bool isUserCode = false;
  };

  struct Binding {
    std::optional<Value> value = {};
    /// Why the name may as well be unbound.
    std::shared_ptr<Error> doubt = {};
  };

  Namespace(Evaluator &evaluator, Source source);

  const Source &getSource() const { return source; }
  StringRef getName() const { return source.name; }
  std::optional<Value> find(StringRef name);
  /// Gives a name its first value.
  void define(StringRef name, Value value) { getEntry(name).second = {std::move(value)}; }
  /// What the name is bound to now, whatever `-D` says.
  Binding getBinding(StringRef name) const { return bindings.lookup(name); }
  void bind(StringRef name, Binding binding);
  /// Set once unknown code may have bound further names.
  std::optional<Value> getWildcard() const { return getBinding("*").value; }
  /// Sorted.
  std::vector<StringRef> getNames();
  /// The names that are bound now, in the order in which they first were.
  std::vector<StringRef> getBoundNames() const;
  /// A scope that sees these names.
  std::shared_ptr<Scope> getScope();

  /// Runs a user's statements, once.
  void execute();
  /// What a `def` or `class` in the body makes, without the decorators of a plain function. It need
  /// not be in a branch that is taken.
  std::optional<Value> run(const ast::Stmt &stmt, StringRef name);
  /// Notes that a function has come to its `global` statement.
  void noteGlobal(const ast::Expr &name);

  uint64_t birth = 0;
  /// What a definition made when it last ran.
  llvm::DenseMap<const ast::Stmt *, Value> definitions;
  /// Why importing the module may raise an exception.
  std::optional<Error> failure;

private:
  llvm::StringMapEntry<Binding> &getEntry(StringRef name);
  std::optional<Value> findInPrelude(StringRef name);
  std::optional<Value> evaluateInPrelude(const ast::Stmt &stmt, StringRef name);
  const llvm::StringMap<std::vector<const ast::Stmt *>> &getBinders();

  Evaluator &evaluator;
  Source source;
  llvm::StringMap<Binding> bindings;
  std::vector<StringRef> order;
  bool hasStarted = false;
  /// The `global` statements that no code has reached. They are there for the host to run.
  llvm::StringMap<std::vector<const ast::Expr *>> idleGlobals;
  /// The branches that did not run, each on its own, by their first statement.
  llvm::DenseMap<const ast::Stmt *, Namespace *> deadBranches;

  // Only for the prelude.
  llvm::StringMap<std::vector<const ast::Stmt *>> binders;
  /// For each statement that ran, its Scope or an Error.
  llvm::DenseMap<const ast::Stmt *, Value> outcomes;
  /// What is being evaluated. A lookup passes over these, as imports may be circular.
  std::set<std::pair<const ast::Stmt *, StringRef>> active;
};

} // namespace tritonc::frontend

#endif
