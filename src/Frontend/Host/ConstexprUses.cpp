// Whether a `tl.constexpr` size can be left to run time, so that it needs no list of values.
//
// The largest expression around a use that has only constants in it is an *island*. Triton computes
// an island as Python does, and converts it where it meets a run-time value:
//
//   offset = row * (H * K)      `H * K` meets `row`, so 32 bits give the same if it fits
//   tl.arange(0, K)             `K` must be a constant
//   if K > 64: ...              so must `K > 64`, as the branches may not both compile
//   x * (1.0 / K)               and `1.0 / K`, which the kernel would round differently
//   range(9, 0, -K)             and `-K`, as only a constant step counts down
//
// This is about values. Whether the type of an i32 matters is found later, in UnitArguments.cpp.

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
            ArrayRef<StringRef> mayBeOne, std::vector<StringRef> targets,
            std::vector<HostExpr> &islands, unsigned depth)
      : path(path), targets(std::move(targets)), islands(islands), depth(depth),
        scope(std::make_shared<Scope>(Scope{.parent = function.closure})) {
    for (const ast::Parameter &parameter : function.parameters) {
      if (constants.contains(parameter.name))
        scope->variables[parameter.name] = constants[parameter.name];
      else
        runtime.insert(parameter.name);
    }
    for (StringRef name : mayBeOne) {
      scope->variables[name] = makeInteger(1);
      ones.insert(name);
    }
  }

  bool visit(ast::Block block) {
    return llvm::all_of(block, [&](const ast::Stmt *stmt) { return visit(*stmt); });
  }

