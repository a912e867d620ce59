// The builtins that reach into objects, iterators, modules and the environment. The prelude builds
// most of Python's library on those with an underscore.

#include "Builtin.h"

#include "../AbstractClasses.h"
#include "../SpecialMethods.h"

#include "llvm/Support/Process.h"

namespace tritonc::frontend {

static Value next(Call &call) {
  const Value &iterator = call["iterator"];
  if (!iterator.is<Iterator>() && !iterator.is<Record>())
    call.reject("iterator", "an iterator");
  requireOrder(iterator);
  if (std::optional<Value> item =
          advance(iterator.is<Record>() ? wrapIterator(iterator) : iterator))
    return *item;
  if (Values fallback = call.items("default"); !fallback.empty())
    return fallback[0];
  raise("StopIteration", "this iterator has no more items");
}

static Value inAnyOrder(Call &call) {
  return isUnordered(call["items"]) ? makeTuple(iterateInAnyOrder(call["items"])) : call["items"];
}

/// `staticmethod`, `property` and their like give a copy of the function that is marked as such.
static Value markFunction(Call &call) {
  if (!call["function"].is<Function>())
    call.reject("function", "a function");
  Function function = *call["function"].as<Function>();
  function.attributes.set(makeString("__func__"), call["function"]);
  if (call.name == "staticmethod")
    function.isStatic = true;
  else if (call.name == "classmethod")
    function.kind = Function::Kind::ClassMethod;
  else if (call.name == "cached_property")
    function.kind = Function::Kind::CachedProperty;
  else
    function.kind = Function::Kind::Property;
  if ((call.name == "property" || call.name == "with_setter") && call.has("fset"))
    function.attributes.set(makeString("fset"), call["fset"]);
  return Value::of(std::move(function));
}

static Value makeSuper(Call &call) {
  if (!call.has("type"))
    return call.evaluator.getSuper();
  return Value::of(Super{call["type"], call["object"]});
}

static Value isCallable(Call &call) {
  const Value &object = call["object"];
  if (object.is<Record>())
    return makeBool(findInClass(getClass(object), "__call__").has_value());
  return makeBool(object.is<Function>() || object.is<Builtin>() || object.is<Class>() ||
                  object.is<BoundMethod>());
}

static Value isDerived(Call &call) {
  Values bases = call["base"].is<Sequence>() ? call.items("base") : Values{call["base"]};
  if (!call["type"].is<Class>() || call["type"].as<Class>()->hasHostBase ||
      !llvm::all_of(bases, [](const Value &base) { return base.is<Class>(); }))
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  bool derives = llvm::any_of(bases, [&](const Value &base) {
    return base.as<Class>()->name == "object" || isSubclass(call["type"], base);
  });
  if (!derives)
    llvm::for_each(bases, rejectVirtualSubclasses);
  return makeBool(derives);
}

/// Whether to print a value runs code of the user's.
static Value hasOwnText(Call &call) {
  Values pending = {call["object"]};
  llvm::DenseSet<const void *> seen;
  while (!pending.empty()) {
    Value value = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(value.getAddress()).second)
      continue;
    if (hasUserMethod(value, "__str__") || hasUserMethod(value, "__repr__"))
      return makeBool(true);
    if (value.is<Sequence>() || value.is<Record>())
      llvm::append_range(pending, getParts(value));
    if (auto *dict = value.as<Dict>())
      for (const auto &[key, item] : dict->getItems())
        pending.insert(pending.end(), {key, item});
  }
  return makeBool(false);
}

static Namespace *getNamespace(const Value &object) {
  if (auto *type = object.as<Class>())
    return type->members;
  return object.is<Namespace *>() ? *object.as<Namespace *>() : nullptr;
}

/// The names that an instance, a class or a module holds itself.
static Value listOwnNames(Call &call) {
  Values names;
  if (auto *record = call["object"].as<Record>()) {
    for (const auto &field : record->fields)
      names.push_back(makeString(field.first));
    return makeTuple(std::move(names));
  }
  Namespace *space = getNamespace(call["object"]);
  if (!space || !space->getSource().isUserCode)
    call.reject("object", "a module");
  rejectUnknown(space->getWildcard().value_or(Value()));
  for (StringRef name : space->getBoundNames()) {
    if (std::shared_ptr<Error> doubt = space->getBinding(name).doubt)
      throw Error(*doubt);
    names.push_back(makeString(name.str()));
  }
  return makeTuple(std::move(names));
}

/// A tuple with what the object itself holds under a name, known or not. Empty if it holds nothing.
static Value findOwn(Call &call) {
  StringRef name = call.string("name");
  if (auto *record = call["object"].as<Record>())
    return makeTuple(record->find(name) ? Values{*record->find(name)} : Values());
  Namespace *space = getNamespace(call["object"]);
  if (!space)
    call.reject("object", "a module");
  if (std::shared_ptr<Error> doubt = space->getBinding(name).doubt)
    throw Error(*doubt);
  std::optional<Value> value = space->find(name);
  if (!value)
    rejectUnknown(space->getWildcard().value_or(Value()));
  return makeTuple(value ? Values{*value} : Values());
}

/// Each annotated name of a class's own body, with the text of its annotation.
static Value listAnnotations(Call &call) {
  Values pairs;
  Namespace *members = getNamespace(call["type"]);
  for (const ast::Stmt *stmt : members ? members->getSource().body : ast::Block())
    if (stmt->kind == ast::Stmt::Kind::AnnAssign)
      pairs.push_back(makeTuple(
          {makeString((*stmt)[0].text.str()), makeString((*stmt)[1].range.getText().str())}));
  return makeTuple(std::move(pairs));
}

