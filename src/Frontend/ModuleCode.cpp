// Running the statements of a module or a class, in order, among host code that cannot be run.
//
// A statement that fails does not stop the rest. The names that it binds become unknown, and so
// does all that it may have changed (Effects.h). Where the host decides which branch runs, each one
// is run on trial, and a name stays known if they all agree on it.

#include "Evaluator.h"
#include "Host/HostPath.h"
#include "KernelLayers.h"
#include "Sketches.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using StmtKind = ast::Stmt::Kind;
using Binding = Namespace::Binding;

/// An exception that is kept for later can no longer be caught.
static Error keep(Error error) {
  error.exceptionName.clear();
  error.exception = nullptr;
  return error;
}

static Error toDoubt(const Error &cause) {
  return {.kind = Error::Kind::NeedsHost, .diagnostic = cause.diagnostic, .isLocated = true};
}

static bool isCode(const Value &value) {
  return value.is<Function>() || value.is<Builtin>() || value.is<Namespace *>();
}

static bool isTritons(const Value &value) {
  if (auto *module = value.as<Namespace *>())
    return isBuiltIn(value) &&
           ((*module)->getName().starts_with("triton") || (*module)->getName() == "libdevice");
  auto *builtin = value.as<Builtin>();
  return builtin ? !builtin->qualifier.empty() || builtin->name == "_jit"
                 : value.is<Function>() && isBuiltIn(value);
}

class Evaluator::ModuleRunner {
public:
  ModuleRunner(Evaluator &evaluator, Namespace &space)
      : evaluator(evaluator), space(space), scope(space.getScope()) {}

  void run(ast::Block block) {
    for (const ast::Stmt *stmt : block)
      run(*stmt);
  }

  void runImport(const ast::Stmt &stmt, const ast::ImportName &item) {
    std::optional<Error> error = tryTo(item.range, [&] { evaluator.executeImport(stmt, item); });
    if (!error)
      return;
    noteFailure(*error);
    error->isOfImport = true;
    if (item.name == "*")
      evaluator.effects.forgetNames(space, stmt.range, *error);
    else
      bind(getBoundName(stmt, item), Value::of(keep(*error)));
  }

private:
  using Branch = std::function<void()>;

  /// Gives the reason if `body` fails.
  std::optional<Error> tryTo(SourceRange range, llvm::function_ref<void()> body) {
    std::optional<StatementBudget> budget;
    // A class that a function defines is part of that function's work.
    if (space.getSource().kind != Namespace::Kind::Class)
      budget.emplace(evaluator.spentByModules);
    unsigned callDepth = budget || !evaluator.frame ? 0 : evaluator.frame->callDepth;
    Frame fresh(evaluator, scope, range);
    fresh.callDepth = callDepth;
    try {
      DepthGuard guard(evaluator);
      body();
      return std::nullopt;
    } catch (Error &error) {
      if (error.kind == Error::Kind::Fatal && !budget)
        throw;
      evaluator.locate(error);
      return std::move(error);
    }
  }

  void run(const ast::Stmt &stmt) {
    switch (stmt.kind) {
    case StmtKind::If:
      return runIf(stmt);
    case StmtKind::Try:
      return runTry(stmt);
    case StmtKind::Import:
    case StmtKind::ImportFrom:
      return runImport(stmt);
    case StmtKind::Return:
      return;
    default:
      break;
    }
    std::optional<Error> error = tryTo(stmt.range, [&] { evaluator.execute(stmt); });
    if (!error)
      return;
    if (!error->exceptionName.empty() || stmt.kind == StmtKind::Raise)
      noteFailure(*error);
    SourceRange where = error->diagnostic.range;
    if (stmt.kind == StmtKind::With && where.file == stmt.range.file &&
        where.begin >= stmt.range.begin && where.end <= stmt.range.end)
      return runInHostContext(stmt, *error);
    giveUp(stmt, *error);
  }

  /// The host's context manager runs the body, and may swallow an exception.
  void runInHostContext(const ast::Stmt &stmt, const Error &cause) {
    ast::Stmt header = stmt;
    header.body = {};
    giveUp(header, cause);
    ast::Stmt swallow;
    swallow.kind = StmtKind::Except;
    const ast::Stmt *clause = &swallow;
    ast::Stmt guarded = stmt;
    guarded.clauses = clause;
    runTry(guarded);
  }

