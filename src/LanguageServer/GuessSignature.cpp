#include "GuessSignature.h"

#include "llvm/ADT/SetVector.h"

namespace tritonc::lsp {
namespace {

using Kind = ast::Expr::Kind;
using llvm::StringRef;

void forEachStatement(ast::Block block, llvm::function_ref<void(const ast::Stmt &)> visit) {
  for (const ast::Stmt *stmt : block) {
    visit(*stmt);
    for (ast::Block nested : {stmt->body, stmt->clauses, stmt->orElse, stmt->finally})
      forEachStatement(nested, visit);
  }
}

/// The `p` of `p[:, None] + a - b`: by custom, a pointer comes first.
StringRef getBase(const ast::Expr *expr) {
  while (expr && llvm::is_contained({Kind::Binary, Kind::Subscript, Kind::Keyword}, expr->kind))
    expr = expr->operands[0];
  return expr && expr->kind == Kind::Name ? expr->text : "";
}

class Uses {
public:
  explicit Uses(ast::Block body) {
    std::multimap<StringRef, StringRef> origins;
    forEachStatement(body, [&](const ast::Stmt &stmt) {
      if (stmt.kind == ast::Stmt::Kind::Assign)
        origins.emplace(getBase(stmt.operands[0]), getBase(stmt.operands.back()));
      if (stmt.kind == ast::Stmt::Kind::If)
        addFlags(stmt[0]);
      for (const ast::Expr *operand : stmt.operands)
        visit(operand);
    });
    for (size_t next = 0; next < pointers.size(); ++next)
      for (auto [_, origin] : llvm::make_range(origins.equal_range(pointers[next])))
        if (!origin.empty())
          pointers.insert(origin);
  }

  llvm::SetVector<StringRef> pointers, flags;

private:
  void addFlags(const ast::Expr &condition) {
    if (condition.kind == Kind::Name)
      flags.insert(condition.text);
    if (condition.kind == Kind::Boolean || condition.kind == Kind::Unary)
      for (const ast::Expr *operand : condition.operands)
        addFlags(*operand);
  }

  void visit(const ast::Expr *expr) {
    if (!expr)
      return;
    if (expr->kind == Kind::IfElse)
      addFlags((*expr)[0]);
    if (expr->kind == Kind::Call && expr->operands.size() > 1) {
      StringRef callee = (*expr)[0].text, base = getBase(expr->operands[1]);
      if (!base.empty() &&
          (callee.starts_with("atomic_") ||
           llvm::is_contained({"load", "store", "make_block_ptr", "make_tensor_descriptor"},
                              callee)))
        pointers.insert(base);
    }
    for (const ast::Expr *operand : expr->operands)
      visit(operand);
  }
};

} // namespace

std::vector<Binding> guessSignature(const Kernel &kernel, ast::Block module,
                                    const NamedConstants &known) {
  ast::Block body;
  forEachStatement(module, [&](const ast::Stmt &stmt) {
    if (stmt.kind == ast::Stmt::Kind::Function && stmt.range.begin == kernel.range.begin)
      body = stmt.body;
  });
  Uses uses(body);
  std::vector<Binding> bindings;
  for (const KernelParameter &parameter : kernel.parameters) {
    StringRef name = parameter.name;
    if (auto given = known.find(parameter.name); given != known.end())
      bindings.emplace_back(given->second);
    else if (parameter.annotatedType)
      bindings.emplace_back(*parameter.annotatedType);
    else if (parameter.defaultValue && parameter.isConstexpr)
      bindings.emplace_back(*parameter.defaultValue);
    else if (parameter.isConstexpr)
      bindings.emplace_back(uses.flags.contains(name) ? Constant{true} : Constant{int64_t{64}});
    else if (uses.pointers.contains(name) || name.ends_with_insensitive("ptr"))
      bindings.emplace_back(ArgumentType{DType(DType::Fp32).getPointer()});
    else
      bindings.emplace_back(ArgumentType{DType::Int32});
  }
  return bindings;
}

} // namespace tritonc::lsp
