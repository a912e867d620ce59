#include "tritonc/Config/HostExprParser.h"

#include "tritonc/Syntax/Parser.h"

namespace tritonc {
namespace {

using Kind = HostExpr::Kind;
using ExprKind = ast::Expr::Kind;
using ast::Operator;

HostExpr negate(const HostExpr &condition) { return HostExpr::make(Kind::Not, {condition}); }

/// After an error, translation goes on with 0, and the caller sees the error count.
class Translator {
public:
  Translator(const HostScope &scope, DiagnosticEngine &diagnostics)
      : scope(scope), diagnostics(diagnostics) {}

  HostExpr translate(const ast::Expr &expr) {
    if (!mentionsArgument(expr) && !hasDivision(expr))
      return evaluate(expr);
    if (findArgument(expr))
      return translateArgument(expr);
    switch (expr.kind) {
    case ExprKind::Unary:
      return translateUnary(expr);
    case ExprKind::Binary:
      return translateBinary(expr);
    case ExprKind::Compare:
      return translateComparison(expr);
    case ExprKind::Boolean:
      return fold(expr.op == Operator::And ? Kind::And : Kind::Or, expr.operands);
    case ExprKind::IfElse:
      return HostExpr::make(Kind::Select,
                            {translate(expr[0]), translate(expr[1]), translate(expr[2])});
    case ExprKind::Call:
      return translateCall(expr);
    default:
      return fail(expr, "this kind of expression cannot be computed at a launch");
    }
  }

private:
  HostExpr fail(const ast::Expr &expr, const llvm::Twine &message) {
    diagnostics.error(expr.range, message);
    return 0;
  }

  const StubParameter *findArgument(const ast::Expr &expr) const {
    llvm::StringRef name;
    if (expr.kind == ExprKind::Name && scope.dictionary.empty())
      name = expr.text;
    else if (expr.kind == ExprKind::Subscript && expr[0].kind == ExprKind::Name &&
             expr[0].text == scope.dictionary && expr[1].kind == ExprKind::String)
      name = expr[1].text;
    for (const StubParameter &parameter : scope.parameters)
      if (parameter.listed.empty() && parameter.name == name)
        return &parameter;
    return nullptr;
  }

  bool mentionsArgument(const ast::Expr &expr) const {
    return findArgument(expr) || llvm::any_of(expr.operands, [&](const ast::Expr *operand) {
             return operand && mentionsArgument(*operand);
           });
  }

  /// Python's own `/` would give a float.
  static bool hasDivision(const ast::Expr &expr) {
    return expr.op == Operator::Div || llvm::any_of(expr.operands, [](const ast::Expr *operand) {
             return operand && hasDivision(*operand);
           });
  }

  HostExpr evaluate(const ast::Expr &expr) {
    DiagnosticEngine attempt;
    std::optional<Constant> value = scope.program.evaluate(expr.range, scope.constants, attempt);
    if (!value && expr.kind == ExprKind::Name) {
      std::vector<llvm::StringRef> names;
      for (const StubParameter &parameter : scope.parameters)
        names.emplace_back(parameter.name);
      llvm::append_range(names, llvm::make_first_range(scope.constants));
      if (std::string advice = didYouMean(expr.text, names); !advice.empty())
        return fail(expr, "the kernel has no parameter `" + expr.text + "`" + advice);
    }
    diagnostics.append(attempt);
    if (!value)
      return 0;
    if (const auto *integer = value->getIf<int64_t>())
      return *integer;
    if (const auto *boolean = value->getIf<bool>())
      return *boolean;
    return fail(expr, "expected an integer, but this is " + value->str());
  }

  HostExpr translateArgument(const ast::Expr &name) {
    const StubParameter &parameter = *findArgument(name);
    if (!parameter.type.type.isInteger())
      return fail(name, "expected an integer, but `" + parameter.name + "` has the type " +
                            parameter.type.type.str());
    return HostExpr::argument(parameter.slot);
  }

  HostExpr translateUnary(const ast::Expr &expr) {
    HostExpr operand = translate(expr[0]);
    switch (expr.op) {
    case Operator::Minus:
      return 0 - operand;
    case Operator::Invert:
      return -1 - operand;
    case Operator::Not:
      return negate(operand);
    default:
      return operand;
    }
  }

  HostExpr divide(Kind kind, const HostExpr &dividend, const ast::Expr &divisorExpr) {
    unsigned errorsBefore = diagnostics.getErrorCount();
    HostExpr divisor = translate(divisorExpr);
    if (divisor == 0 && diagnostics.getErrorCount() == errorsBefore)
      return fail(divisorExpr, "division by zero");
    return HostExpr::make(kind, {dividend, divisor});
  }