  void noteFailure(const Error &error) {
    if (isCaught || (space.failure && space.failure->exceptionName.empty() && isUndecided))
      return;
    if (!space.failure || space.failure->exceptionName.empty())
      space.failure = isUndecided || space.failure ? toDoubt(error) : error;
  }

  void bind(StringRef name, Value value) { evaluator.bindVariable(*scope, name, std::move(value)); }

  /// `mayRaise` if the program goes on after the statement raises an exception.
  void giveUp(const ast::Stmt &stmt, const Error &cause, bool mayRaise = false) {
    Error error = keep(cause);
    error.aliases = nullptr;
    bool isSimple = stmt.kind == StmtKind::Assign && stmt.operands.size() == 2 &&
                    stmt[0].kind == ast::Expr::Kind::Name;
    Values candidates;
    if (isSimple && stmt[1].kind == ast::Expr::Kind::IfElse)
      candidates = evaluator.effects.assumePicked(stmt[1], scope, cause);
    else
      evaluator.effects.assumeRun(stmt, scope, cause);
    if (isSimple &&
        llvm::is_contained({ast::Expr::Kind::IfElse, ast::Expr::Kind::Dict}, stmt[1].kind)) {
      addSketches(stmt[1], Value::of(error), candidates);
      error.aliases = std::make_shared<Values>(std::move(candidates));
    }
    bool isAlias = stmt.kind == StmtKind::Assign && stmt.operands.back()->height <= 3 &&
                   stmt.operands.back()->kind != ast::Expr::Kind::Call;
    if (!isAlias && stmt.kind != StmtKind::Function)
      error.rivals = nullptr;
    error.isOfImport = false;
    Values earlier;
    auto forget = [&](StringRef name) {
      // A compound statement may as well leave the name alone.
      bool isCertain = !mayRaise && !isCaught && (isDefinition(stmt) || getBlocks(stmt).empty());
      if (Value value = space.getBinding(name).value.value_or(Value());
          !isCertain && !value.is<Namespace *>())
        earlier.push_back(value);
      bind(name, Value::of(error));
      if (!isCertain && space.getBinding(name).value)
        space.bind(name, {Value::of(error), std::make_shared<Error>(toDoubt(cause))});
    };
    forEachBoundName(stmt, forget);
    forEachCapture(stmt, forget);
    if (space.getSource().kind == Namespace::Kind::Class &&
        findInClass(space.getSource().outer->variables["__class__"], "_members_"))
      bind("_members_", Value::of(error));
    if (!earlier.empty())
      evaluator.effects.giveAway(earlier, stmt.range, cause);
  }

  /// The syntax tree has no patterns, so any word in one counts.
  void forEachCapture(const ast::Stmt &stmt, llvm::function_ref<void(StringRef)> visit) {
    if (stmt.kind != StmtKind::Match)
      return;
    for (const ast::Stmt *clause : stmt.clauses) {
      SmallVector<StringRef> words;
      SourceRange header{clause->range.file, clause->range.begin, clause->body[0]->range.begin};
      llvm::SplitString(header.getText(), words, " \t\r\n,:=*|()[]{}");
      for (StringRef word : llvm::drop_begin(words))
        if (llvm::isAlpha(word[0]) && !llvm::is_contained({"if", "as", "None"}, word))
          visit(word);
    }
  }

  void runImport(const ast::Stmt &stmt) {
    bool mayDefer = evaluator.defersImports && stmt.kind == StmtKind::ImportFrom && !isUndecided &&
                    space.getSource().kind == Namespace::Kind::Module &&
                    stmt.name.split('.').first != "triton";
    for (const ast::ImportName &item : stmt.imports) {
      StringRef name = getBoundName(stmt, item);
      if (mayDefer && name != "*" && !space.getBinding(name).value)
        bind(name, Value::of(DeferredImport{&stmt, &item}));
      else
        runImport(stmt, item);
    }
  }

