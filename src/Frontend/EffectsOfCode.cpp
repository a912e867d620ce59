// The walk over code that cannot be run, for the names and objects that it may change.

#include "Effects.h"

#include "Evaluator.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

static bool mentionsJit(const ast::Expr *decorator) { return getFinalName(*decorator) == "jit"; }

static void findDeclared(ast::Block block, llvm::SmallVectorImpl<StringRef> &names) {
  for (const ast::Stmt *stmt : block) {
    if (stmt->kind == StmtKind::Global || stmt->kind == StmtKind::Nonlocal)
      for (const ast::Expr *name : stmt->operands)
        names.push_back(name->text);
    for (ast::Block nested : isDefinition(*stmt) ? SmallVector<ast::Block>() : getBlocks(*stmt))
      findDeclared(nested, names);
  }
}

void Effects::visitBody(ArrayRef<ast::Parameter> parameters, ast::Block body,
                        const ast::Expr *result, Context context) {
  for (const ast::Parameter &parameter : parameters)
    context.locals[parameter.name] = {};
  context.body.assign(body.begin(), body.end());
  SmallVector<StringRef> declared;
  findDeclared(body, declared);
  for (const ast::Stmt *stmt : body)
    forEachBoundName(*stmt, [&](StringRef name) {
      if (!llvm::is_contained(declared, name))
        context.locals[name] = {};
    });
  Where where = std::make_shared<Context>(std::move(context));
  for (const ast::Stmt *stmt : body)
    visit(*stmt, where);
  visit(result, Use::Any, where);
}

Value Effects::visitImport(const ast::Stmt &stmt, const ast::ImportName &item, const Where &where) {
  llvm::SaveAndRestore current(importer, where);
  llvm::SaveAndRestore noSite(site, std::optional<Site>());
  return evaluator.peekImport(stmt, item);
}

/// Unlike in other code, a function counts only if something mentions it.
void Effects::visitOutline(ast::Block block, Namespace &outline, const Where &where) {
  for (const ast::Stmt *stmt : block) {
    for (const ast::ImportName &item : stmt->imports)
      outline.define(getBoundName(*stmt, item), visitImport(*stmt, item, where));
    if (stmt->kind == StmtKind::Function && llvm::none_of(stmt->decorators, mentionsJit))
      outline.define(stmt->name, Value::of(Function{.name = stmt->name,
                                                    .range = stmt->range,
                                                    .parameters = stmt->parameters,
                                                    .body = stmt->body,
                                                    .closure = where->scope,
                                                    .definition = where->scope}));
    for (const ast::Expr *decorator : stmt->decorators)
      visit(decorator, Use::Parts, where);
    if (stmt->kind == StmtKind::If || stmt->kind == StmtKind::Try) {
      StringRef header = stmt->range.getText();
      bool isDead = header.ends_with("TYPE_CHECKING") || header.contains("__main__");
      SmallVector<ast::Block> blocks = getBlocks(*stmt);
      for (ast::Block nested : ArrayRef(blocks).drop_front(isDead && !blocks.empty()))
        visitOutline(nested, outline, where);
    } else if (stmt->imports.empty() && !isDefinition(*stmt)) {
      visit(*stmt, where);
    }
  }
}

