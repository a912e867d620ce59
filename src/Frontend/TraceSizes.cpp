// Grids and the other sizes of a config file, which are Python with C's division.

#include "Builtins/Builtin.h"
#include "Tracing.h"

#include <deque>

namespace tritonc {

using namespace frontend;
using ast::Operator;
using ExprKind = ast::Expr::Kind;

namespace {

/// Rewrites a size's own `/` and `%` as calls, so that the functions that it calls keep Python's.
class DivisionRewriter {
public:
  explicit DivisionRewriter(ArrayRef<StubParameter> stub) : stub(stub) {}

  const ast::Expr *rewrite(const ast::Expr *expr) {
    if (!expr || expr->operands.empty() || takesFloats(*expr))
      return expr;
    std::vector<const ast::Expr *> &operands = lists.emplace_back();
    ast::Expr &copy = nodes.emplace_back(*expr);
    if (expr->kind == ExprKind::Binary &&
        (expr->op == Operator::Div || (expr->op == Operator::Mod && isLeftToLaunch(expr)))) {
      ast::Expr &callee = nodes.emplace_back();
      callee.kind = ExprKind::Name;
      callee.range = expr->range;
      callee.text = getSpelling(expr->op);
      operands.push_back(&callee);
      copy.kind = ExprKind::Call;
    }
    for (const ast::Expr *operand : expr->operands)
      operands.push_back(rewrite(operand));
    copy.operands = operands;
    return &copy;
  }

  static std::shared_ptr<Scope> makeScope(Evaluator &evaluator) {
    auto scope = std::make_shared<Scope>(Scope{.parent = getExpressionScope(evaluator)});
    for (StringRef name : {"/", "%"})
      scope->variables[name] =
          Value::of(Builtin{name, "a, b", [](Call &call) {
                              return divideAsInC(call.name == "/" ? Operator::Div : Operator::Mod,
                                                 call["a"], call["b"]);
                            }});
    return scope;
  }

private:
  /// `math.ceil(n / 64)` is Python, whatever is around it.
  static bool takesFloats(const ast::Expr &expr) {
    return expr.kind == ExprKind::Call &&
           (llvm::is_contained({"ceil", "floor", "trunc", "round", "int", "float"},
                               getFinalName(expr)) ||
            expr[0].range.getText().starts_with("math."));
  }

  bool isLeftToLaunch(const ast::Expr *expr) const {
    auto isNamed = [&](const StubParameter &p) { return p.listed.empty() && p.name == expr->text; };
    return expr &&
           (expr->op == Operator::Div ||
            (expr->kind == ExprKind::Name && llvm::any_of(stub, isNamed)) ||
            llvm::any_of(expr->operands, [&](auto *operand) { return isLeftToLaunch(operand); }));
  }

  ArrayRef<StubParameter> stub;
  std::deque<ast::Expr> nodes;
  std::deque<std::vector<const ast::Expr *>> lists;
};

/// Gathers the conditions for an exception. To branch on each would multiply the paths.
class SizeTracing : public Tracing {
public:
  SizeTracing(Evaluator &evaluator, const LaunchScope &scope) : Tracing(evaluator, scope) {
    isTotal = true;
  }

  void raiseIf(const HostExpr &condition, StringRef exception, const char *message) override {
    Tracing::raiseIf(condition, exception, message);
    // A size that saturates is still too large.
    if (exception != "OverflowError" && paths.getFacts().findTruth(condition) != false)
      isDefined = both(isDefined, logicalNot(condition));
  }

  HostExpr isDefined = 1;
};

LaunchSize traceSize(Evaluator &evaluator, const ast::Expr &written, const LaunchScope &scope) {
  DivisionRewriter rewriter(scope.stub);
  const ast::Expr &expr = *rewriter.rewrite(&written);
  SizeTracing tracing(evaluator, scope);
  std::vector<HostExpr> values, areDefined;
  tracing.explore(expr.range, [&](size_t path) {
    values.resize(path + 1);
    areDefined.resize(path + 1, 0);
    tracing.isDefined = 1;
    Value arguments =
        tracing.makeArguments([&](StringRef name) { return expr.range.getText().contains(name); });
    Value value = tracing.evaluate(expr, arguments, DivisionRewriter::makeScope(evaluator));
    std::optional<HostExpr> integer = asHostInteger(value);
    if (!integer)
      fail("expected an integer, but this is {}", describe(value));
    values[path] = *integer;
    areDefined[path] = tracing.isDefined;
  });
  return {tracing.paths.merge(values), tracing.paths.merge(areDefined)};
}

} // namespace

std::optional<std::vector<LaunchSize>> LaunchTracer::traceSizes(SourceRange text,
                                                                const LaunchScope &scope) {
  std::optional<std::vector<LaunchSize>> result;
  impl.run(target, diagnostics, text, [&](Evaluator &evaluator) {
    const ast::Expr *expr = impl.library.parseExpression(text, diagnostics);
    if (!expr)
      return;
    bool isSequence = expr->kind == ExprKind::Tuple || expr->kind == ExprKind::List;
    std::vector<LaunchSize> sizes;
    for (const ast::Expr *element : isSequence ? expr->operands : ast::Exprs(expr))
      sizes.push_back(traceSize(evaluator, *element, scope));
    result = std::move(sizes);
  });
  return result;
}

} // namespace tritonc
