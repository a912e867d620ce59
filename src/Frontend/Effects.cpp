#include "Effects.h"

#include "AbstractClasses.h"
#include "KernelLayers.h"
#include "Sketches.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;

Namespace *getModule(const Scope &scope) {
  for (const Scope *each = &scope; each; each = each->parent.get())
    if (each->space && each->space->getSource().kind == Namespace::Kind::Module)
      return each->space;
  return nullptr;
}

Namespace &getReplacedModules(Evaluator &evaluator) {
  return **evaluator.getLibraryModule("_host").find("_replaced_modules")->as<Namespace *>();
}

bool isBuiltIn(const Value &value) {
  if (auto *module = value.as<Namespace *>())
    return !(*module)->getSource().isUserCode && (*module)->getSource().directory.empty();
  if (auto *function = value.as<Function>())
    return isPrelude(function->range.file) && function->closure && function->closure->space;
  if (auto *type = value.as<Class>())
    return !type->members || !type->members->getSource().isUserCode;
  return value.is<Builtin>();
}

static bool isJit(const Value &value) {
  return value.is<Function>() && value.as<Function>()->kind == Function::Kind::Jit;
}

Namespace *getVariables(const Value &value) {
  Value *variables = value.is<Record>() ? value.as<Record>()->find("_environment") : nullptr;
  return variables && variables->is<Namespace *>() ? *variables->as<Namespace *>() : nullptr;
}

/// The key of a dict, as far as the source spells it out.
static std::optional<Value> readKey(const ast::Expr *key) {
  if (key && key->kind == ExprKind::String)
    return Value::of(key->text.str());
  int64_t number = 0;
  if (key && key->kind == ExprKind::Int && !key->text.getAsInteger(10, number))
    return makeInteger(number);
  return std::nullopt;
}

//===--- Entry points -----------------------------------------------------===//

void Effects::start(SourceRange where, const Error &cause, llvm::function_ref<void()> body) {
  doubt = std::make_shared<Error>(
      makeError(Error::Kind::NeedsHost,
                "this may change the value, and cannot be run at compile time", where));
  doubt->isLocated = true;
  doubt->diagnostic.addNote(cause.diagnostic.range, cause.diagnostic.message);
  walk(body);
}

void Effects::walk(llvm::function_ref<void()> body) {
  // The walk visits each function once, so it needs no budget, and must not stop halfway.
  NoBudget unlimited;
  body();
  for (const Site &each : std::exchange(stale, {}))
    each.use ? visit(each.expr, *each.use, each.where) : visitTarget(each.expr, each.where);
  while (!queue.empty()) {
    auto [value, use] = std::move(queue.back());
    queue.pop_back();
    expose(value, use);
  }
  seen.clear();
}

void Effects::assumeRun(const ast::Stmt &stmt, std::shared_ptr<Scope> scope, const Error &cause) {
  start(stmt.range, cause, [&] {
    // The statement may be a temporary, and `noteLoaded` may walk it again.
    auto kept = std::make_shared<std::pair<ast::Stmt, Context>>(
        stmt, Context{.scope = scope, .isRun = true});
    kept->second.body = {&kept->first};
    visit(stmt, Where(kept, &kept->second));
  });
}

void Effects::assumeRun(const ast::Expr &expr, std::shared_ptr<Scope> scope, const Error &cause) {
  start(expr.range, cause, [&] {
    visit(&expr, Use::Any, std::make_shared<Context>(Context{.scope = scope, .isRun = true}));
  });
}

Values Effects::assumePicked(const ast::Expr &expr, std::shared_ptr<Scope> scope,
                             const Error &cause) {
  Values picked;
  start(expr.range, cause, [&] {
    Where where = std::make_shared<Context>(Context{scope});
    visit(&expr[0], Use::Read, where);
    for (const ast::Expr *arm : expr.operands.drop_front())
      llvm::append_range(picked, resolve(*arm, where));
  });
  return picked;
}

void Effects::assumeImported(Namespace &outline, const SourceFile &file) {
  if (!importer)
    return;
  SourceLibrary &library = evaluator.getLibrary();
  waiting[library.examine(file.getPath()).canonical].insert({importer.get(), {importer, doubt}});
  // The functions that the host is handed lead to most of a large package, so from those only the
  // files that they name are followed.
  if (!importer->isRun && outlined.contains(getModule(*importer->scope)))
    return;
  auto [entry, isNew] = outlined.try_emplace(&outline, false);
  if (!isNew && (entry->second || !importer->isRun))
    return;
  entry->second = importer->isRun;
  visitOutline(
      library.parse(file).body, outline,
      std::make_shared<Context>(Context{.scope = outline.getScope(), .isRun = importer->isRun}));
}

