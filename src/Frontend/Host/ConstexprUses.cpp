// Whether a `tl.constexpr` size can be left to run time, so that it needs no list of values.
//
// The largest expression around a use that has only constants in it is an *island*. Triton computes
// an island as Python does, and converts it where it meets a run-time value:
//
//   offset = row * (H * K)      `H * K` meets `row`, so 32 bits give the same if it fits
//   tl.arange(0, K)             `K` must be a constant
//   if K > 64: ...              so must `K > 64`, as the branches may not both compile
//   x * (1.0 / K)               and `1.0 / K`, which the kernel would round differently

#include "HostPath.h"

namespace tritonc::frontend {
namespace {

using ast::Operator;
using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

bool mentions(const ast::Expr *expr, StringRef name) {
  return expr && ((expr->kind == ExprKind::Name && expr->text == name) ||
                  llvm::any_of(expr->operands, [&](auto *part) { return mentions(part, name); }));
}

/// Whether a function of the language converts this argument to a run-time value at once.
bool converts(StringRef callee, const ast::Expr &argument, size_t position) {
  StringRef keyword = argument.kind == ExprKind::Keyword ? argument.text : "";
  if (callee == "make_block_ptr" || callee == "make_tensor_descriptor")
    return keyword.empty() ? position <= (callee == "make_block_ptr" ? 3U : 2U)
                           : llvm::is_contained({"shape", "strides", "offsets"}, keyword);
  return (keyword.empty() || llvm::is_contained({"mask", "other"}, keyword)) &&
         llvm::is_contained({"range", "cdiv", "min", "max", "minimum", "maximum", "where", "load",
                             "store", "advance", "cast"},
                            callee);
}

class UseFinder {
public:
  UseFinder(HostPath &path, const Function &function, llvm::StringMap<Value> constants,
            std::vector<StringRef> targets, std::vector<HostExpr> &islands, unsigned depth)
      : path(path), targets(std::move(targets)), islands(islands), depth(depth),
        scope(std::make_shared<Scope>(Scope{.parent = function.closure})) {
    for (const ast::Parameter &parameter : function.parameters) {
      if (constants.contains(parameter.name))
        scope->variables[parameter.name] = constants[parameter.name];
      else
        runtime.insert(parameter.name);
    }
  }

  bool visit(ast::Block block) {
    return llvm::all_of(block, [&](const ast::Stmt *stmt) { return visit(*stmt); });
  }

private:
  bool hasTarget(const ast::Expr *expr) const {
    return llvm::any_of(targets, [&](StringRef name) { return mentions(expr, name); });
  }

  bool isConstant(const ast::Expr *expr) const {
    if (!expr)
      return true;
    if (expr->kind == ExprKind::Name)
      return !runtime.contains(expr->text);
    if (expr->kind == ExprKind::Attribute &&
        llvm::is_contained({"shape", "dtype", "numel"}, expr->text))
      return true;
    if (expr->kind == ExprKind::Call &&
        !llvm::is_contained({"cdiv", "min", "max"}, getFinalName(*expr)))
      return false;
    return llvm::all_of(expr->operands, [&](auto *part) { return isConstant(part); });
  }

  Value evaluate(const ast::Expr &expr) {
    return path.evaluator.attempt(scope, expr.range, [&] { return path.evaluator.evaluate(expr); });
  }

  /// Whether 32-bit arithmetic gives what Python's does, provided that the parts fit.
  bool isExact(const ast::Expr &expr) {
    if (!hasTarget(&expr))
      return true;
    bool isCall = expr.kind == ExprKind::Call;
    bool divides = isCall ? getFinalName(expr) == "cdiv"
                          : expr.op == Operator::FloorDiv || expr.op == Operator::Mod;
    bool isArithmetic =
        expr.kind == ExprKind::Name || isCall || divides ||
        llvm::is_contained({Operator::Add, Operator::Sub, Operator::Mul, Operator::Minus},
                           expr.op) ||
        (expr.kind == ExprKind::Compare && expr.comparisons.size() == 1 &&
         expr.comparisons[0] <= Operator::Ge);
    ast::Exprs parts = expr.operands.drop_front(isCall);
    if (!isArithmetic || !llvm::all_of(parts, [&](auto *part) { return isExact(*part); }))
      return false;
    // A kernel's truth values have one bit, so their sum wraps.
    for (const ast::Expr *part : parts) {
      Value operand = hasTarget(part) ? evaluate(*part) : Value();
      if (auto *open = operand.as<LaunchValue>();
          operand.is<bool>() || (open && open->kind == LaunchValue::Kind::Bool))
        return false;
    }
    // A kernel's division truncates.
    for (const ast::Expr *part : divides ? parts : ast::Exprs())
      if (std::optional<HostExpr> value = asHostInteger(evaluate(*part));
          !value || !path.isKnown(lessEqual(0, *value)))
        return false;
    std::optional<HostExpr> value = asHostInteger(evaluate(expr));
    if (value)
      islands.push_back(*value);
    return value.has_value();
  }

