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
  SmallVector<ast::Block> blocks = {stmt.body};
  for (const ast::Stmt *clause : stmt.clauses)
    blocks.push_back(clause->body);
  blocks.append({stmt.orElse, stmt.finally});
  llvm::erase_if(blocks, [](ast::Block block) { return block.empty(); });
  return blocks;
}

static bool isDefinition(const ast::Stmt &stmt) {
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

/// The expressions that a statement assigns to. Some may be null.
static SmallVector<const ast::Expr *> getTargets(const ast::Stmt &stmt) {
  switch (stmt.kind) {
  case StmtKind::Assign:
    return SmallVector<const ast::Expr *>(stmt.operands.drop_back());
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
  if (isDefinition(stmt))
    return visit(stmt.name);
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

/// Visits the names of the containers that a statement changes, as `configs.append(c)` does.
static void forEachChangedName(const ast::Stmt &stmt, NameVisitor visit) {
  static constexpr StringRef mutators[] = {"append", "extend", "update", "insert",     "add",
                                           "remove", "pop",    "sort",   "setdefault", "clear"};
  if (isDefinition(stmt))
    return;
  for (const ast::Expr *target : getTargets(stmt))
    if (target && (target->kind == ExprKind::Subscript || target->kind == ExprKind::Attribute)) {
      const ast::Expr *root = &(*target)[0];
      while (root->kind == ExprKind::Subscript)
        root = &(*root)[0];
      if (root->kind == ExprKind::Name)
        visit(root->text);
    }
  if (stmt.kind == StmtKind::Expr && stmt[0].kind == ExprKind::Call) {
    const ast::Expr &callee = stmt[0][0];
    if (callee.kind == ExprKind::Attribute && callee[0].kind == ExprKind::Name &&
        llvm::is_contained(mutators, callee.text))
      visit(callee[0].text);
  }
  for (ast::Block block : getBlocks(stmt))
    for (const ast::Stmt *nested : block)
      forEachChangedName(*nested, visit);
}

/// The offset of the last statement inside a statement.
static uint32_t getLastOffset(const ast::Stmt &stmt) {
  SmallVector<ast::Block> blocks = getBlocks(stmt);
  return blocks.empty() ? stmt.range.begin : getLastOffset(*blocks.back().back());
}

static void findGlobalDeclarations(ast::Block block, llvm::StringMap<SourceRange> &found) {
  for (const ast::Stmt *stmt : block) {
    for (const ast::Expr *name : stmt->kind == StmtKind::Global ? stmt->operands : ast::Exprs())
      found.try_emplace(name->text, name->range);
    for (ast::Block nested : getBlocks(*stmt))
      findGlobalDeclarations(nested, found);
  }
}

struct Namespace::Search {
  StringRef name;
  uint32_t before;
  /// More than one, if a condition could not be decided.
  Values candidates = {};
  std::optional<Error> doubt = {};
};

Namespace::Namespace(Evaluator &evaluator, Source source)
    : evaluator(evaluator), source(std::move(source)) {
  if (this->source.isUserCode && this->source.kind == Kind::Module)
    findGlobalDeclarations(this->source.body, globalDeclarations);
}

std::shared_ptr<Scope> Namespace::getScope(uint32_t before) {
  return std::make_shared<Scope>(Scope{.parent = source.outer, .space = this, .before = before});
}

const Namespace::Index &Namespace::getIndex(ast::Block block) {
  auto [entry, isNew] = indexes.try_emplace(block.empty() ? nullptr : block.data());
  Index &index = entry->second;
  for (const ast::Stmt *stmt : isNew ? block : ast::Block()) {
    auto add = [&](StringRef name) {
      std::vector<const ast::Stmt *> &binders = index[name];
      if (binders.empty() || binders.back() != stmt)
        binders.push_back(stmt);
    };
    forEachBoundName(*stmt, add);
    forEachChangedName(*stmt, add);
  }
  return index;
}

std::vector<StringRef> Namespace::getNames() {
  std::vector<StringRef> names;
  llvm::append_range(names, defined.keys());
  llvm::append_range(names, getIndex(source.body).keys());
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

/// Of the values that a name may have, the one that a kernel could use. Files often guard an import
/// of Triton's, and otherwise bind the name to None or to a placeholder.
static std::optional<Value> choose(Values candidates) {
  auto isCode = [](const Value &value) {
    return value.is<Namespace *>() || value.is<Builtin>() || value.is<Function>();
  };
  if (llvm::any_of(candidates, isCode))
    llvm::erase_if(candidates, [](const Value &value) {
      return value.isNone() || value.is<Error>() || value.is<Record>();
    });
  // `rsqrt` from libdevice or from `tl.math`, by the version of Triton: the first is the newer.
  auto areNamesakes = [](const Value &a, const Value &b) {
    return a.is<Builtin>() && b.is<Builtin>() && a.as<Builtin>()->name == b.as<Builtin>()->name;
  };
  for (const Value &candidate : llvm::drop_begin(candidates))
    if (!areIdentical(candidate, candidates[0]) && !areNamesakes(candidate, candidates[0]))
      return std::nullopt;
  return candidates[0];
}

/// Null unless each candidate is a function.
static std::shared_ptr<const Values> findRivals(const Values &candidates) {
  bool areFunctions = llvm::all_of(
      candidates, [](const Value &value) { return value.is<Function>() || value.is<Builtin>(); });
  return areFunctions ? std::make_shared<Values>(candidates) : nullptr;
}

std::optional<Value> Namespace::find(StringRef name, uint32_t before) {
  if (auto entry = defined.find(name); entry != defined.end())
    return entry->second;
  bool isFinal = before == UINT32_MAX;
  if (auto entry = finalValues.find(name); isFinal && entry != finalValues.end())
    return entry->second;
  if (source.isUserCode && source.kind == Kind::Module &&
      (getIndex(source.body).contains(name) || globalDeclarations.contains(name)))
    if (std::optional<Value> value = evaluator.findDefine(name))
      return value;

  Search search{name, before};
  bool isBound = searchBlock(source.body, search);
  if (auto declaration = globalDeclarations.find(name); declaration != globalDeclarations.end()) {
    search.doubt =
        makeError(Error::Kind::NeedsHost, fmt::format("a host function may change `{}`", name),
                  declaration->second);
    search.candidates.push_back(Value::of(*search.doubt));
  }
  for (const ast::Parameter &parameter : source.parameters)
    if (!isBound && parameter.name == name) {
      search.doubt =
          makeError(Error::Kind::NeedsHost,
                    fmt::format("`{}` is a parameter of a host function", name), parameter.range);
      search.candidates.push_back(Value::of(*search.doubt));
    }
  if (search.candidates.empty())
    return std::nullopt;
  std::optional<Value> value = choose(search.candidates);
  if (!value)
    value = Value::of(Error{.kind = Error::Kind::NeedsHost,
                            .diagnostic = search.doubt->diagnostic,
                            .isLocated = true,
                            .rivals = findRivals(search.candidates)});
  if (isFinal && active.empty())
    finalValues[name] = *value;
  return value;
}

/// Returns whether the block binds the name for certain.
bool Namespace::searchBlock(ast::Block block, Search &search) {
  const Index &index = getIndex(block);
  auto getBinders = [&](StringRef name) {
    auto entry = index.find(name);
    ast::Block binders = entry == index.end() ? ast::Block() : ast::Block(entry->second);
    auto isEarlier = [&](const ast::Stmt *stmt) { return stmt->range.begin < search.before; };
    return binders.take_front(llvm::partition_point(binders, isEarlier) - binders.begin());
  };
  ast::Block named = getBinders(search.name);
  ast::Block starred = search.name.starts_with("_") ? ast::Block() : getBinders("*");
  while (!named.empty() || !starred.empty()) {
    bool isNamed = starred.empty() ||
                   (!named.empty() && named.back()->range.begin >= starred.back()->range.begin);
    const ast::Stmt *stmt = isNamed ? named.back() : starred.back();
    for (ast::Block *binders : {&named, &starred})
      if (!binders->empty() && binders->back() == stmt)
        *binders = binders->drop_back();
    if (searchStatement(*stmt, search))
      return true;
  }
  return false;
}

bool Namespace::searchStatement(const ast::Stmt &stmt, Search &search) {
  SmallVector<ast::Block> blocks = getBlocks(stmt);
  if (!isDefinition(stmt) && search.before <= getLastOffset(stmt)) {
    // The lookup comes from inside, so it is known which block runs.
    while (blocks.size() > 1 && blocks.back().front()->range.begin > search.before)
      blocks.pop_back();
    return searchBlock(blocks.back(), search) ||
           (stmt.kind == StmtKind::Try && searchBlock(stmt.body, search));
  }
  if (stmt.kind == StmtKind::If || stmt.kind == StmtKind::Try)
    return searchBranches(stmt, search);
  if (stmt.kind == StmtKind::With && searchBlock(stmt.body, search))
    return true;
  std::optional<Value> value =
      stmt.imports.empty() ? run(stmt, search.name) : import(stmt, search.name);
  if (value)
    search.candidates.push_back(*value);
  return value.has_value();
}

bool Namespace::searchBranches(const ast::Stmt &stmt, Search &search) {
  if (active.contains({&stmt, {}}))
    return false;
  if (searchBlock(stmt.finally, search))
    return true;
  auto searchTaken = [&] {
    return (stmt.kind == StmtKind::Try && searchBlock(stmt.orElse, search)) ||
           searchBlock(stmt.body, search);
  };
  Decision decision = decide(stmt);
  auto searchOther = [&] {
    if (stmt.kind == StmtKind::If)
      return searchBlock(stmt.orElse, search);
    return !decision.handler || searchBlock(decision.handler->body, search);
  };
  if (decision.doubt) {
    search.doubt = decision.doubt;
    bool isBound = searchTaken();
    return searchOther() && isBound;
  }
  if (decision.isTaken)
    return searchTaken();
  // The statements of a `try` before the one that raised have had their effect.
  if (stmt.kind == StmtKind::Try)
    return (decision.handler && searchOther()) || searchBlock(stmt.body, search);
  return searchOther();
}

std::optional<Value> Namespace::import(const ast::Stmt &stmt, StringRef name) {
  if (!active.insert({&stmt, name}).second)
    return std::nullopt;
  llvm::scope_exit finish([&] { active.erase({&stmt, name}); });
  for (const ast::ImportName &item : llvm::reverse(stmt.imports)) {
    if (getBoundName(stmt, item) == name) {
      Value value =
          evaluator.attempt(getScope(), item.range, [&] { return evaluator.import(stmt, item); });
      if (auto *error = value.as<Error>())
        error->isOfImport = true;
      return value;
    }
    if (item.name != "*")
      continue;
    Value module = evaluator.attempt(getScope(), stmt.range,
                                     [&] { return evaluator.importModule(stmt.name, stmt.range); });
    if (module.is<Namespace *>())
      return (*module.as<Namespace *>())->find(name);
  }
  return std::nullopt;
}

static bool isMutable(const Value &value) {
  return value.is<Sequence>() || value.is<Dict>() || value.is<Record>();
}

Value Namespace::getOutcome(const ast::Stmt &stmt) {
  if (auto entry = outcomes.find(&stmt); entry != outcomes.end())
    return entry->second;
  if (!active.insert({&stmt, {}}).second)
    return {};
  llvm::scope_exit finish([&] { active.erase({&stmt, {}}); });
  std::shared_ptr<Scope> scope = getScope(stmt.range.begin);
  Value outcome = evaluator.attempt(scope, stmt.range, [&] {
    // Statements run in any order, so each changes a copy, which earlier ones do not see.
    forEachChangedName(stmt, [&](StringRef name) {
      std::optional<Value> earlier = find(name, stmt.range.begin);
      if (earlier && isMutable(*earlier) && !scope->variables.contains(name))
        scope->variables[name] = earlier->is<Dict>()
                                     ? foldBinary(ast::Operator::BitOr, *earlier, Value::of(Dict()))
                                     : withParts(*earlier, getParts(*earlier));
    });
    evaluator.execute(stmt);
    return Value::of(scope);
  });
  bool isAlias =
      stmt.kind == StmtKind::Assign && (stmt.operands.back()->kind == ExprKind::Name ||
                                        stmt.operands.back()->kind == ExprKind::Attribute);
  if (auto *error = outcome.as<Error>(); error && !isAlias)
    error->rivals = nullptr;
  return outcomes[&stmt] = outcome;
}

std::optional<Value> Namespace::run(const ast::Stmt &stmt, StringRef name) {
  Value outcome = getOutcome(stmt);
  if (outcome.is<Error>()) {
    // `torch.x.append(y)` only looks as if it changed `torch`.
    bool binds = false;
    forEachBoundName(stmt, [&](StringRef bound) { binds |= bound == name; });
    std::optional<Value> earlier = binds ? std::nullopt : find(name, stmt.range.begin);
    return binds || (earlier && (isMutable(*earlier) || earlier->is<Class>())) ? outcome : earlier;
  }
  auto *scope = outcome.as<std::shared_ptr<Scope>>();
  const Value *value = scope ? (*scope)->findLocal(name) : nullptr;
  return value ? std::optional(*value) : std::nullopt;
}

Namespace::Decision Namespace::decide(const ast::Stmt &stmt) {
  if (auto entry = decisions.find(&stmt); entry != decisions.end())
    return entry->second;
  active.insert({&stmt, {}});
  llvm::scope_exit finish([&] { active.erase({&stmt, {}}); });
  if (stmt.kind == StmtKind::Try)
    return decisions[&stmt] = decideTry(stmt);
  Value truth = evaluator.attempt(getScope(stmt.range.begin), stmt[0].range,
                                  [&] { return makeBool(isTrue(evaluator.evaluate(stmt[0]))); });
  if (auto *error = truth.as<Error>())
    return decisions[&stmt] = {.doubt = *error};
  return decisions[&stmt] = {.isTaken = *truth.as<bool>()};
}

Namespace::Decision Namespace::decideTry(const ast::Stmt &stmt) {
  Decision decision{.isTaken = true};
  for (const ast::Stmt *step : stmt.body) {
    Values results;
    for (const ast::ImportName &item : step->imports)
      results.push_back(import(*step, getBoundName(*step, item)).value_or(Value()));
    if (step->imports.empty() && getBlocks(*step).empty())
      results.push_back(getOutcome(*step));
    for (const Value &result : results) {
      auto *error = result.as<Error>();
      if (!error || stmt.clauses.empty())
        continue;
      if (!error->exceptionName.empty()) {
        const ast::Stmt *handler = findHandler(stmt, error->exceptionName);
        return {.doubt = decision.doubt, .handler = handler};
      }
      if (!decision.doubt)
        decision = {.doubt = *error, .handler = stmt.clauses[0]};
    }
  }
  return decision;
}

} // namespace tritonc::frontend