void Effects::visit(const ast::Stmt &stmt, const Where &where) {
  SmallVector<const ast::Expr *> targets = getTargets(stmt);
  // A declared name counts as assigned, whichever statement binds it.
  if (stmt.kind == StmtKind::Global || stmt.kind == StmtKind::Nonlocal) {
    for (const ast::Expr *name : stmt.operands) {
      if (stmt.kind == StmtKind::Global)
        where->locals.erase(name->text);
      llvm::SaveAndRestore current(site, where->function ? Site{name, {}, where} : site);
      forgetVariable(name->text, where);
    }
    return;
  }
  for (const ast::Expr *target : targets)
    visitTarget(target, where);
  for (const ast::ImportName &item : stmt.imports) {
    Value imported = visitImport(stmt, item, where);
    where->locals[getBoundName(stmt, item)].push_back(imported);
  }
  Use use = stmt.kind == StmtKind::For || stmt.kind == StmtKind::Class ? Use::Parts : Use::Any;
  if (llvm::is_contained({StmtKind::If, StmtKind::While, StmtKind::Assert, StmtKind::Expr},
                         stmt.kind))
    use = Use::Read;
  auto visitAnnotation = [&](const ast::Expr *annotation) {
    if (annotation && annotation->kind != ExprKind::Name)
      visit(annotation, Use::Read, where);
  };
  for (auto [index, operand] : llvm::enumerate(stmt.operands)) {
    if (stmt.kind == StmtKind::Function || (stmt.kind == StmtKind::AnnAssign && index == 1))
      visitAnnotation(operand);
    else if (stmt.kind == StmtKind::AugAssign || !llvm::is_contained(targets, operand))
      visit(operand, use, where);
  }
  for (const ast::Expr *decorator : stmt.decorators)
    visit(decorator, Use::Parts, where);
  for (const ast::Parameter &parameter : stmt.parameters) {
    visitAnnotation(parameter.annotation);
    visit(parameter.defaultValue, Use::Any, where);
  }
  auto isTritons = [](const ast::Expr *each) { return each->range.getText() == "triton.jit"; };
  if (stmt.kind == StmtKind::Function && llvm::none_of(stmt.decorators, isTritons)) {
    Context nested = *where;
    nested.isRun &= where->function != nullptr;
    visitBody(stmt.parameters, stmt.body, nullptr, std::move(nested));
  }
  if (stmt.kind != StmtKind::Function)
    for (ast::Block block : getBlocks(stmt))
      for (const ast::Stmt *nested : block)
        visit(*nested, where);
}

static void declare(const ast::Expr &target, llvm::StringMap<Values> &locals) {
  if (target.kind == ExprKind::Name)
    locals[target.text] = {};
  else if (target.kind != ExprKind::Attribute && target.kind != ExprKind::Subscript)
    for (const ast::Expr *part : target.operands)
      declare(*part, locals);
}

void Effects::visitComprehension(const ast::Expr &expr, Use use, const Where &where) {
  Where inner = where;
  for (const ast::Expr *clause : expr.operands.drop_front()) {
    visit(&(*clause)[1], Use::Parts, inner);
    // The copy shares the code of `where`, so it keeps that alive.
    auto copy = std::make_shared<std::pair<Where, Context>>(where, *inner);
    inner = Where(copy, &copy->second);
    declare((*clause)[0], inner->locals);
    for (const ast::Expr *condition : clause->operands.drop_front(2))
      visit(condition, Use::Read, inner);
  }
  visit(&expr[0], use, inner);
}

void Effects::visit(const ast::Expr *expr, Use use, const Where &where) {
  if (!expr)
    return;
  Use inner = use == Use::Read ? Use::Read : Use::Any;
  switch (expr->kind) {
  case ExprKind::Name:
  case ExprKind::Attribute:
  case ExprKind::Subscript: {
    llvm::SaveAndRestore current(site, where->function ? std::optional(Site{expr, use, where})
                                                       : std::nullopt);
    for (const Value &value : resolve(*expr, where)) {
      if (use == Use::Parts && (value.is<Sequence>() || value.is<Dict>()))
        watch(value.getAddress());
      queue.emplace_back(value, use);
    }
    return;
  }
  case ExprKind::Call:
    return visitCall(*expr, where);
  case ExprKind::ListComp:
  case ExprKind::SetComp:
  case ExprKind::DictComp:
  case ExprKind::Generator:
    return visitComprehension(*expr, inner, where);
  case ExprKind::Lambda:
    for (const ast::Parameter &parameter : expr->parameters)
      visit(parameter.defaultValue, Use::Any, where);
    return visitBody(expr->parameters, {}, &(*expr)[0], *where);
  case ExprKind::IfElse:
    visit(&(*expr)[0], Use::Read, where);
    visit(&(*expr)[1], use, where);
    return visit(&(*expr)[2], use, where);
  case ExprKind::Boolean:
    inner = use;
    break;
  case ExprKind::Compare:
  case ExprKind::Unary:
  case ExprKind::FString:
  case ExprKind::Formatted:
  case ExprKind::Slice:
    inner = Use::Read;
    break;
  case ExprKind::Binary:
  case ExprKind::Starred:
    inner = std::min(inner, Use::Parts);
    break;
  case ExprKind::Keyword:
    inner = expr->text.empty() ? std::min(use, Use::Parts) : use;
    break;
  case ExprKind::Named:
  case ExprKind::Yield:
    inner = Use::Any;
    break;
  default:
    break;
  }
  for (auto [index, operand] : llvm::enumerate(expr->operands)) {
    bool isSpread = expr->kind == ExprKind::Dict && index % 2 && !expr->operands[index - 1];
    visit(operand, isSpread ? std::min(inner, Use::Parts) : inner, where);
  }
}