private:
  bool hasTarget(const ast::Expr *expr) const {
    return llvm::any_of(targets, [&](StringRef name) { return mentions(expr, name); });
  }

  /// `withOnes` asks about the calls in which every argument is 1 that can be.
  bool isConstant(const ast::Expr *expr, bool withOnes = false) {
    if (!expr)
      return true;
    if (expr->kind == ExprKind::Name)
      return !runtime.contains(expr->text) || (withOnes && ones.contains(expr->text));
    if (expr->kind == ExprKind::Attribute &&
        llvm::is_contained({"shape", "dtype", "numel"}, expr->text))
      return true;
    if (!llvm::all_of(expr->operands, [&](auto *part) { return isConstant(part, withOnes); }))
      return false;
    return expr->kind != ExprKind::Call ||
           llvm::is_contained({"cdiv", "min", "max"}, getFinalName(*expr)) ||
           (!hasTarget(expr) && givesConstant(*expr));
  }

  /// For a call on constants: `next_power_of_2(B)` gives one, and `tl.program_id(0)` does not.
  bool givesConstant(const ast::Expr &call) {
    Value callee = evaluate(call[0]);
    // A helper may take an open size at run time, and to call it here would make cases of that.
    if (callee.is<Function>() && callee.as<Function>()->kind == Function::Kind::Jit &&
        !isBuiltIn(callee))
      for (const auto &[name, value] : scope->variables)
        if (value.is<LaunchValue>() && mentions(&call, name))
          return false;
    Value result = evaluate(call);
    return isNumber(result) || result.is<LaunchValue>();
  }

  Value evaluate(const ast::Expr &expr) {
    return path.evaluator.attempt(scope, expr.range, [&] { return path.evaluator.evaluate(expr); });
  }

  bool isNatural(const ast::Expr &expr) {
    std::optional<HostExpr> value = asHostInteger(evaluate(expr));
    return value && path.isKnown(lessEqual(0, *value));
  }

  static bool divides(const ast::Expr &expr) {
    return expr.kind == ExprKind::Call ? getFinalName(expr) == "cdiv"
                                       : expr.op == Operator::FloorDiv || expr.op == Operator::Mod;
  }

  /// A kernel's division truncates, and its shifts lose bits.
  bool roundsAlike(const ast::Expr &expr) {
    ast::Exprs parts = expr.operands.drop_front(expr.kind == ExprKind::Call);
    return expr.op != Operator::Shl &&
           (!divides(expr) || llvm::all_of(parts, [&](auto *part) { return isNatural(*part); }));
  }

  /// Whether an operand is the same number in an i32. A kernel's truth values have one bit, so
  /// their sum wraps, and a float or a wide constant would give the island its own type.
  bool isOperand(const ast::Expr &part) {
    Value value = evaluate(part);
    auto *open = value.as<LaunchValue>();
    if (value.is<bool>() || (open && open->kind == LaunchValue::Kind::Bool))
      return !hasTarget(&part);
    std::optional<HostExpr> number = asHostInteger(value);
    return number && llvm::isInt<32>(number->asConstant().value_or(0));
  }

  /// Whether 32-bit arithmetic gives what Python's does, provided that the parts fit.
  bool isExact(const ast::Expr &expr) {
    if (!hasTarget(&expr))
      return true;
    bool isCall = expr.kind == ExprKind::Call;
    bool isArithmetic =
        isCall ? isBuiltIn(evaluate(expr[0]))
               : expr.kind == ExprKind::Name || divides(expr) ||
                     llvm::is_contained(
                         {Operator::Add, Operator::Sub, Operator::Mul, Operator::Minus}, expr.op) ||
                     (expr.kind == ExprKind::Compare && expr.comparisons.size() == 1 &&
                      expr.comparisons[0] <= Operator::Ge);
    ast::Exprs parts = expr.operands.drop_front(isCall);
    if (!isArithmetic ||
        !llvm::all_of(parts, [&](auto *part) { return isExact(*part) && isOperand(*part); }) ||
        !roundsAlike(expr))
      return false;
    std::optional<HostExpr> value = asHostInteger(evaluate(expr));
    if (!value)
      return false;
    islands.push_back(*value);
    if (isCall && divides(expr))
      islands.push_back(*asHostInteger(evaluate(*parts[0])) + *asHostInteger(evaluate(*parts[1])) -
                        1);
    return true;
  }

  /// A helper's parameter is a constant wherever its argument or its default is one.
  bool visitHelper(const Function &helper, const ast::Expr &call) {
    constexpr unsigned maxDepth = 8;
    llvm::StringMap<Value> constants;
    // A default of None is computed with only in branches that are not taken.
    for (const ast::Parameter &parameter : helper.parameters)
      if (const ast::Expr *fallback = parameter.defaultValue;
          fallback && fallback->kind != ExprKind::None)
        constants[parameter.name] = path.evaluator.attempt(
            helper.definition, fallback->range, [&] { return path.evaluator.evaluate(*fallback); });
    std::vector<StringRef> passed, mayBeOne;
    for (auto [position, given] : llvm::enumerate(call.operands.drop_front())) {
      bool isNamed = given->kind == ExprKind::Keyword;
      const ast::Expr &argument = isNamed ? (*given)[0] : *given;
      if (given->kind == ExprKind::Starred || position >= helper.parameters.size())
        return false;
      StringRef name = isNamed ? given->text : helper.parameters[position].name;
      bool isFixed = isConstant(&argument);
      if (!isFixed || argument.kind == ExprKind::Tuple ? !visit(&argument, false)
                                                       : !isExact(argument))
        return false;
      constants.erase(name);
      if (isFixed)
        constants[name] = evaluate(argument);
      if (isFixed && hasTarget(&argument))
        passed.push_back(name);
      if (argument.kind == ExprKind::Name && ones.contains(argument.text))
        mayBeOne.push_back(name);
    }
    return passed.empty() || (depth < maxDepth && UseFinder(path, helper, constants, mayBeOne,
                                                            passed, islands, depth + 1)
                                                      .visit(ast::expand(helper.body)));
  }

  /// A run-time step that is negative makes no trips.
  bool isSameStep(const ast::Expr &step) {
    if (step.kind == ExprKind::IfElse)
      return isSameStep(step[1]) && isSameStep(step[2]);
    return !hasTarget(&step) || !isConstant(&step, /*withOnes=*/true) || isNatural(step);
  }

  bool visitCall(const ast::Expr &call) {
    bool isMethod = call[0].kind == ExprKind::Attribute && !isConstant(&call[0][0]);
    Value callee = isMethod || hasTarget(&call[0]) ? Value() : evaluate(call[0]);
    if (auto *helper = callee.as<Function>(); helper && !isPrelude(helper->range.file))
      return helper->kind == Function::Kind::Jit && visitHelper(*helper, call);
    if (call[0].kind == ExprKind::Attribute && !visit(&call[0][0], call[0].text == "to"))
      return false;
    StringRef name = getFinalName(call);
    if (name == "range" && call.operands.size() > 3 && !isSameStep(call[3]))
      return false;
    for (auto [position, argument] : llvm::enumerate(call.operands.drop_front())) {
      const ast::Expr &value = argument->kind == ExprKind::Keyword ? (*argument)[0] : *argument;
      // A method may be an aggregate's own. Those of descriptors and block pointers take offsets.
      bool isOffsets = value.kind == ExprKind::Tuple || value.kind == ExprKind::List;
      bool isLanguages = isOffsets || (!isMethod && !callee.is<BoundMethod>());
      if (!visit(&value, isLanguages && converts(name, *argument, position)))
        return false;
    }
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
    if (isConstant(expr, /*withOnes=*/true) && !roundsAlike(*expr))
      return false;
    if (expr->kind == ExprKind::Call)
      return visitCall(*expr);
    bool converts = isSequence ? isConverted
                               : expr->kind == ExprKind::Compare ||
                                     (expr->kind == ExprKind::Binary && expr->op != Operator::Pow);
    return llvm::all_of(expr->operands, [&](auto *part) { return visit(part, converts); });
  }

  bool declaresConstant(const ast::Expr &annotation) {
    Value type = evaluate(annotation);
    return annotation.range.getText().contains("constexpr") ||
           (type.is<Builtin>() && type.as<Builtin>()->name == "constexpr");
  }

  bool visit(const ast::Stmt &stmt) {
    bool isDeclared = stmt.kind == StmtKind::AnnAssign && declaresConstant(stmt[1]);
    // `BLOCK //= K` is an island that no expression spells.
    if (stmt.kind == StmtKind::AugAssign &&
        llvm::any_of(stmt.operands, [&](auto *part) { return hasTarget(part); }) &&
        llvm::all_of(stmt.operands, [&](auto *part) { return isConstant(part); }))
      return false;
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
    if (target && target->kind == ExprKind::Name) {
      runtime.insert(target->text);
      ones.erase(target->text);
    }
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
  /// Those of `runtime` that are constants in some calls. The scope has them as 1.
  llvm::StringSet<> ones;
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
                                                     ArrayRef<StringRef> ones, StringRef name) {
  std::vector<HostExpr> islands;
  if (!UseFinder(path, kernel, constants, ones, {name}, islands, 0).visit(ast::expand(kernel.body)))
    return std::nullopt;
  return islands;
}

} // namespace tritonc::frontend
