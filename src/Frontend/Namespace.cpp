#include "Namespace.h"

#include "Evaluator.h"

#include "llvm/ADT/ScopeExit.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;
using NameVisitor = llvm::function_ref<void(StringRef)>;

StringRef getBoundName(const ast::Stmt &import, const ast::ImportName &item) {
  if (!item.alias.empty())
    return item.alias;
  return import.kind == StmtKind::Import ? item.name.split('.').first : item.name;
}

SmallVector<ast::Block> getBlocks(const ast::Stmt &stmt) {
  SmallVector<ast::Block> blocks = {stmt.kind == StmtKind::Unparsed ? ast::expand(&stmt)
                                                                    : stmt.body};
  for (const ast::Stmt *clause : stmt.clauses)
    blocks.push_back(clause->body);
  blocks.append({stmt.orElse, stmt.finally});
  llvm::erase_if(blocks, [](ast::Block block) { return block.empty(); });
  return blocks;
}

bool isDefinition(const ast::Stmt &stmt) {
  return stmt.kind == StmtKind::Function || stmt.kind == StmtKind::Class;
}

static void visitTarget(const ast::Expr *target, NameVisitor visit) {
  if (!target || target->kind == ExprKind::Attribute || target->kind == ExprKind::Subscript)
    return;
  if (target->kind == ExprKind::Name)
    visit(target->text);
  for (const ast::Expr *part : target->operands)
    visitTarget(part, visit);
}

static void visitNamedExpressions(const ast::Expr *expr, NameVisitor visit) {
  if (!expr)
    return;
  if (expr->kind == ExprKind::Named)
    visit(expr->text);
  for (const ast::Expr *operand : expr->operands)
    visitNamedExpressions(operand, visit);
}

SmallVector<const ast::Expr *> getTargets(const ast::Stmt &stmt) {
  switch (stmt.kind) {
  case StmtKind::Assign:
    return SmallVector<const ast::Expr *>(stmt.operands.drop_back());
  case StmtKind::Delete:
    return SmallVector<const ast::Expr *>(stmt.operands);
  case StmtKind::AnnAssign:
    return {stmt.operands[2] ? stmt.operands[0] : nullptr};
  case StmtKind::AugAssign:
  case StmtKind::For:
    return {stmt.operands[0]};
  case StmtKind::With: {
    SmallVector<const ast::Expr *> targets;
    for (size_t i = 1; i < stmt.operands.size(); i += 2)
      targets.push_back(stmt.operands[i]);
    return targets;
  }
  default:
    return {};
  }
}

void forEachBoundName(const ast::Stmt &stmt, NameVisitor visit) {
  if (isDefinition(stmt)) {
    for (const ast::Expr *part :
         llvm::concat<const ast::Expr *const>(stmt.decorators, stmt.operands))
      visitNamedExpressions(part, visit);
    for (const ast::Parameter &parameter : stmt.parameters) {
      visitNamedExpressions(parameter.annotation, visit);
      visitNamedExpressions(parameter.defaultValue, visit);
    }
    return visit(stmt.name);
  }
  for (const ast::Expr *target : getTargets(stmt))
    visitTarget(target, visit);
  for (const ast::Expr *operand : stmt.operands)
    visitNamedExpressions(operand, visit);
  for (const ast::ImportName &item : stmt.imports)
    visit(getBoundName(stmt, item));
  for (ast::Block block : getBlocks(stmt))
    for (const ast::Stmt *nested : block)
      forEachBoundName(*nested, visit);
}

static void findGlobals(ast::Block block, bool isInFunction,
                        llvm::StringMap<std::vector<const ast::Expr *>> &found) {
  for (const ast::Stmt *stmt : block) {
    if (stmt->kind == StmtKind::Global && isInFunction)
      for (const ast::Expr *name : stmt->operands)
        found[name->text].push_back(name);
    if (!stmt->body.empty() || !stmt->clauses.empty())
      for (ast::Block nested : getBlocks(*stmt))
        findGlobals(nested, isInFunction || stmt->kind == StmtKind::Function, found);
  }
}

Namespace::Namespace(Evaluator &evaluator, Source source)
    : evaluator(evaluator), source(std::move(source)) {
  if (this->source.isUserCode && this->source.kind == Kind::Module)
    findGlobals(this->source.body, false, idleGlobals);
}

std::shared_ptr<Scope> Namespace::getScope() {
  return std::make_shared<Scope>(Scope{.parent = source.outer, .space = this});
}

llvm::StringMapEntry<Namespace::Binding> &Namespace::getEntry(StringRef name) {
  auto [entry, isNew] = bindings.try_emplace(name);
  if (isNew)
    order.push_back(entry->getKey());
  return *entry;
}

void Namespace::bind(StringRef name, Binding binding) {
  if (!source.isUserCode)
    find(name);
  llvm::StringMapEntry<Binding> &entry = getEntry(name);
  evaluator.getJournal().willBind(*this, entry.getKey(), entry.second);
  evaluator.getEffects().noteChange(this, entry.getKey());
  entry.second = std::move(binding);
}

void Namespace::noteGlobal(const ast::Expr &name) {
  if (auto entry = idleGlobals.find(name.text); entry != idleGlobals.end())
    llvm::erase(entry->second, &name);
}

std::vector<StringRef> Namespace::getBoundNames() const {
  std::vector<StringRef> names;
  llvm::copy_if(order, std::back_inserter(names),
                [&](StringRef name) { return name != "*" && getBinding(name).value; });
  return names;
}

