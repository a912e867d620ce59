// Comprehensions and functions that yield. Both run only as far as their next element.

#include "Evaluator.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

static bool yields(const ast::Expr *expr) {
  return expr && expr->kind != ExprKind::Lambda &&
         (expr->kind == ExprKind::Yield ||
          llvm::any_of(expr->operands, [](auto *operand) { return yields(operand); }));
}

static bool yields(const ast::Stmt *stmt) {
  auto holds = [](auto nodes) {
    return llvm::any_of(nodes, [](auto *node) { return yields(node); });
  };
  return !isDefinition(*stmt) && (holds(stmt->operands) || llvm::any_of(getBlocks(*stmt), holds));
}

/// Whether it is `yield from`.
static bool delegates(const ast::Expr &yield) {
  return !yield.operands.empty() && yield.range.getText()
                                        .take_front(yield[0].range.begin - yield.range.begin)
                                        .contains("from");
}

bool Evaluator::isGenerator(const Function &function) {
  auto [entry, isNew] = generators.try_emplace(function.body.data());
  if (isNew)
    entry->second = llvm::any_of(function.body, [](auto *stmt) { return yields(stmt); });
  return entry->second;
}

/// Code that has been suspended. It goes on in the frame of whoever asks for an element.
class Evaluator::Generator {
public:
  Generator(Evaluator &evaluator, std::shared_ptr<Scope> scope)
      : evaluator(evaluator), scope(std::move(scope)), isJit(evaluator.frame->isJit) {}

  std::optional<Value> operator()() {
    Frame &frame = *evaluator.frame;
    DepthGuard guard(evaluator);
    if (isRunning)
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    llvm::SaveAndRestore running(isRunning, true);
    llvm::SaveAndRestore inScope(frame.scope, scope);
    llvm::SaveAndRestore underRules(frame.isJit, isJit);
    llvm::SaveAndRestore result(frame.result);
    llvm::SaveAndRestore position(frame.position);
    try {
      return comprehension ? runClauses() : runStatements();
    } catch (Error &error) {
      levels.clear();
      evaluator.locate(error);
      throw;
    }
  }

  /// A block or a loop that has begun.
  struct Level {
    ast::Block rest = {};
    /// The `for`, `while` or `yield from` that goes on once `rest` is done.
    const ast::Stmt *loop = nullptr;
    Value iterator = {};
  };

  std::vector<Level> levels;
  const ast::Expr *comprehension = nullptr;

private:
  Value startLoop(const ast::Expr &iterable) {
    Value iterator = makeIterator(evaluator.evaluate(iterable));
    if (!comprehension || comprehension->kind != ExprKind::SetComp)
      requireOrder(iterator);
    return iterator;
  }

  std::optional<Value> runClauses() {
    auto holds = [&](const ast::Expr *condition) { return isTrue(evaluator.evaluate(*condition)); };
    while (!levels.empty()) {
      const ast::Expr &clause = (*comprehension)[levels.size()];
      std::optional<Value> item = advance(levels.back().iterator);
      if (!item) {
        levels.pop_back();
        continue;
      }
      spendOperations(1);
      evaluator.assign(clause[0], *item, /*keepsConstants=*/true);
      if (!llvm::all_of(clause.operands.drop_front(2), holds))
        continue;
      if (levels.size() + 1 == comprehension->operands.size())
        return evaluator.evaluate((*comprehension)[0]);
      levels.push_back({.iterator = startLoop((*comprehension)[levels.size() + 1][1])});
    }
    return std::nullopt;
  }

  std::optional<Value> runStatements() {
    while (!levels.empty()) {
      spendOperations(1);
      std::optional<Value> item =
          levels.back().rest.empty() ? continueLoop() : step(*levels.back().rest.consume_front());
      if (item)
        return item;
    }
    return std::nullopt;
  }

