#include "Annotations.h"

#include "Evaluator.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;

bool isDottedName(const ast::Expr &expr) {
  return expr.kind == ExprKind::Attribute ? isDottedName(expr[0]) : expr.kind == ExprKind::Name;
}

/// What a dotted name stands for, if it is there and no code has to run to find it.
static std::optional<Value> lookUp(Evaluator &evaluator, const Scope &scope,
                                   const ast::Expr &expr) {
  if (expr.kind == ExprKind::Name) {
    // To find a deferred import would run it.
    Namespace *module = getModule(scope);
    std::optional<Value> global = module ? module->getBinding(expr.text).value : std::nullopt;
    return global && global->is<DeferredImport>() ? Value() : evaluator.findName(expr.text);
  }
  std::optional<Value> owner = lookUp(evaluator, scope, expr[0]);
  if (!owner || owner->isNone() || owner->is<Error>())
    return owner;
  if (auto *module = owner->as<Namespace *>())
    return isBuiltIn(*owner) && !evaluator.isProbing() ? Value()
                                                       : (*module)->getBinding(expr.text).value;
  std::optional<Value> member = owner->is<Class>() ? findInClass(*owner, expr.text) : std::nullopt;
  return member && member->is<Record>() ? std::nullopt : member;
}

static bool isActive(Evaluator &evaluator, const Scope &scope, const ast::Expr &expr,
                     bool isOperand) {
  if (expr.kind == ExprKind::Call || expr.kind == ExprKind::Named)
    return true;
  if (!isDottedName(expr))
    return llvm::any_of(expr.operands, [&](const ast::Expr *operand) {
      return operand && isActive(evaluator, scope, *operand, /*isOperand=*/true);
    });
  if (expr.kind == ExprKind::Name && !isOperand && !evaluator.isProbing())
    return false;
  std::optional<Value> value = lookUp(evaluator, scope, expr);
  if (!value || !isOperand)
    return !value;
  if (auto *unknown = value->as<Error>())
    return unknown->aliases != nullptr;
  if (value->is<Class>())
    return findInClass(*value, "__class_getitem__").has_value();
  return value->is<Record>() || value->is<Sequence>() || value->is<Dict>() || value->is<Iterator>();
}

/// With `from __future__ import annotations`, they are only text.
static bool arePostponed(const Scope &scope) {
  Namespace *module = getModule(scope);
  // Only the docstring may come before such imports.
  for (const ast::Stmt *stmt : module ? module->getSource().body : ast::Block()) {
    if (stmt->kind != ast::Stmt::Kind::Expr && stmt->name != "__future__")
      break;
    if (llvm::any_of(stmt->imports, [](const auto &item) { return item.name == "annotations"; }))
      return true;
  }
  return false;
}

SmallVector<const ast::Expr *> findActiveAnnotations(Evaluator &evaluator, const Scope &scope,
                                                     const ast::Stmt &stmt) {
  SmallVector<const ast::Expr *> annotations;
  if (isPrelude(stmt.range.file) || arePostponed(scope))
    return annotations;
  auto consider = [&](const ast::Expr *annotation) {
    if (annotation && isActive(evaluator, scope, *annotation, /*isOperand=*/false))
      annotations.push_back(annotation);
  };
  for (const ast::Parameter &parameter : stmt.parameters)
    consider(parameter.annotation);
  if (stmt.kind == ast::Stmt::Kind::Function)
    llvm::for_each(stmt.operands, consider);
  else if (scope.space) // A function's variables do not have theirs evaluated.
    consider(&stmt[1]);
  return annotations;
}

} // namespace tritonc::frontend