  /// A helper's parameter is a constant wherever its argument is one.
  bool visitHelper(const Function &helper, const ast::Expr &call) {
    constexpr unsigned maxDepth = 8;
    llvm::StringMap<Value> constants;
    std::vector<StringRef> passed;
    for (auto [position, given] : llvm::enumerate(call.operands.drop_front())) {
      bool isNamed = given->kind == ExprKind::Keyword;
      const ast::Expr &argument = isNamed ? (*given)[0] : *given;
      if (given->kind == ExprKind::Starred || position >= helper.parameters.size())
        return false;
      StringRef name = isNamed ? given->text : helper.parameters[position].name;
      if (!isConstant(&argument) || argument.kind == ExprKind::Tuple ? !visit(&argument, false)
                                                                     : !isExact(argument))
        return false;
      if (isConstant(&argument))
        constants[name] = evaluate(argument);
      if (isConstant(&argument) && hasTarget(&argument))
        passed.push_back(name);
    }
    return passed.empty() ||
           (depth < maxDepth && UseFinder(path, helper, constants, passed, islands, depth + 1)
                                    .visit(ast::expand(helper.body)));
  }

  bool visitCall(const ast::Expr &call) {
    bool isMethod = call[0].kind == ExprKind::Attribute && !isConstant(&call[0][0]);
    Value callee = isMethod || hasTarget(&call[0]) ? Value() : evaluate(call[0]);
    if (auto *helper = callee.as<Function>(); helper && !isPrelude(helper->range.file))
      return helper->kind == Function::Kind::Jit && visitHelper(*helper, call);
    if (call[0].kind == ExprKind::Attribute && !visit(&call[0][0], call[0].text == "to"))
      return false;
    for (auto [position, argument] : llvm::enumerate(call.operands.drop_front()))
      if (!visit(argument->kind == ExprKind::Keyword ? &(*argument)[0] : argument,
                 converts(getFinalName(call), *argument, position)))
        return false;
    return true;
  }

  /// `isConverted` says whether the expression's value becomes a run-time one.
  bool visit(const ast::Expr *expr, bool isConverted) {
    if (!hasTarget(expr))
      return true;
    bool isSequence = expr->kind == ExprKind::Tuple || expr->kind == ExprKind::List;
    if (expr->kind == ExprKind::IfElse)
      return visit(&(*expr)[0], false) && visit(&(*expr)[1], isConverted) &&
             visit(&(*expr)[2], isConverted);
    if (!isSequence && isConstant(expr))
      return isConverted && isExact(*expr);
    if (expr->kind == ExprKind::Call)
      return visitCall(*expr);
    bool converts = isSequence ? isConverted
                               : expr->kind == ExprKind::Compare ||
                                     (expr->kind == ExprKind::Binary && expr->op != Operator::Pow);
    return llvm::all_of(expr->operands, [&](auto *part) { return visit(part, converts); });
  }

  bool visit(const ast::Stmt &stmt) {
    bool isDeclared =
        stmt.kind == StmtKind::AnnAssign && stmt[1].range.getText().contains("constexpr");
    bool isUnrolled = stmt.kind == StmtKind::For && getFinalName(stmt[1]) == "static_range";
    bool isAssignment =
        llvm::is_contained({StmtKind::Assign, StmtKind::AugAssign, StmtKind::AnnAssign}, stmt.kind);
    if (!llvm::all_of(stmt.operands,
                      [&](auto *part) { return visit(part, isAssignment && !isDeclared); }))
      return false;
    if (isDeclared && stmt.operands.back() && isConstant(stmt.operands.back()))
      scope->variables[stmt[0].text] = evaluate(*stmt.operands.back());
    for (const ast::Expr *target :
         isDeclared || isUnrolled ? SmallVector<const ast::Expr *>() : getTargets(stmt))
      addRuntime(target);
    return llvm::all_of(getBlocks(stmt), [&](ast::Block block) { return visit(block); });
  }

  void addRuntime(const ast::Expr *target) {
    if (target && target->kind == ExprKind::Name)
      runtime.insert(target->text);
    for (const ast::Expr *part : target ? target->operands : ast::Exprs())
      addRuntime(part);
  }

  HostPath &path;
  std::vector<StringRef> targets;
  std::vector<HostExpr> &islands;
  unsigned depth;
  /// The constants.
  std::shared_ptr<Scope> scope;
  llvm::StringSet<> runtime;
};

} // namespace

bool mentions(ast::Block block, StringRef name) {
  return llvm::any_of(block, [&](const ast::Stmt *stmt) {
    return llvm::any_of(stmt->operands, [&](auto *part) { return mentions(part, name); }) ||
           llvm::any_of(getBlocks(*stmt),
                        [&](ast::Block nested) { return mentions(nested, name); });
  });
}

std::optional<std::vector<HostExpr>> findRuntimeUses(HostPath &path, const Function &kernel,
                                                     const llvm::StringMap<Value> &constants,
                                                     StringRef name) {
  std::vector<HostExpr> islands;
  if (!UseFinder(path, kernel, constants, {name}, islands, 0).visit(ast::expand(kernel.body)))
    return std::nullopt;
  return islands;
}

} // namespace tritonc::frontend