void Effects::giveAway(ArrayRef<Value> values, SourceRange where, const Error &cause) {
  start(where, cause, [&] {
    for (const Value &value : values)
      queue.emplace_back(value, Use::Any);
  });
}

void Effects::forgetNames(Namespace &space, SourceRange where, const Error &cause) {
  start(where, cause, [&] { forgetNames(space); });
}

void Effects::watch(const void *owner, StringRef name) {
  if (!site)
    return;
  std::vector<Site> &sites = watchers[{owner, name}];
  if (sites.empty() || sites.back().expr != site->expr)
    sites.push_back(*site);
}

void Effects::noteChange(const void *owner, StringRef name) {
  auto entry = watchers.find({owner, name});
  if (entry == watchers.end())
    return;
  llvm::append_range(stale, entry->second);
  watchers.erase(entry);
}

void Effects::clear() {
  exposedFunctions.clear();
  classChangers.clear();
  watchers.clear();
  stale.clear();
  outlined.clear();
  called.clear();
}

//===--- From expressions to values ---------------------------------------===//

Values Effects::resolveName(StringRef name, const Where &where) {
  if (auto local = where->locals.find(name); local != where->locals.end())
    return local->second;
  for (const Scope *scope = where->scope.get(); scope; scope = scope->parent.get()) {
    if (const auto *entry = scope->variables.find(name); entry != scope->variables.end()) {
      watch(scope, name);
      return {entry->second};
    }
    if (!scope->space)
      continue;
    watch(scope->space, name);
    if (std::optional<Value> value = scope->space->getBinding(name).value)
      return {*value};
  }
  std::optional<Value> value = evaluator.getLibraryModule("builtins").find(name);
  return value ? Values{*value} : Values();
}

Values Effects::resolveAttribute(const Value &owner, StringRef name) {
  static constexpr StringRef readers[] = {"get",   "keys",  "values", "items",   "copy",
                                          "index", "count", "union",  "issubset"};
  auto lend = [&](Use use) {
    queue.emplace_back(owner, use);
    return Values();
  };
  if (name == "__dict__" || name == "__class__")
    return lend(Use::Any);
  if (auto *module = owner.as<Namespace *>()) {
    watch(*module, name);
    if (isBuiltIn(owner))
      return {(*module)->find(name).value_or(Value::of(*doubt))};
    if (std::optional<Value> member = (*module)->getBinding(name).value)
      return {*member};
    if (Namespace *inner = evaluator.findLoadedModule(((*module)->getName() + "." + name).str()))
      return {Value::of(inner)};
    queue.emplace_back((*module)->getBinding("__getattr__").value.value_or(Value()), Use::Parts);
    return {};
  }
  if (auto *type = owner.as<Class>()) {
    watch(type->members, name);
    std::optional<Value> member = findInClass(owner, name);
    if (member && member->is<Function>() && !member->as<Function>()->isStatic)
      lend(Use::Parts);
    if (!member && name == "register" && isAbstract(owner))
      for (const Value &each : llvm::concat<const Value>(ArrayRef(owner), type->bases))
        if (!isBuiltIn(each))
          forgetName(*each.as<Class>()->members, registeredKey);
    return member ? Values{*member} : Values();
  }
  if (auto *record = owner.as<Record>(); record && !getVariables(owner)) {
    watch(owner.getAddress());
    const Value *field = record->find(name);
    if (field)
      return {*field};
    return lend(isBuiltIn(record->type) && name == "all_kwargs" ? Use::Parts : Use::Any);
  }
  if (auto *function = owner.as<Function>()) {
    if (Namespace *module = getModule(*function->closure); module && name == "__globals__")
      forgetNames(*module);
    if (isJit(owner) && name == "fn")
      return {findLayerAttribute(evaluator, owner, name).value_or(owner)};
    if (isJit(owner) && (name == "add_pre_run_hook" || name == "pre_run_hooks"))
      forgetAttribute(listLayers(owner).back(), "pre_run_hooks");
    if (isJit(owner) && isSetting(name)) {
      Values values;
      for (const Value &layer : listLayersWith(owner, name)) {
        watch(layer.getAddress());
        const Value *assigned = layer.as<Function>()->attributes.find(makeString(name.str()));
        values.push_back(assigned ? *assigned : *findLayerAttribute(evaluator, layer, name));
        // An empty list of configs stands for one that only Triton has.
        if (name == "configs" && values.back().is<Error>())
          forgetAttribute(layer, name);
      }
      return values;
    }
    if (name == "_unsafe_update_src")
      forget(owner);
    return name == "__name__" ? Values() : lend(Use::Any);
  }
  if (owner.is<Sequence>() || owner.is<Dict>())
    watch(owner.getAddress());
  return lend(llvm::is_contained(readers, name) ? Use::Parts : Use::Any);
}

