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

/// The names of a module, of a class, or of a host function that has a kernel in it.
///
/// Kernels live among host code that cannot be run, so nothing is run up front. A lookup searches
/// backwards for the statement that binds the name, and evaluates only that one and the conditions
/// around it. Where that fails, the name's value is the Error.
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

  Namespace(Evaluator &evaluator, Source source);

  const Source &getSource() const { return source; }
  StringRef getName() const { return source.name; }
  /// The name's value before the statement at an offset, or at the end.
  std::optional<Value> find(StringRef name, uint32_t before = UINT32_MAX);
  /// Gives a name its value, whatever the statements say.
  void define(StringRef name, Value value) { defined[name] = std::move(value); }
  std::vector<StringRef> getNames();
  /// A scope that sees these names.
  std::shared_ptr<Scope> getScope(uint32_t before = UINT32_MAX);
  /// Runs one statement, once, and gives what it bound to `name`.
  std::optional<Value> run(const ast::Stmt &stmt, StringRef name);

private:
  /// Whether an `if` takes its first branch, or the body of a `try` ends well.
  struct Decision {
    bool isTaken = false;
    /// Why that is not known.
    std::optional<Error> doubt = {};
    /// The clause that catches what a `try` raises.
    const ast::Stmt *handler = nullptr;
  };
  struct Search;
  using Index = llvm::StringMap<std::vector<const ast::Stmt *>>;

  const Index &getIndex(ast::Block block);
  bool searchBlock(ast::Block block, Search &search);
  bool searchStatement(const ast::Stmt &stmt, Search &search);
  bool searchBranches(const ast::Stmt &stmt, Search &search);
  std::optional<Value> import(const ast::Stmt &stmt, StringRef name);
  Value getOutcome(const ast::Stmt &stmt);
  Decision decide(const ast::Stmt &stmt);
  Decision decideTry(const ast::Stmt &stmt);

  Evaluator &evaluator;
  Source source;
  llvm::StringMap<Value> defined;
  llvm::StringMap<Value> finalValues;
  /// The names that a function declares `global`.
  llvm::StringMap<SourceRange> globalDeclarations;
  std::map<const ast::Stmt *const *, Index> indexes;
  /// For each statement that ran, its Scope or an Error.
  llvm::DenseMap<const ast::Stmt *, Value> outcomes;
  std::map<const ast::Stmt *, Decision> decisions;
  /// What is being evaluated. A lookup passes over these, as imports may be circular.
  std::set<std::pair<const ast::Stmt *, StringRef>> active;
};

} // namespace tritonc::frontend

#endif