  void runIf(const ast::Stmt &stmt) {
    bool isTaken = false;
    std::optional<Error> doubt =
        tryTo(stmt[0].range, [&] { isTaken = isTrue(evaluator.evaluateCondition(stmt[0])); });
    if (!doubt)
      return run(isTaken ? stmt.body : stmt.orElse);
    ast::Stmt test = stmt;
    test.body = test.orElse = {};
    giveUp(test, *doubt);
    std::vector<Branch> branches;
    for (ast::Block block : {stmt.body, stmt.orElse}) {
      if (raises(block))
        noteFailure(toDoubt(*doubt));
      else
        branches.emplace_back([this, block] { run(block); });
    }
    runEither(branches, stmt.range, *doubt);
  }

  /// No kernel is launched after such a branch.
  static bool raises(ast::Block block) {
    return !block.empty() && block.back()->kind == StmtKind::Raise;
  }

  void runTry(const ast::Stmt &stmt) {
    ast::Block rest = stmt.body;
    std::optional<Error> error;
    while (!rest.empty() && !stmt.clauses.empty()) {
      llvm::SaveAndRestore probing(evaluator.probing, true);
      if ((error = tryTo(rest[0]->range, [&] { evaluator.execute(*rest[0]); })))
        break;
      rest = rest.drop_front();
    }
    const ast::Stmt *handler = nullptr;
    if (error)
      tryTo(stmt.range, [&] { handler = evaluator.enterHandler(stmt, *error); });
    if (handler) {
      run(handler->body);
      if (!handler->name.empty())
        evaluator.bindVariable(*scope, handler->name, std::nullopt);
    } else if (error) {
      runUndecidedTry(stmt, rest, *error);
    } else {
      run(rest);
      run(stmt.orElse);
    }
    run(stmt.finally);
  }

  /// The first of `rest` has failed, and it is not known whether the host raises an exception.
  void runUndecidedTry(const ast::Stmt &stmt, ast::Block rest, const Error &doubt) {
    bool isImport = !rest[0]->imports.empty();
    if (!isImport)
      giveUp(*rest[0], doubt, /*mayRaise=*/true);
    std::vector<Branch> branches = {[&] {
      {
        llvm::SaveAndRestore caught(isCaught, true);
        run(rest.drop_front(isImport ? 0 : 1));
      }
      run(stmt.orElse);
    }};
    for (const ast::Stmt *clause : stmt.clauses) {
      if (raises(clause->body)) {
        noteFailure(toDoubt(doubt));
        continue;
      }
      branches.emplace_back([&, clause] {
        // Any of the later statements may be the one that raises.
        Values earlier;
        for (const ast::Stmt *step : rest)
          forEachBoundName(*step, [&](StringRef name) {
            std::optional<Value> value = space.getBinding(name).value;
            if (!value || isCode(*value))
              return;
            earlier.push_back(*value);
            bind(name, Value::of(toDoubt(doubt)));
          });
        evaluator.effects.giveAway(earlier, stmt.range, doubt);
        if (!clause->name.empty())
          bind(clause->name, Value::of(toDoubt(doubt)));
        run(clause->body);
      });
    }
    runEither(branches, stmt.range, doubt);
  }

  void runEither(ArrayRef<Branch> branches, SourceRange where, const Error &doubt) {
    llvm::SaveAndRestore undecided(isUndecided, true);
    Journal &journal = evaluator.journal;
    llvm::MapVector<Journal::Name, SmallVector<Binding, 2>> outcomes;
    for (const Branch &branch : branches) {
      Journal::Trial trial;
      {
        journal.begin();
        llvm::scope_exit finish([&] { trial = journal.end(); });
        branch();
      }
      for (auto &[name, binding] : journal.undoNames(trial))
        outcomes[name].push_back(std::move(binding));
      forgetChanges(trial, where, doubt, /*isCertain=*/branches.size() == 1);
    }
    for (auto &[name, bindings] : outcomes) {
      if (evaluator.defersImports)
        name.first->find(name.second);
      if (bindings.size() < branches.size())
        bindings.push_back(name.first->getBinding(name.second));
      name.first->bind(name.second, merge(name, bindings, doubt));
    }
  }