static bool isImport(StringRef callee) {
  return callee == "import_module" || callee == "__import__";
}

/// `mock.patch` and its variants, which may name their target with a string.
static bool isPatch(const ast::Expr &call) {
  StringRef text = call[0].range.getText();
  if (!text.consume_back(".multiple"))
    text.consume_back(".dict");
  return text.ends_with("mock.patch") ||
         (text == "patch" && call.range.file->getText().contains("mock import"));
}

/// The absolute dotted name that an argument gives, if that is known.
static std::optional<std::string> readPath(const ast::Expr &argument, const Values &values) {
  StringRef text = argument.kind == ExprKind::String ? argument.text : "";
  if (argument.kind == ExprKind::Name && values.size() == 1 && values[0].is<std::string>())
    text = *values[0].as<std::string>();
  return text.empty() || text.starts_with(".") ? std::nullopt : std::optional(text.str());
}

static Namespace &getImportedModules(Evaluator &evaluator) {
  return **evaluator.getLibraryModule("_host").find("_imported_modules")->as<Namespace *>();
}

/// Names in `getReplacedModules`, for unknown code that may reach into any module: one that is
/// imported by an unknown name may change constants, and `mock.patch` functions too.
static constexpr StringRef anyImport = "<import>", anyPatch = "<patch>";

static std::vector<StringRef> listConstants(Namespace &module) {
  std::vector<StringRef> names = module.getBoundNames();
  llvm::erase_if(names, [&](StringRef name) {
    Value value = *module.getBinding(name).value;
    return name.starts_with("__") || value.is<Function>() || value.is<Builtin>() ||
           value.is<Class>() || value.is<Namespace *>() || value.is<DeferredImport>();
  });
  return names;
}

void Effects::noteLoaded(StringRef path) {
  // Code that has named an unknown module may have meant this one, and loaded it first.
  Namespace &module = **getImportedModules(evaluator).getBinding(path).value->as<Namespace *>();
  for (StringRef mark : {anyImport, anyPatch})
    if (std::optional<Value> cause = getReplacedModules(evaluator).getBinding(mark).value;
        cause && cause->getBirth() < module.birth) {
      doubt = std::make_shared<Error>(*cause->as<Error>());
      walk([&] {
        for (StringRef name : listConstants(module))
          forgetName(module, name);
        if (mark == anyPatch)
          forgetNames(module);
      });
    }
  auto entry = waiting.find(path);
  if (entry == waiting.end())
    return;
  auto importers = entry->second.takeVector();
  for (const auto &[where, cause] : llvm::make_second_range(importers)) {
    doubt = cause;
    walk([&] {
      for (const ast::Stmt *stmt : where->body)
        visit(*stmt, where);
    });
  }
}

/// The position of the parameter that a function hands straight to `import_module`, if it has one.
static std::optional<size_t> findImportedParameter(const Function &function) {
  std::vector<const ast::Stmt *> statements(function.body.begin(), function.body.end());
  std::vector<const ast::Expr *> pending = {function.expression};
  while (!statements.empty()) {
    const ast::Stmt &stmt = *statements.back();
    statements.pop_back();
    llvm::append_range(pending, stmt.operands);
    for (ast::Block block : getBlocks(stmt))
      llvm::append_range(statements, block);
  }
  while (!pending.empty()) {
    const ast::Expr *expr = pending.back();
    pending.pop_back();
    if (!expr)
      continue;
    if (expr->kind == ExprKind::Call && expr->operands.size() > 1 && isImport(getFinalName(*expr)))
      for (auto [index, parameter] : llvm::enumerate(function.parameters))
        if ((*expr)[1].kind == ExprKind::Name && (*expr)[1].text == parameter.name)
          return index;
    llvm::append_range(pending, expr->operands);
  }
  return std::nullopt;
}