Values Effects::resolveItem(const ast::Expr &expr, const Where &where) {
  visit(&expr[1], Use::Read, where);
  std::optional<Value> key = readKey(&expr[1]);
  if (expr[0].range.getText() == "sys.modules") {
    Namespace *module = expr[1].text == "__name__" ? getModule(*where->scope)
                                                   : evaluator.findLoadedModule(expr[1].text);
    return module ? Values{Value::of(module)} : Values();
  }
  Values items;
  for (const Value &owner : resolve(expr[0], where)) {
    if (owner.is<Sequence>() || owner.is<Dict>())
      watch(owner.getAddress());
    if (auto *dict = owner.as<Dict>(); dict && key) {
      if (const Value *item = dict->find(*key))
        items.push_back(*item);
    } else if (dict) {
      llvm::append_range(items, llvm::make_second_range(dict->getItems()));
    } else if (owner.is<Sequence>() && expr[1].kind != ExprKind::Slice) {
      llvm::append_range(items, owner.as<Sequence>()->items);
    } else {
      bool isOnlyRead = owner.is<Class>() && !findInClass(owner, "__class_getitem__");
      queue.emplace_back(owner, isOnlyRead ? Use::Read : Use::Parts);
    }
  }
  return items;
}

Values Effects::resolve(const ast::Expr &expr, const Where &where) {
  Values values = resolveDirectly(expr, where);
  llvm::SmallPtrSet<const void *, 4> expanded;
  for (size_t i = 0; i < values.size(); ++i)
    if (auto *unknown = values[i].as<Error>();
        unknown && unknown->aliases && expanded.insert(unknown->aliases.get()).second)
      llvm::append_range(values, *unknown->aliases);
  return values;
}

Values Effects::resolveDirectly(const ast::Expr &expr, const Where &where) {
  if (expr.kind == ExprKind::Name)
    return resolveName(expr.text, where);
  if (expr.kind == ExprKind::Subscript)
    return resolveItem(expr, where);
  Values values;
  // To read a member of `inspect.getmodule(f)` leaves that module as it is.
  if (expr.kind == ExprKind::Attribute && expr[0].kind == ExprKind::Call &&
      getFinalName(expr[0]) == "getmodule" && expr.text != "__dict__") {
    visit(&expr[0], Use::Read, where);
    return values;
  }
  if (expr.kind != ExprKind::Attribute) {
    visit(&expr, Use::Any, where);
    return values;
  }
  for (const Value &owner : resolve(expr[0], where))
    llvm::append_range(values, resolveAttribute(owner, expr.text));
  return values;
}

//===--- The walk over values ---------------------------------------------===//

/// Whether using an instance as an operand may run the user's code.
static bool hasOperators(const Value &type) {
  Values types = type.as<Class>()->bases;
  types.push_back(type);
  return llvm::any_of(types, [](const Value &each) {
    if (isBuiltIn(each))
      return false;
    Namespace &members = *each.as<Class>()->members;
    return llvm::any_of(members.getBoundNames(), [&](StringRef name) {
      auto *method = members.getBinding(name).value->as<Function>();
      return name.starts_with("__") && !name.ends_with("init__") && method &&
             !isPrelude(method->range.file);
    });
  });
}

static Values listContents(const Value &container) {
  if (auto *sequence = container.as<Sequence>())
    return sequence->items;
  auto items = llvm::make_second_range(container.as<Dict>()->getItems());
  return {items.begin(), items.end()};
}