  std::optional<Value> continueLoop() {
    Level &level = levels.back();
    const ast::Stmt *loop = level.loop;
    std::optional<Value> item;
    if (loop && loop->kind != StmtKind::While)
      item = advance(level.iterator);
    else if (loop && isTrue(evaluator.evaluate((*loop)[0])))
      item.emplace();
    if (!item) {
      levels.pop_back();
      if (loop)
        levels.push_back({loop->orElse});
      return std::nullopt;
    }
    if (loop->kind == StmtKind::Expr)
      return item;
    if (loop->kind == StmtKind::For)
      evaluator.assign((*loop)[0], *item, /*keepsConstants=*/true);
    level.rest = loop->body;
    return std::nullopt;
  }

  /// A `with` that only selects a device or a mode, and so has nothing to undo at its end.
  bool isDeviceGuard(const ast::Stmt &stmt) {
    return evaluator.isForHost() && stmt.operands.size() == 2 && !stmt.operands[1] &&
           areIdentical(getClass(evaluator.evaluate(stmt[0])),
                        *evaluator.getLibraryModule("_platform").find("Nothing"));
  }

  std::optional<Value> step(const ast::Stmt &stmt) {
    evaluator.frame->position = stmt.range;
    if (!yields(&stmt)) {
      leave(evaluator.execute(stmt));
    } else if (stmt.kind == StmtKind::If) {
      levels.push_back({isTrue(evaluator.evaluate(stmt[0])) ? stmt.body : stmt.orElse});
    } else if (stmt.kind == StmtKind::While) {
      levels.push_back({.loop = &stmt});
    } else if (stmt.kind == StmtKind::For) {
      levels.push_back({.loop = &stmt, .iterator = startLoop(stmt[1])});
    } else if (stmt.kind == StmtKind::With && isDeviceGuard(stmt)) {
      levels.push_back({stmt.body});
    } else if (stmt.kind != StmtKind::Expr || stmt[0].kind != ExprKind::Yield) {
      throwError(Error::Kind::NeedsHost, "this statement cannot be run at compile time");
    } else if (delegates(stmt[0])) {
      levels.push_back({.loop = &stmt, .iterator = startLoop(stmt[0][0])});
    } else {
      return stmt[0].operands.empty() ? Value() : evaluator.evaluate(stmt[0][0]);
    }
    return std::nullopt;
  }

  void leave(Flow flow) {
    if (flow == Flow::Next)
      return;
    if (flow != Flow::Break && flow != Flow::Continue)
      return levels.clear();
    while (!levels.empty() && !levels.back().loop)
      levels.pop_back();
    if (!levels.empty() && flow == Flow::Break)
      levels.pop_back();
    else if (!levels.empty())
      levels.back().rest = {};
  }

  Evaluator &evaluator;
  std::shared_ptr<Scope> scope;
  bool isJit;
  bool isRunning = false;
};

Value Evaluator::makeGenerator(const ast::Expr &expr) {
  Value iterator = makeIterator(evaluate(expr[1][1]));
  Namespace *space = frame->scope->space;
  bool isInClass = space && space->getSource().kind == Namespace::Kind::Class;
  auto scope = std::make_shared<Scope>(
      Scope{.parent = isInClass ? space->getSource().outer : frame->scope, .isNested = !isInClass});
  Generator generator(*this, scope);
  generator.comprehension = &expr;
  generator.levels.push_back({.iterator = iterator});
  Values sources;
  if (expr.kind == ExprKind::Generator) {
    capturedScopes.push_back(frame->scope);
    sources = {iterator, Value::of(Function{.name = {},
                                            .range = expr.range,
                                            .parameters = {},
                                            .expression = &expr,
                                            .closure = scope,
                                            .definition = scope})};
  }
  return Value::of(Iterator{std::move(generator), std::move(sources), isUnordered(iterator)});
}

Value Evaluator::makeGenerator(const Function &function) {
  capturedScopes.push_back(frame->scope);
  Generator generator(*this, frame->scope);
  generator.levels.push_back({ast::expand(function.body)});
  auto arguments = llvm::make_second_range(frame->scope->variables);
  return Value::of(
      Iterator{std::move(generator),
               {Value::of(function), makeTuple({arguments.begin(), arguments.end()})}});
}

} // namespace tritonc::frontend