  HostExpr translateBinary(const ast::Expr &expr) {
    switch (expr.op) {
    case Operator::Add:
      return fold(Kind::Add, expr.operands);
    case Operator::Sub:
      return fold(Kind::Sub, expr.operands);
    case Operator::Mul:
      return fold(Kind::Mul, expr.operands);
    case Operator::BitAnd:
      return fold(Kind::BitAnd, expr.operands);
    case Operator::Shl:
      return fold(Kind::ShiftLeft, expr.operands);
    case Operator::Div:
      return divide(Kind::Div, translate(expr[0]), expr[1]);
    case Operator::FloorDiv:
      return divide(Kind::FloorDiv, translate(expr[0]), expr[1]);
    case Operator::Mod:
      return divide(Kind::Rem, translate(expr[0]), expr[1]);
    case Operator::Shr:
      return HostExpr::make(Kind::FloorDiv, {translate(expr[0]), powerOfTwo(translate(expr[1]))});
    default:
      return fail(expr, "`" + ast::getSpelling(expr.op) + "` cannot be computed at a launch");
    }
  }

  HostExpr translateComparison(const ast::Expr &expr) {
    HostExpr all = 1;
    HostExpr left = translate(expr[0]);
    for (auto [index, op] : llvm::enumerate(expr.comparisons)) {
      HostExpr right = translate(expr[index + 1]);
      if (op == Operator::Eq || op == Operator::Ne)
        all = both(all, op == Operator::Eq ? equal(left, right) : negate(equal(left, right)));
      else if (op == Operator::Lt || op == Operator::Gt)
        all = both(all, op == Operator::Lt ? less(left, right) : less(right, left));
      else if (op == Operator::Le || op == Operator::Ge)
        all = both(all, op == Operator::Le ? lessEqual(left, right) : lessEqual(right, left));
      else
        return fail(expr, "`" + ast::getSpelling(op) + "` cannot be computed at a launch");
      left = right;
    }
    return all;
  }

  /// `cdiv`, `triton.cdiv` and `tl.cdiv` are the same function, and so on.
  HostExpr translateCall(const ast::Expr &call) {
    llvm::StringRef name = call[0].text;
    ast::Exprs arguments = call.operands.drop_front();
    if (name == "cdiv" && arguments.size() == 2)
      return divide(Kind::CeilDiv, translate(*arguments[0]), *arguments[1]);
    if ((name == "min" || name == "max") && arguments.size() >= 2)
      return fold(name == "min" ? Kind::Min : Kind::Max, arguments);
    if (name == "next_power_of_2" && arguments.size() == 1)
      return powerOfTwo(
          HostExpr::make(Kind::BitLength, {maximum(translate(*arguments[0]) - 1, 0)}));
    return fail(call, "a launch can call only cdiv(a, b), min(a, b, ...), max(a, b, ...) and "
                      "next_power_of_2(a)");
  }

  static HostExpr powerOfTwo(const HostExpr &exponent) {
    return HostExpr::make(Kind::ShiftLeft, {1, exponent});
  }

  HostExpr fold(Kind kind, ast::Exprs operands) {
    if (operands.size() == 1)
      return translate(*operands[0]);
    // Halving keeps the tree shallow however many operands there are.
    size_t half = operands.size() / 2;
    return HostExpr::make(
        kind, {fold(kind, operands.take_front(half)), fold(kind, operands.drop_front(half))});
  }

  const HostScope &scope;
  DiagnosticEngine &diagnostics;
};

} // namespace

std::optional<std::vector<HostExpr>> parseHostExprs(SourceRange text, const HostScope &scope,
                                                    DiagnosticEngine &diagnostics) {
  unsigned errorsBefore = diagnostics.getErrorCount();
  ast::Arena arena;
  const ast::Expr *expr = parseExpression(text, arena, diagnostics);
  if (!expr)
    return std::nullopt;
  bool isSequence = expr->kind == ExprKind::Tuple || expr->kind == ExprKind::List;
  std::vector<HostExpr> results;
  for (const ast::Expr *element : isSequence ? expr->operands : ast::Exprs(expr))
    results.push_back(Translator(scope, diagnostics).translate(*element));
  if (diagnostics.getErrorCount() != errorsBefore)
    return std::nullopt;
  return results;
}

std::optional<HostExpr> parseHostExpr(SourceRange text, const HostScope &scope,
                                      DiagnosticEngine &diagnostics) {
  std::optional<std::vector<HostExpr>> results = parseHostExprs(text, scope, diagnostics);
  if (results && results->size() == 1)
    return results->front();
  if (results)
    diagnostics.error(text, "expected one expression");
  return std::nullopt;
}

} // namespace tritonc