/// The calls that reach names or attributes without spelling them. Returns whether that is all.
bool Effects::visitReflection(const ast::Expr &call, StringRef callee, const Where &where) {
  size_t count = call.operands.size() - 1;
  if (count > 0 && (isImport(callee) || isPatch(call))) {
    Values targets = resolve(call[1], where);
    std::optional<std::string> path = readPath(call[1], targets);
    // `patch.dict` and `patch.multiple` also take the object itself.
    bool isObject = !targets.empty() && llvm::none_of(targets, [](const Value &target) {
      return target.is<Error>() || target.is<std::string>();
    });
    auto import = [&](StringRef name) {
      ast::Stmt stmt;
      stmt.kind = StmtKind::Import;
      stmt.range = call.range;
      return visitImport(stmt, {name, "_", call.range}, where);
    };
    if (path && callee == "patch") {
      auto [owner, name] = StringRef(*path).rsplit('.');
      forgetAttribute(import(owner), name);
    } else if (path) {
      queue.emplace_back(import(*path), isImport(callee) ? Use::Read : Use::Any);
    } else if (where->isRun && !outlined.contains(getModule(*where->scope)) &&
               (isImport(callee) ? !where->function : !isObject)) {
      Namespace &imported = getImportedModules(evaluator);
      SmallVector<Namespace *> modules(isImport(callee) ? 0 : 1, &evaluator.getMainModule());
      for (StringRef file : imported.getBoundNames())
        modules.push_back(*imported.getBinding(file).value->as<Namespace *>());
      for (Namespace *module : modules) {
        if (!isImport(callee))
          forgetNames(*module);
        else if (module != getModule(*where->scope))
          for (StringRef name : listConstants(*module))
            forgetName(*module, name);
      }
      forgetName(getReplacedModules(evaluator), isImport(callee) ? anyImport : anyPatch);
    }
    return false;
  }
  bool seesModule = llvm::is_contained({"globals", "exec", "eval"}, callee) ||
                    (count == 0 && !where->function && (callee == "vars" || callee == "locals"));
  if (Namespace *module = getModule(*where->scope); module && seesModule)
    forgetNames(*module);
  if (count < 2 || call[2].kind != ExprKind::String ||
      !llvm::is_contained({"getattr", "setattr", "delattr"}, callee))
    return false;
  for (const Value &owner : resolve(call[1], where)) {
    if (callee != "getattr")
      forgetAttribute(owner, call[2].text);
    for (const Value &member : resolveAttribute(owner, call[2].text))
      queue.emplace_back(member, Use::Any);
  }
  for (const ast::Expr *argument : call.operands.drop_front(3))
    visit(argument, Use::Any, where);
  return true;
}