std::vector<StringRef> Namespace::getNames() {
  std::vector<StringRef> names = getBoundNames();
  if (!source.isUserCode)
    llvm::append_range(names, getBinders().keys());
  for (const ast::Stmt *stmt : source.isUserCode ? ast::Block() : source.body) {
    if (stmt->kind != StmtKind::ImportFrom || stmt->imports[0].name != "*")
      continue;
    Value module = evaluator.importModule(stmt->name, stmt->range);
    llvm::copy_if((*module.as<Namespace *>())->getNames(), std::back_inserter(names),
                  [](StringRef name) { return !name.starts_with("_"); });
  }
  llvm::erase(names, "*");
  llvm::sort(names);
  names.erase(llvm::unique(names), names.end());
  return names;
}

std::optional<Value> Namespace::find(StringRef name) {
  auto entry = bindings.find(name);
  bool isKnown = entry != bindings.end();
  if (!isKnown && !source.isUserCode)
    return findInPrelude(name);
  auto idle = idleGlobals.find(name);
  if (source.isUserCode && source.kind == Kind::Module && (isKnown || idle != idleGlobals.end()))
    if (std::optional<Value> value = evaluator.findDefine(name))
      return value;
  // Beside a host function, no other code of the host's runs.
  if (idle != idleGlobals.end() && !idle->second.empty() && !evaluator.isImporting() &&
      !evaluator.isForHost())
    return Value::of(makeError(Error::Kind::NeedsHost,
                               fmt::format("a host function may change `{}`", name),
                               idle->second[0]->range));
  if (!isKnown)
    return std::nullopt;
  Binding &binding = entry->second;
  if (binding.value && binding.value->is<DeferredImport>())
    evaluator.runDeferredImport(*this, *std::exchange(binding, {}).value->as<DeferredImport>());
  // Code that is not prepared for a missing name can only go on if it is there.
  bool isInDoubt = binding.doubt && (evaluator.isProbing() || source.kind != Kind::Module);
  return isInDoubt ? Value::of(*binding.doubt) : binding.value;
}

void Namespace::execute() {
  if (!source.isUserCode || std::exchange(hasStarted, true))
    return;
  birth = tick();
  for (const ast::Parameter &parameter : source.parameters)
    define(parameter.name, Value::of(makeError(Error::Kind::NeedsHost,
                                               fmt::format("`{}` is a parameter of a host function",
                                                           parameter.name),
                                               parameter.range)));
  evaluator.runBody(*this);
}

static bool contains(ast::Block block, const ast::Stmt &wanted) {
  return llvm::any_of(block, [&](const ast::Stmt *stmt) {
    return stmt == &wanted ||
           (!isDefinition(*stmt) && llvm::any_of(getBlocks(*stmt), [&](ast::Block nested) {
             return contains(nested, wanted);
           }));
  });
}

std::optional<Value> Namespace::run(const ast::Stmt &stmt, StringRef name) {
  if (auto entry = definitions.find(&stmt); entry != definitions.end())
    return entry->second;
  for (const ast::Stmt *outer : source.body)
    for (ast::Block block : isDefinition(*outer) ? SmallVector<ast::Block>() : getBlocks(*outer)) {
      if (!contains(block, stmt))
        continue;
      Namespace *&branch = deadBranches[block[0]];
      if (!branch)
        branch = &evaluator.createNamespace({.kind = Kind::Function,
                                             .name = source.name,
                                             .body = block,
                                             .outer = getScope(),
                                             .isUserCode = true});
      branch->execute();
      return branch->run(stmt, name);
    }
  return find(name);
}

const llvm::StringMap<std::vector<const ast::Stmt *>> &Namespace::getBinders() {
  if (!std::exchange(hasStarted, true))
    for (const ast::Stmt *stmt : source.body)
      forEachBoundName(*stmt, [&](StringRef name) { binders[name].push_back(stmt); });
  return binders;
}

std::optional<Value> Namespace::findInPrelude(StringRef name) {
  std::vector<const ast::Stmt *> candidates = getBinders().lookup(name);
  if (!name.starts_with("_"))
    llvm::append_range(candidates, getBinders().lookup("*"));
  llvm::sort(candidates, [](auto *a, auto *b) { return a->range.begin > b->range.begin; });
  bool isFinal = true;
  for (const ast::Stmt *stmt : candidates) {
    std::pair key(stmt, stmt->imports.empty() ? StringRef() : name);
    if (!active.insert(key).second) {
      isFinal = false;
      continue;
    }
    llvm::scope_exit finish([&] { active.erase(key); });
    if (std::optional<Value> value = evaluateInPrelude(*stmt, name)) {
      if (isFinal && !value->is<Error>())
        define(name, *value);
      return value;
    }
  }
  return std::nullopt;
}

std::optional<Value> Namespace::evaluateInPrelude(const ast::Stmt &stmt, StringRef name) {
  for (const ast::ImportName &item : llvm::reverse(stmt.imports)) {
    if (getBoundName(stmt, item) == name)
      return evaluator.attempt(getScope(), item.range,
                               [&] { return evaluator.import(stmt, item); });
    if (item.name != "*")
      continue;
    Value module = evaluator.attempt(getScope(), stmt.range,
                                     [&] { return evaluator.importModule(stmt.name, stmt.range); });
    return module.is<Namespace *>() ? (*module.as<Namespace *>())->find(name) : std::nullopt;
  }
  if (!outcomes.contains(&stmt)) {
    std::shared_ptr<Scope> scope = getScope();
    Value outcome = evaluator.attempt(scope, stmt.range, [&] {
      evaluator.execute(stmt);
      return Value::of(scope);
    });
    outcomes[&stmt] = outcome;
  }
  Value outcome = outcomes[&stmt];
  auto *scope = outcome.as<std::shared_ptr<Scope>>();
  if (!scope)
    return outcome;
  const Value *value = (*scope)->findLocal(name);
  return value ? std::optional(*value) : std::nullopt;
}

} // namespace tritonc::frontend