void Effects::expose(const Value &value, Use use) {
  if (value.isNone() ||
      !seen.try_emplace({value.getAddress(), static_cast<int>(use)}, value).second)
    return;
  auto exposeAll = [&](const auto &parts) {
    for (const Value &part : parts)
      queue.emplace_back(part, use == Use::Read ? Use::Read : Use::Any);
  };
  // Whoever reads a list may print its items.
  if (use == Use::Read && (value.is<Sequence>() || value.is<Dict>()))
    for (const Value &part : listContents(value)) {
      if (part.is<Sequence>() || part.is<Dict>())
        queue.emplace_back(part, Use::Read);
      if (part.is<Record>())
        queue.emplace_back(findInClass(getClass(part), "__repr__").value_or(Value()), Use::Parts);
    }
  bool isLost = use == Use::Any && !value.isAgeless();
  if (auto *unknown = value.as<Error>()) {
    for (const Value &alias : unknown->aliases ? ArrayRef(*unknown->aliases) : ArrayRef<Value>())
      queue.emplace_back(alias, use);
  } else if (auto *sequence = value.as<Sequence>()) {
    if (use != Use::Read) {
      exposeAll(sequence->items);
      queue.emplace_back(sequence->type, Use::Parts);
    }
    if (isLost && sequence->kind != Sequence::Kind::Tuple && !sequence->isFrozen)
      forget(value);
  } else if (auto *dict = value.as<Dict>(); dict && use != Use::Read) {
    exposeAll(llvm::make_first_range(dict->getItems()));
    exposeAll(llvm::make_second_range(dict->getItems()));
    if (isLost)
      forget(value);
  } else if (getVariables(value)) {
    if (isLost)
      forgetItem(value, nullptr);
  } else if (auto *record = value.as<Record>()) {
    if (hasOperators(record->type))
      use = Use::Any;
    if (use == Use::Read)
      return;
    exposeAll(llvm::make_second_range(record->fields));
    queue.emplace_back(record->type, Use::Parts);
    if (use == Use::Any && !findInClass(record->type, "_is_frozen"))
      forget(value);
  } else if (auto *iterator = value.as<Iterator>()) {
    for (const Value &source : iterator->sources)
      queue.emplace_back(source, Use::Parts);
    forget(value);
  } else if (use == Use::Read) {
    return;
  } else if (auto *view = value.as<DictView>()) {
    queue.emplace_back(view->dict, Use::Parts);
  } else if (auto *method = value.as<BoundMethod>()) {
    queue.emplace_back(method->self, method->self.is<Class>() ? Use::Parts : Use::Any);
    queue.emplace_back(method->function, Use::Parts);
  } else if (auto *proxy = value.as<Super>()) {
    queue.emplace_back(proxy->self, Use::Any);
  } else if (value.is<Function>()) {
    exposeFunction(value);
  } else if (value.is<Class>()) {
    exposeClass(value, use);
  } else if (auto *module = value.as<Namespace *>(); module && !isBuiltIn(value)) {
    exposeModule(**module, use);
  }
}

void Effects::exposeFunction(const Value &value) {
  const Function &function = *value.as<Function>();
  if (isJit(value) || isBuiltIn(value))
    return;
  for (const Value &attribute : llvm::make_second_range(function.attributes.getItems()))
    queue.emplace_back(attribute, Use::Any);
  if (!exposedFunctions.try_emplace(value.getAddress(), value).second)
    return;
  if (isPrelude(function.range.file)) {
    // As `functools.partial` makes: it holds what it was given.
    for (const Scope *scope = function.closure.get(); scope && !scope->space;
         scope = scope->parent.get())
      for (const Value &held : llvm::make_second_range(scope->variables))
        queue.emplace_back(held, held.is<Class>() ? Use::Parts : Use::Any);
    return;
  }
  for (const Value &fallback : llvm::make_second_range(function.definition->evaluated))
    queue.emplace_back(fallback, Use::Any);
  visitBody(function.parameters, function.body, function.expression,
            {.scope = function.closure,
             .function = value.getAddress(),
             .self = function.parameters.empty() ? "" : function.parameters[0].name,
             .isRun = called.contains(value.getAddress())});
}