void Effects::visitCall(const ast::Expr &call, const Where &where) {
  static constexpr StringRef readers[] = {"len",    "isinstance", "issubclass", "bool",  "str",
                                          "repr",   "int",        "float",      "print", "hasattr",
                                          "format", "callable",   "any",        "all",   "range"};
  static constexpr StringRef copiers[] = {
      "list",      "tuple",    "set",    "frozenset", "dict",    "sorted", "sum",  "zip",     "map",
      "enumerate", "reversed", "filter", "getattr",   "product", "prod",   "copy", "deepcopy"};
  // Of logging, PyTorch and NumPy, and of strings.
  static constexpr StringRef hostReaders[] = {
      "debug",      "info",   "warning",   "warn",  "error", "warning_once", "info_once",
      "debug_once", "tensor", "as_tensor", "array", "zeros", "ones",         "empty",
      "full",       "rand",   "randn",     "join",  "format"};
  StringRef name = getFinalName(call);
  llvm::SaveAndRestore current(site, where->function ? std::optional(Site{&call, Use::Any, where})
                                                     : std::nullopt);
  bool isMethod = call[0].kind == ExprKind::Attribute;
  Values owners = isMethod ? resolve(call[0][0], where) : Values();
  if (owners.size() == 1 && getVariables(owners[0]) && (name == "setdefault" || name == "pop"))
    forgetItem(std::exchange(owners, {})[0], call.operands.size() > 1 ? &call[1] : nullptr);
  Values callees = isMethod ? Values() : resolve(call[0], where);
  for (const Value &owner : owners)
    llvm::append_range(callees, resolveAttribute(owner, name));
  for (const Value &callee : callees) {
    if (where->isRun && callee.is<Function>() && called.insert(callee.getAddress()).second)
      exposedFunctions.erase(callee.getAddress());
    queue.emplace_back(callee, Use::Parts);
    // `load(name)` counts as the `import_module(name)` in it.
    if (where->isRun && !where->function && callee.is<Function>() && !isBuiltIn(callee))
      if (std::optional<size_t> position = findImportedParameter(*callee.as<Function>());
          position && *position + 1 < call.operands.size()) {
        const ast::Expr *argument = call.operands[*position + 1];
        const ast::Expr *operands[] = {
            &call[0], argument->kind == ExprKind::Keyword ? &(*argument)[0] : argument};
        ast::Expr direct = call;
        direct.operands = operands;
        visitReflection(direct, "import_module", where);
      }
  }

  bool isOwn = callees.size() == 1 &&
               (isBuiltIn(callees[0]) || name == "exec" || name == "eval" || name == "locals");
  if (name == "setattr" || name == "delattr")
    classChangers.insert(where->function);
  if ((isOwn || isPatch(call)) && visitReflection(call, name, where))
    return;
  if (Namespace *module = getModule(*where->scope);
      module && (name == "_getframe" || name == "currentframe") && !where->function)
    forgetNames(*module);
  bool isHosts = isMethod && llvm::all_of(callees, [](const Value &callee) {
                   return callee.is<Error>() || isBuiltIn(callee);
                 });
  Use use = Use::Any;
  if ((isOwn && llvm::is_contained(readers, name)) ||
      (isHosts && llvm::is_contained(hostReaders, name)))
    use = Use::Read;
  else if (isOwn && (llvm::is_contained(copiers, name) ||
                     ((name == "min" || name == "max") && call.operands.size() == 2)))
    use = Use::Parts;
  for (const ast::Expr *argument : call.operands.drop_front()) {
    bool isNamed = argument->kind == ExprKind::Keyword && !argument->text.empty();
    visit(argument, isNamed && use == Use::Parts ? Use::Any : use, where);
  }
}

void Effects::visitTarget(const ast::Expr *target, const Where &where) {
  if (!target)
    return;
  llvm::SaveAndRestore current(site, where->function ? std::optional(Site{target, {}, where})
                                                     : std::nullopt);
  if (target->kind == ExprKind::Name) {
    if (where->function)
      forgetVariable(target->text, where);
    return;
  }
  if (target->kind != ExprKind::Attribute && target->kind != ExprKind::Subscript) {
    for (const ast::Expr *part : target->operands)
      visitTarget(part, where);
    return;
  }
  const ast::Expr &object = (*target)[0];
  StringRef text = object.range.getText();
  if (target->kind == ExprKind::Subscript)
    visit(&(*target)[1], Use::Any, where);
  else if (text == "cls" || text.contains("__class__") || text.starts_with("type(") ||
           (text == where->self && text != "self"))
    classChangers.insert(where->function);
  if (text == "sys.modules" && target->kind == ExprKind::Subscript) {
    const ast::Expr &key = (*target)[1];
    if (std::optional<std::string> path = readPath(key, resolve(key, where)))
      return forgetName(getReplacedModules(evaluator), *path);
    if (where->isRun && !where->function && !outlined.contains(getModule(*where->scope)))
      forgetName(getReplacedModules(evaluator), anyImport);
  }
  // `globals()["N"] = ...` changes one name.
  if (Namespace *module = getModule(*where->scope);
      module && text == "globals()" && (*target).operands.back()->kind == ExprKind::String)
    return forgetName(*module, (*target)[1].text);
  for (const Value &owner : resolve(object, where)) {
    if (target->kind == ExprKind::Attribute)
      forgetAttribute(owner, target->text);
    else
      forgetItem(owner, &(*target)[1]);
  }
}

} // namespace tritonc::frontend
