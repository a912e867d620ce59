// The walk over code that cannot be run, for the names and objects that it may change.

#include "Effects.h"

#include "Annotations.h"
#include "ComputedImports.h"
#include "KernelLayers.h"
#include "ProgramState.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;
using StmtKind = ast::Stmt::Kind;

static bool mentionsJit(const ast::Expr *decorator) { return getFinalName(*decorator) == "jit"; }

static Namespace &getImportedModules(Evaluator &evaluator) {
  return **evaluator.getLibraryModule("_host").find("_imported_modules")->as<Namespace *>();
}

/// Whether an expression gives the names of a module that it does not spell.
static bool isSomeModule(const ast::Expr &expr) {
  return expr.kind == ExprKind::Call ? getFinalName(expr) == "getmodule"
                                     : expr.kind == ExprKind::Attribute &&
                                           (expr.text == "f_globals" || expr.text == "f_locals");
}

/// The module that a frame or an object is likely to be of: the one whose statement is at fault.
static Namespace &getRunningModule(Evaluator &evaluator, const Error &doubt) {
  const SourceFile *file = doubt.diagnostic.range.file;
  std::optional<Value> module =
      file ? getImportedModules(evaluator)
                 .getBinding(evaluator.getLibrary().examine(file->getPath()).canonical)
                 .value
           : std::nullopt;
  return module && module->is<Namespace *>() ? **module->as<Namespace *>()
                                             : evaluator.getMainModule();
}

/// The outermost package around the module of a scope, or null.
static Namespace *findPackage(Evaluator &evaluator, const Scope &scope) {
  Namespace *module = getModule(scope);
  Namespace *top =
      module ? evaluator.findLoadedModule(module->getName().split('.').first) : nullptr;
  return top && !top->getSource().directory.empty() ? top : nullptr;
}

static Namespace *findHome(const Value &object) {
  if (isBuiltIn(object))
    return nullptr;
  if (auto *function = object.as<Function>())
    return getModule(*function->closure);
  if (auto *type = object.as<Class>())
    return getModule(*type->members->getScope());
  return object.is<Namespace *>() ? *object.as<Namespace *>() : nullptr;
}

/// The expressions that an argument or the header of a loop hands over as they are.
static ast::Exprs listHanded(const ast::Expr *const &expr) {
  bool holds = llvm::is_contained(
      {ExprKind::Tuple, ExprKind::List, ExprKind::Keyword, ExprKind::Starred}, expr->kind);
  return holds ? expr->operands : ast::Exprs(expr);
}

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
  for (const ast::Expr *item :
       stmt.kind == StmtKind::For && where->isRun ? listHanded(stmt.operands[1]) : ast::Exprs())
    if (item->kind == ExprKind::Name)
      for (const auto &[layer, setting] : listEdits(stmt.body, resolve(*item, where)))
        forgetAttribute(layer, setting);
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
  if (use == Use::Any && isSomeModule(*expr) &&
      (where->isRun || !findPackage(evaluator, *where->scope))) {
    forgetNames(getRunningModule(evaluator, *doubt));
    // `getmodule` takes a function, a class or a module.
    if (expr->kind == ExprKind::Call && expr->operands.size() > 1)
      for (const Value &object : resolve((*expr)[1], where))
        if (Namespace *home = findHome(object))
          forgetNames(*home);
    // Another module may call the function too.
    called.erase(where->function);
  }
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

/// `mock.patch` and its variants, which may name their target with a string.
static bool isPatch(const ast::Expr &call) {
  StringRef text = call[0].range.getText();
  if (!text.consume_back(".multiple"))
    text.consume_back(".dict");
  return text.ends_with("mock.patch") ||
         (text == "patch" && call.range.file->getText().contains("mock import"));
}

static ast::Stmt makeImport(SourceRange range) {
  ast::Stmt stmt;
  stmt.kind = StmtKind::Import;
  stmt.range = range;
  return stmt;
}