void Effects::exposeClass(const Value &type, Use use) {
  Values types = type.as<Class>()->bases;
  types.push_back(type);
  llvm::erase_if(types, isBuiltIn);
  for (const Value &each : types) {
    Namespace &members = *each.as<Class>()->members;
    for (StringRef name : members.getBoundNames()) {
      Value member = *members.getBinding(name).value;
      if (member.is<Function>())
        exposeFunction(member);
      else if (name != "_members_" && name != "_dataclass_fields")
        queue.emplace_back(member, member.is<Class>() ? use : Use::Any);
      if (classChangers.contains(member.getAddress()))
        use = Use::Any;
    }
  }
  if (use != Use::Any || findInClass(type, "_members_"))
    return;
  for (const Value &each : types) {
    Namespace &members = *each.as<Class>()->members;
    for (StringRef name : members.getBoundNames())
      if (Value member = *members.getBinding(name).value;
          !member.is<Function>() && !member.is<Class>() && !name.starts_with("__") &&
          name != "_is_frozen" && name != "_is_unhashable" && name != "_dataclass_fields")
        forgetName(members, name);
    forgetName(members, "*");
  }
}

void Effects::exposeModule(Namespace &module, Use use) {
  if (use == Use::Any)
    return forgetNames(module);
  for (StringRef name : module.getBoundNames())
    if (Value member = *module.getBinding(name).value; !member.is<Namespace *>())
      queue.emplace_back(member, member.is<Class>() ? Use::Parts : Use::Any);
}

//===--- Forgetting -------------------------------------------------------===//

void Effects::forget(const Value &object) {
  evaluator.getJournal().willChange(object);
  object.setDoubt(doubt);
}

void Effects::forgetName(Namespace &space, StringRef name) {
  std::optional<Value> earlier = space.getBinding(name).value;
  if (!earlier || !earlier->is<Error>() || earlier->as<Error>()->aliases) {
    // It may still be there, and be changed through a name that no longer leads to it.
    if (earlier && !earlier->is<Namespace *>())
      queue.emplace_back(*earlier, earlier->is<Class>() ? Use::Parts : Use::Any);
    space.bind(name, {Value::of(*doubt), doubt});
  }
}

void Effects::forgetNames(Namespace &space) {
  // Without Triton's own names and the kernels, nothing would be left to compile.
  for (StringRef name : space.getBoundNames())
    if (Value value = *space.getBinding(name).value;
        !isBuiltIn(value) && !isJit(value) && !value.is<Namespace *>() &&
        !value.is<DeferredImport>() && name != "__name__")
      forgetName(space, name);
  forgetName(space, "*");
}

void Effects::forgetVariable(StringRef name, const Where &where) {
  if (where->locals.contains(name))
    return;
  for (std::shared_ptr<Scope> scope = where->scope; scope; scope = scope->parent) {
    if (auto *entry = scope->variables.find(name); entry != scope->variables.end()) {
      evaluator.getJournal().willBind(scope, name);
      queue.emplace_back(std::exchange(entry->second, Value::of(*doubt)), Use::Any);
      return watch(scope.get(), name);
    }
    if (scope->space && (scope->space->getBinding(name).value || !scope->parent)) {
      forgetName(*scope->space, name);
      return watch(scope->space, name);
    }
  }
}

void Effects::forgetAttribute(const Value &owner, StringRef name) {
  Namespace *space = owner.is<Namespace *>() ? *owner.as<Namespace *>() : nullptr;
  if (auto *type = owner.as<Class>())
    space = type->members;
  auto *record = owner.as<Record>();
  if (space) {
    forgetName(*space, name);
    watch(space, name);
  } else if (auto *function = owner.as<Function>()) {
    exposeFunction(owner);
    evaluator.getJournal().willChange(owner);
    function->attributes.set(Value::of(name.str()), Value::of(*doubt));
    if (changesCode(name))
      forget(owner);
  } else if (record && record->find(name) && !hasOperators(record->type)) {
    evaluator.getJournal().willChange(owner);
    queue.emplace_back(std::exchange(*record->find(name), Value::of(*doubt)), Use::Any);
    watch(owner.getAddress());
  } else {
    queue.emplace_back(owner, Use::Any);
  }
}

void Effects::forgetItem(const Value &owner, const ast::Expr *key) {
  std::optional<Value> known = readKey(key);
  if (Namespace *variables = getVariables(owner)) {
    if (!known)
      return forgetNames(*variables);
    forgetName(*variables, key->text);
    return watch(variables, key->text);
  }
  if (known && isSketch(owner))
    return owner.as<Dict>()->set(*known, Value::of(*doubt));
  // The aliases of an unknown owner are owners too.
  if (!owner.is<Error>())
    queue.emplace_back(owner, Use::Any);
}

} // namespace tritonc::frontend
