// A text that stands for all that a kernel's code depends on, whatever the layout of its source.

#include "ProgramState.h"

namespace tritonc {

using namespace frontend;
using ExprKind = ast::Expr::Kind;

namespace {
class Fingerprinter {
public:
  Fingerprinter(Evaluator &evaluator, std::string &text) : evaluator(evaluator), os(text) {}

  void addValue(const Value &value) {
    auto *function = value.as<Function>();
    // A decorator counts as the function under it.
    if (const Value *inner =
            function ? function->attributes.find(makeString("__wrapped__")) : nullptr)
      function = inner->as<Function>();
    if (function)
      addFunction(*function);
    else if (auto *type = value.as<Class>(); type && type->members)
      addBody(type->members->getSource().body, type->members->getSource().outer);
    else if (!value.is<Namespace *>())
      os << (value.is<Error>() ? "?" : toRepr(value)) << '\n';
  }

private:
  void addFunction(const Function &function) {
    os << function.name << '\n';
    if (isPrelude(function.range.file) || !visited.insert(function.range.getText().data()).second)
      return;
    for (const ast::Parameter &parameter : function.parameters) {
      os << parameter.name << '\n';
      addExpression(parameter.defaultValue, function.definition);
    }
    addExpression(function.expression, function.closure);
    addBody(function.body, function.closure);
  }

  void addExpression(const ast::Expr *expr, const std::shared_ptr<Scope> &scope) {
    if (expr)
      ast::print(*expr, os);
    addGlobals(expr, scope);
  }

  void addBody(ast::Block body, const std::shared_ptr<Scope> &scope) {
    body = ast::expand(body);
    if (body.empty() || isPrelude(body[0]->range.file) || !visited.insert(body.data()).second)
      return;
    if (body[0]->kind == ast::Stmt::Kind::Expr && (*body[0])[0].kind == ExprKind::String)
      body = body.drop_front();
    ast::print(body, os);
    addGlobals(body, scope);
  }

  void addGlobals(ast::Block block, const std::shared_ptr<Scope> &scope) {
    for (const ast::Stmt *stmt : block) {
      for (const ast::Expr *operand : stmt->operands)
        addGlobals(operand, scope);
      for (ast::Block nested : getBlocks(*stmt))
        addGlobals(nested, scope);
    }
  }

  /// Gives the value of a dotted name. A variable that hides a global only adds to the text.
  Value addGlobals(const ast::Expr *expr, const std::shared_ptr<Scope> &scope) {
    Value owner;
    for (const ast::Expr *operand : expr ? expr->operands : ast::Exprs())
      owner = addGlobals(operand, scope);
    bool isMember = expr && expr->kind == ExprKind::Attribute && owner.is<Namespace *>();
    if (!expr || (expr->kind != ExprKind::Name && !isMember))
      return {};
    Value value = evaluator.attempt(scope, expr->range, [&] {
      return (isMember ? evaluator.findAttribute(owner, expr->text)
                       : evaluator.findName(expr->text))
          .value_or(Value());
    });
    // What Triton's own names stand for may change with the compiler.
    bool isOwn = isMember && !(*owner.as<Namespace *>())->getSource().isUserCode;
    if (!value.isNone() && !isOwn)
      addValue(value);
    return value;
  }

  Evaluator &evaluator;
  llvm::raw_string_ostream os;
  llvm::DenseSet<const void *> visited;
};
} // namespace

std::string Program::getFingerprint(const Kernel &kernel) {
  std::string text;
  DiagnosticEngine ignored;
  impl->run(nullptr, ignored, kernel.range, [&](Evaluator &evaluator) {
    Fingerprinter(evaluator, text).addValue(impl->getFunction(evaluator, kernel));
  });
  return text;
}

} // namespace tritonc
