#include "ComputedImports.h"

#include "Evaluator.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;

bool isImport(StringRef callee) { return callee == "import_module" || callee == "__import__"; }

bool runsModule(StringRef callee) {
  return llvm::is_contained({"exec_module", "load_module", "run_module", "run_path", "reload",
                             "walk_packages", "resolve_name"},
                            callee);
}

static void collectImported(const ast::Expr *expr, SmallVector<StringRef> &names) {
  if (!expr)
    return;
  if (expr->kind == ExprKind::Call && expr->operands.size() > 1 && isImport(getFinalName(*expr)) &&
      (*expr)[1].kind == ExprKind::Name)
    names.push_back((*expr)[1].text);
  for (const ast::Expr *operand : expr->operands)
    collectImported(operand, names);
}

static void collectImported(ast::Block block, SmallVector<StringRef> &names) {
  for (const ast::Stmt *stmt : block) {
    for (const ast::Expr *operand : stmt->operands)
      collectImported(operand, names);
    for (ast::Block nested : getBlocks(*stmt))
      collectImported(nested, names);
  }
}

SmallVector<StringRef> listImportedParameters(const Function &function) {
  SmallVector<StringRef> names;
  collectImported(function.expression, names);
  collectImported(function.body, names);
  llvm::erase_if(names, [&](StringRef name) {
    return llvm::none_of(function.parameters, [&](auto &each) { return each.name == name; });
  });
  for (const ast::Stmt *stmt : names.empty() ? ast::Block() : function.body)
    forEachBoundName(*stmt, [&](StringRef name) { llvm::erase(names, name); });
  return names;
}

std::vector<std::string> listModulesIn(const Namespace &package) {
  namespace fs = llvm::sys::fs;
  StringRef root = package.getSource().directory;
  std::vector<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(root, error, /*follow_symlinks=*/false), end;
       entry != end && !error; entry.increment(error)) {
    StringRef path = StringRef(entry->path()).drop_front(root.size()).ltrim('/');
    if ((!path.consume_back(".py") && !path.consume_back(".tri")) || path.contains('.') ||
        path == "__init__" || path.ends_with("__main__"))
      continue;
    path.consume_back("/__init__");
    std::string &name = names.emplace_back((package.getName() + "." + path).str());
    llvm::replace(name, '/', '.');
  }
  llvm::sort(names);
  return names;
}

} // namespace tritonc::frontend