  void forgetChanges(const Journal::Trial &trial, SourceRange where, const Error &doubt,
                     bool isCertain) {
    Values changed;
    for (const auto &[object, restore] : llvm::make_second_range(trial.objects)) {
      if (auto *function = object.as<Function>(); function && !isCertain)
        for (const Value &key : iterate(Value::of(function->attributes)))
          if (toString(key) != layerKey)
            function->attributes.set(key, Value::of(toDoubt(doubt)));
      changed.push_back(object);
    }
    for (const auto &[variable, earlier] : trial.variables)
      if (!isCertain) {
        changed.push_back(earlier.second);
        changed.push_back(
            std::exchange(variable.first->variables[variable.second], Value::of(toDoubt(doubt))));
      }
    evaluator.journal.adopt(trial);
    if (!changed.empty() && !isCertain)
      evaluator.effects.giveAway(changed, where, doubt);
  }

  /// What a name is after one of several branches.
  Binding merge(Journal::Name name, ArrayRef<Binding> bindings, const Error &doubt) {
    Values candidates;
    bool mayBeUnbound = false;
    for (const Binding &binding : bindings) {
      mayBeUnbound |= !binding.value || binding.doubt;
      if (binding.value)
        candidates.push_back(*binding.value);
    }
    if (candidates.empty())
      return {};
    // Files guard their import of Triton, and otherwise bind its names to placeholders.
    if (llvm::any_of(candidates, isTritons))
      llvm::erase_if(candidates, [](const Value &value) {
        return value.isNone() || value.is<Error>() || value.is<Record>();
      });
    bool hidesBuiltin = mayBeUnbound && !isTritons(candidates[0]) &&
                        evaluator.getLibraryModule("builtins").find(name.second);
    if (!hidesBuiltin && llvm::all_of(candidates, [&](const Value &other) {
          return areInterchangeable(other, candidates[0]);
        })) {
      bool isInDoubt = mayBeUnbound && !isTritons(candidates[0]);
      return {candidates[0], isInDoubt ? std::make_shared<Error>(toDoubt(doubt)) : nullptr};
    }
    Error error = toDoubt(doubt);
    Values rivals;
    bool areFunctions = true;
    for (const Value &candidate : candidates) {
      auto *unknown = candidate.as<Error>();
      if (unknown && unknown->rivals)
        llvm::append_range(rivals, *unknown->rivals);
      else if (candidate.is<Function>() || candidate.is<Builtin>())
        rivals.push_back(candidate);
      else
        areFunctions &= candidate.isNone();
    }
    error.aliases = std::make_shared<Values>(candidates);
    if (areFunctions && !rivals.empty())
      error.rivals = std::make_shared<Values>(std::move(rivals));
    return {Value::of(error), mayBeUnbound ? std::make_shared<Error>(error) : nullptr};
  }

  Evaluator &evaluator;
  Namespace &space;
  std::shared_ptr<Scope> scope;
  /// In a branch that the host may not take.
  bool isUndecided = false;
  /// In the body of a `try`.
  bool isCaught = false;
};

void Evaluator::runDeferredImport(Namespace &space, const DeferredImport &import) {
  llvm::SaveAndRestore notProbing(probing, false);
  llvm::SaveAndRestore notPeeking(isPeeking, false);
  journal.runForGood([&] { ModuleRunner(*this, space).runImport(*import.stmt, *import.item); });
}

void Evaluator::runBody(Namespace &space) {
  const Namespace::Source &source = space.getSource();
  auto run = [&] { ModuleRunner(*this, space).run(source.body); };
  if (source.kind == Namespace::Kind::Class)
    return run();
  llvm::SaveAndRestore notProbing(probing, false);
  if (source.kind == Namespace::Kind::Module) {
    // A host function that imports may change what the module makes, which must then be noticed.
    if (HostPath *path = HostPath::find())
      path->exploration.isStale = true;
    llvm::SaveAndRestore nesting(importDepth, importDepth + 1);
    importDepth == 1 ? journal.runForGood(run) : run();
    // A module that has the name has a use for its `-D`.
    for (const auto &define : library.getOptions().defines)
      space.find(define.first);
    return;
  }
  // Nobody is known to call a host function, so it is run only for the sake of its own names.
  journal.begin();
  space.birth = tick();
  llvm::scope_exit finish([&] { journal.undo(journal.end()); });
  run();
}

} // namespace tritonc::frontend