/// A tuple with what a method such as `__abs__` gives. Empty if the object's class lacks it.
static Value callOwn(Call &call) {
  std::optional<Value> result =
      callSpecial(call["object"], call.string("name"), call.items("arguments"));
  return makeTuple(result ? Values{*result} : Values());
}

static Value listFields(Call &call) {
  Values names;
  for (const Class::Field &field : call["type"].as<Class>()->fields)
    names.push_back(makeString(field.name));
  return makeTuple(std::move(names));
}

static Value copyShallowly(Call &call) {
  Value copy = copyOneOf<Sequence, Dict, Record>(call["object"]);
  if (call["object"].is<Iterator>())
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  spendItems(copy.is<Dict>() ? copy.as<Dict>()->getItems().size()
                             : (copy.isNone() ? 0 : getParts(copy).size()));
  return copy.isNone() || call["object"].getMember() ? call["object"] : copy;
}

static Value makeMember(Call &call) {
  Value member = copyOneOf<bool, Integer, double, std::string, Sequence, DType>(call["value"]);
  if (member.isNone())
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  member.setMember(std::make_shared<EnumMember>(
      EnumMember{call["type"], call["name"], call["value"], call.flag("plain")}));
  return member;
}

/// Gives a set other items.
static Value refill(Call &call) {
  auto *set = call["self"].as<Sequence>();
  if (!set || set->isFrozen)
    call.reject("self", "a list");
  Value items = makeSet(iterateInAnyOrder(call["items"]));
  call.evaluator.checkStorable(items);
  call.evaluator.willChange(call["self"]);
  set->items = getParts(items);
  return {};
}

static Value makeCache(Call &) {
  Value cache = Value::of(Dict());
  cache.setAgeless();
  return cache;
}

/// A build must not depend on the shell that it is started from, so a variable that is set there is
/// neither taken nor passed over.
static Value readEnvironment(Call &call) {
  StringRef name = call.string("name");
  if (std::optional<StringRef> text = call.evaluator.getLibrary().useDefine(name)) {
    Value value = *call.evaluator.findDefine(name);
    return value.is<std::string>() ? value : makeString(text->str());
  }
  if (llvm::sys::Process::GetEnv(name))
    throwError(Error::Kind::NeedsHost,
               fmt::format("the environment variable `{0}` is set; unset it, or give its value "
                           "with `-D {0}=VALUE`",
                           name));
  return {};
}

static Value findModule(Call &call) {
  Namespace &own = call.evaluator.getCallersModule();
  Namespace *module = own.getName() == call.string("name")
                          ? &own
                          : call.evaluator.findLoadedModule(call.string("name"));
  if (!module)
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  return Value::of(module);
}

ArrayRef<Builtin> getObjectBuiltins() {
  static constexpr Builtin table[] = {
      {"iter", "items", [](Call &call) { return makeIterator(call["items"]); }},
      {"next", "iterator, *default", next},
      {"staticmethod", "function", markFunction},
      {"classmethod", "function", markFunction},
      {"property", "function, fset=None", markFunction},
      {"super", "type=None, object=None", makeSuper},
      {"callable", "object", isCallable},
      {"issubclass", "type, base", isDerived},
      {"setattr", "object, name, value",
       [](Call &call) {
         call.evaluator.setAttribute(call["object"], call.string("name"), call["value"]);
         return Value();
       }},
      {"delattr", "object, name",
       [](Call &call) {
         call.evaluator.setAttribute(call["object"], call.string("name"), std::nullopt);
         return Value();
       }},
      {"_set_field", "object, name, value",
       [](Call &call) {
         call.evaluator.setField(call["object"], call.string("name"), call["value"]);
         return Value();
       }},
      {"_cached_property", "function", markFunction},
      {"_with_setter", "function, fset", markFunction},
      {"_in_any_order", "items", inAnyOrder},
      {"_own_names", "object", listOwnNames},
      {"_own", "object, name", findOwn},
      {"_special", "object, name, *arguments", callOwn},
      {"_is_known", "items",
       [](Call &call) { return makeBool(!call.items("items")[0].is<Error>()); }},
      {"_has_own_text", "object", hasOwnText},
      {"_is_instance", "object", [](Call &call) { return makeBool(call["object"].is<Record>()); }},
      {"_is_function", "object",
       [](Call &call) { return makeBool(call["object"].is<Function>()); }},
      {"_address", "object",
       [](Call &call) { return makeString(fmt::format("{}", call["object"].getAddress())); }},
      {"_annotations", "type", listAnnotations},
      {"_bases", "type", [](Call &call) { return makeTuple(call["type"].as<Class>()->bases); }},
      {"_field_names", "type", listFields},
      {"_copy", "object", copyShallowly},
      {"_member", "type, name, value, plain", makeMember},
      {"_refill", "self, items", refill},
      {"_cache", "", makeCache},
      {"_is_importing", "", [](Call &call) { return makeBool(call.evaluator.isImporting()); }},
      {"_is_called_by_python", "",
       [](Call &call) { return makeBool(call.evaluator.isCalledByPlainPython()); }},
      {"_callers_module", "",
       [](Call &call) { return Value::of(&call.evaluator.getCallersModule()); }},
      {"_find_module", "name", findModule},
      {"_read_environment", "name", readEnvironment},
  };
  return table;
}

} // namespace tritonc::frontend