/// The absolute dotted name that an argument gives, if that is known.
static std::optional<std::string> readPath(const ast::Expr &argument, const Values &values) {
  StringRef text = argument.kind == ExprKind::String ? argument.text : "";
  if (argument.kind == ExprKind::Name && values.size() == 1 && values[0].is<std::string>())
    text = *values[0].as<std::string>();
  return text.empty() || text.starts_with(".") ? std::nullopt : std::optional(text.str());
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

/// The calls that reach names or attributes without spelling them. Returns whether that is all.
bool Effects::visitReflection(const ast::Expr &call, StringRef callee, const Where &where) {
  size_t count = call.operands.size() - 1;
  bool imports = isImport(callee) || runsModule(callee);
  if (runsModule(callee) || (count > 0 && (imports || isPatch(call)))) {
    Values targets = runsModule(callee) ? Values() : resolve(call[1], where);
    std::optional<std::string> path =
        runsModule(callee) ? std::nullopt : readPath(call[1], targets);
    // `patch.dict` and `patch.multiple` also take the object itself.
    bool isObject = !targets.empty() && llvm::none_of(targets, [](const Value &target) {
      return target.is<Error>() || target.is<std::string>();
    });
    auto import = [&](StringRef name) {
      return visitImport(makeImport(call.range), {name, "_", call.range}, where);
    };
    auto isParameter = [&](const ast::Expr &name) {
      Value function = exposedFunctions.lookup(where->function);
      return name.kind == ExprKind::Name && function.is<Function>() &&
             llvm::is_contained(listImportedParameters(*function.as<Function>()), name.text);
    };
    if (path && callee == "patch") {
      auto [owner, name] = StringRef(*path).rsplit('.');
      forgetAttribute(import(owner), name);
    } else if (path) {
      queue.emplace_back(import(*path), isImport(callee) ? Use::Read : Use::Any);
    } else if (where->isRun && isImport(callee) && isParameter(call[1])) {
      // Its callers say which module that is.
    } else if (Namespace *package = imports && (where->function || !where->isRun)
                                        ? findPackage(evaluator, *where->scope)
                                        : nullptr) {
      // Packages find their own parts in this way. Those are there to be read, once.
      // A loader gets a path instead, and code needs its own place to name one of those parts.
      StringRef text = call.range.file->getText();
      bool isOfOtherCode =
          callee == "exec_module" && !text.contains("__file__") && !text.contains("__path__");
      if (where->isRun && !isOfOtherCode && called.insert(package).second)
        for (const std::string &name : listModulesIn(*package))
          import(name);
    } else if (!outlined.contains(getModule(*where->scope)) &&
               (imports || (where->isRun && !isObject))) {
      Namespace &imported = getImportedModules(evaluator);
      SmallVector<Namespace *> modules(imports ? 0 : 1, &evaluator.getMainModule());
      for (StringRef file : imported.getBoundNames())
        modules.push_back(*imported.getBinding(file).value->as<Namespace *>());
      for (Namespace *module : modules) {
        if (!imports)
          forgetNames(*module);
        else if (module != &getRunningModule(evaluator, *doubt))
          for (StringRef name : listConstants(*module))
            forgetName(*module, name);
      }
      forgetName(getReplacedModules(evaluator), imports ? anyImport : anyPatch);
      called.erase(where->function);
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
  if (isMethod && isSomeModule(call[0][0]) &&
      !llvm::is_contained({"get", "keys", "values", "items", "copy"}, name))
    visit(&call[0][0], Use::Any, where);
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
    if (!where->isRun || !callee.is<Function>() || isBuiltIn(callee))
      continue;
    // `load(name)` counts as the `import_module(name)` in it.
    ArrayRef<ast::Parameter> parameters = callee.as<Function>()->parameters;
    for (StringRef imported : listImportedParameters(*callee.as<Function>())) {
      const auto *parameter =
          llvm::find_if(parameters, [&](auto &each) { return each.name == imported; });
      const ast::Expr *argument = findArgument(call, imported, parameter - parameters.begin());
      static const ast::Expr unknown;
      const ast::Expr *operands[] = {&call[0], argument ? argument : &unknown};
      ast::Expr direct = call;
      direct.operands = operands;
      visitReflection(direct, "import_module", where);
    }
    for (const ast::Expr *const &argument : call.operands.drop_front())
      for (const ast::Expr *item : listHanded(argument))
        if (isDottedName(*item))
          for (const auto &[layer, setting] :
               listEdits(callee.as<Function>()->body, resolve(*item, where)))
            forgetAttribute(layer, setting);
  }

  bool isOwn = callees.size() == 1 &&
               (isBuiltIn(callees[0]) || name == "exec" || name == "eval" || name == "locals");
  if (name == "setattr" || name == "delattr")
    classChangers.insert(where->function);
  // A loader is any object. The others are functions of modules, and their names common ones.
  bool isUnseen = callees.empty() ? name.ends_with("_module") : callees[0].is<Error>();
  if ((isOwn || isPatch(call) || (isUnseen && runsModule(name))) &&
      visitReflection(call, name, where))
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
    visit(argument, isNamed && (use == Use::Parts || argument->text == "file") ? Use::Any : use,
          where);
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
  if (isSomeModule(object))
    visit(&object, Use::Any, where);
  // `globals()["N"] = ...` changes one name.
  if (Namespace *module = getModule(*where->scope);
      module && text == "globals()" && (*target).operands.back()->kind == ExprKind::String)
    return forgetName(*module, (*target)[1].text);
  Values owners = resolve(object, where);
  if (object.kind == ExprKind::Call && object.operands.size() > 1 && isImport(getFinalName(object)))
    if (std::optional<std::string> path = readPath(object[1], resolve(object[1], where)))
      owners.push_back(visitImport(makeImport(object.range), {*path, "_", object.range}, where));
  for (const Value &owner : owners) {
    if (target->kind == ExprKind::Attribute)
      forgetAttribute(owner, target->text);
    else
      forgetItem(owner, &(*target)[1]);
  }
}

} // namespace tritonc::frontend
