// Classes and their instances. Prelude/classes.tri builds dataclasses and enumerations on these.

#include "AbstractClasses.h"
#include "Evaluator.h"
#include "Host/HostPath.h"
#include "SpecialMethods.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::frontend {

using ExprKind = ast::Expr::Kind;

[[noreturn]] static void rejectClass(StringRef name) {
  throwError(Error::Kind::NeedsHost,
             fmt::format("the class `{}` needs host code, which is not run", name));
}

Value getClass(const Value &value) {
  if (const EnumMember *member = value.getMember())
    return member->type;
  if (auto *record = value.as<Record>())
    return record->type;
  return value.is<Sequence>() ? value.as<Sequence>()->type : Value();
}

static auto isSameAs(const Value &type) {
  return
      [address = type.getAddress()](const Value &other) { return other.getAddress() == address; };
}

bool isSubclass(const Value &type, const Value &base) {
  return type.is<Class>() &&
         (isSameAs(type)(base) || llvm::any_of(type.as<Class>()->bases, isSameAs(base)));
}

static std::optional<Value> findAmong(ArrayRef<Value> types, StringRef name) {
  for (const Value &type : types)
    if (Namespace *members = type.as<Class>()->members)
      if (std::optional<Value> member = members->find(name))
        return member;
  return std::nullopt;
}

std::optional<Value> findInClass(const Value &type, StringRef name) {
  std::optional<Value> member = findAmong(type, name);
  return member ? member : findAmong(type.as<Class>()->bases, name);
}

std::optional<Value> callSpecial(const Value &object, StringRef name, ArrayRef<Value> arguments) {
  // In place of metaclasses, the prelude has class methods such as `_class__len__`.
  bool isClass = object.is<Class>();
  Value type = isClass ? object : getClass(object);
  if (type.isNone())
    return std::nullopt;
  std::optional<Value> member = findInClass(type, isClass ? ("_class" + name).str() : name.str());
  if (!member)
    return std::nullopt;
  Evaluator &evaluator = *Evaluator::getCurrent();
  return evaluator.callWith(evaluator.bindMember(*member, type, isClass ? Value() : object),
                            arguments);
}

Value Evaluator::bindMember(const Value &member, const Value &type, const Value &self) {
  if (member.is<Record>())
    return callSpecial(member, "__get__", {self, type}).value_or(member);
  auto *function = member.as<Function>();
  if (!function || function->isStatic || member.getMember())
    return member;
  if (function->kind == Function::Kind::ClassMethod)
    return Value::of(BoundMethod{type, member});
  if (self.isNone())
    return member;
  if (function->kind != Function::Kind::Property &&
      function->kind != Function::Kind::CachedProperty)
    return Value::of(BoundMethod{self, member});
  Value result = callWith(member, self);
  if (HostPath *path = HostPath::find();
      path && function->kind == Function::Kind::CachedProperty && self.getBirth() < path->birth)
    return callWith(*getLibraryModule("_trace").find("_check_cached"), {member, result});
  if (function->kind == Function::Kind::CachedProperty && !frame->isInKernel)
    setField(self, function->name, result);
  return result;
}

/// Finds a name in a class or its bases. `self` is an instance, or None.
std::optional<Value> Evaluator::findMember(const Value &type, StringRef name, const Value &self) {
  DepthGuard guard(*this);
  spendOperations(1);
  std::optional<Value> member = findInClass(type, name);
  return member ? std::optional(bindMember(*member, type, self)) : std::nullopt;
}

Value Evaluator::getSuper() {
  std::optional<Value> type = findName("__class__");
  if (!type || frame->self.isNone())
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  return Value::of(Super{*type, frame->self});
}

/// Whether a user's class has a member that comes before an instance's own field of that name.
static bool hasDataDescriptor(const Value &type, StringRef name) {
  Value member = isBuiltIn(type) ? Value() : findInClass(type, name).value_or(Value());
  if (auto *function = member.as<Function>())
    return function->kind == Function::Kind::Property;
  return member.is<Record>() && hasUserMethod(member, "__get__") &&
         (hasUserMethod(member, "__set__") || hasUserMethod(member, "__delete__"));
}

/// The attributes that a class gives to itself and to its instances.
std::optional<Value> Evaluator::findClassAttribute(const Value &object, StringRef name) {
  if (auto *proxy = object.as<Super>()) {
    bool isClass = proxy->self.is<Class>();
    Value type = isClass ? proxy->self : getClass(proxy->self);
    rejectUnknown(proxy->self);
    if (!isSubclass(type, proxy->after))
      return std::nullopt;
    ArrayRef<Value> bases = type.as<Class>()->bases;
    if (!isSameAs(type)(proxy->after))
      bases = bases.drop_until(isSameAs(proxy->after)).drop_front();
    std::optional<Value> member = findAmong(bases, name);
    if (!member && !type.as<Class>()->hasHostBase)
      member = findInClass(*getLibraryModule("builtins").find("object"), name);
    return member ? std::optional(bindMember(*member, type, isClass ? Value() : proxy->self))
                  : std::nullopt;
  }
  if (auto *type = object.as<Class>()) {
    if (name == "__name__")
      return makeString(type->name);
    return findMember(object, name, {});
  }
  Value type = getClass(object);
  if (type.isNone())
    return std::nullopt;
  if (name == "__class__")
    return type;
  if (const EnumMember *member = object.getMember(); member && (name == "name" || name == "value"))
    return name == "name" ? member->name : member->value;
  if (auto *record = object.as<Record>();
      record && record->find(name) && !hasDataDescriptor(type, name))
    return *record->find(name);
  if (object.is<Record>() && name == "__dict__")
    return callWith(*getLibraryModule("builtins").find("vars"), object);
  if (auto *tuple = object.as<Sequence>())
    for (auto [field, item] : llvm::zip(type.as<Class>()->fields, tuple->items))
      if (field.name == name)
        return item;
  std::optional<Value> member;
  try {
    member = findMember(type, name, object);
  } catch (Error &error) {
    if (error.exceptionName != "AttributeError" || !hasUserMethod(object, "__getattr__"))
      throw;
  }
  return member ? member : callSpecial(object, "__getattr__", makeString(name.str()));
}

/// Whether the `__slots__` of a class and of all its bases leave no room for a field.
static bool lacksSlot(const Value &type, StringRef name) {
  auto excludes = [&](const Value &each) {
    std::optional<Value> slots = findAmong(each, "__slots__");
    if (!slots || slots->is<Error>())
      return false;
    Values names = slots->is<std::string>() ? Values{*slots} : iterateInAnyOrder(*slots);
    return llvm::none_of(names, [&](const Value &slot) {
      // A private name is stored with its class's name in front.
      std::string text = toString(slot);
      return text == name || text == "__dict__" || (text.starts_with("__") && name.ends_with(text));
    });
  };
  return !isBuiltIn(type) && excludes(type) && llvm::all_of(type.as<Class>()->bases, excludes);
}

void Evaluator::setField(const Value &object, StringRef name, std::optional<Value> value) {
  auto *record = object.as<Record>();
  auto *function = object.as<Function>();
  Namespace *space = object.is<Class>() ? object.as<Class>()->members : nullptr;
  if (auto *module = object.as<Namespace *>())
    space = *module;
  bool isFixed = frame->isInKernel && (!record || record->isComplete) &&
                 (frame->isJit || !collectTensors(value.value_or(Value())).empty() ||
                  !collectTensors(object).empty());
  if (isFixed || (!record && !function && !space))
    fail("cannot assign to an attribute of {}", describe(object));
  bool isThere = space    ? space->find(name).has_value()
                 : record ? record->find(name) != nullptr
                          : function->attributes.find(Value::of(name.str())) != nullptr;
  if (!isThere && (!value || (record && lacksSlot(record->type, name))))
    raise("AttributeError", fmt::format("{} has no attribute `{}`", describe(object), name));
  if (space)
    return space->bind(name, {std::move(value)});
  willChange(object);
  if (function && value)
    function->attributes.set(makeString(name.str()), *value);
  else if (function)
    function->attributes.erase(makeString(name.str()));
  else if (!value)
    llvm::erase_if(record->fields, [&](const auto &field) { return field.first == name; });
  else if (isThere)
    *record->find(name) = *value;
  else
    record->fields.emplace_back(name, *value);
}

void Evaluator::setAttribute(const Value &object, StringRef name, std::optional<Value> value) {
  if (object.is<Function>() && changesCode(name))
    fail("cannot assign to an attribute of {}", describe(object));
  if (!object.is<Record>())
    return setField(object, name, std::move(value));
  Value key = makeString(name.str());
  if (value ? callSpecial(object, "__setattr__", {key, *value})
            : callSpecial(object, "__delattr__", key))
    return;
  Value member = findInClass(getClass(object), name).value_or(Value());
  if (member.is<Record>() && (value ? callSpecial(member, "__set__", {object, *value})
                                    : callSpecial(member, "__delete__", object)))
    return;
  auto *property = member.as<Function>();
  if (name == "__class__" || name == "__dict__")
    fail("cannot assign to an attribute of {}", describe(object));
  if (!property || property->kind != Function::Kind::Property)
    return setField(object, name, std::move(value));
  const Value *setter = property->attributes.find(makeString("fset"));
  if (!setter || !value)
    raise("AttributeError", "cannot assign to an attribute of " + describe(object));
  callWith(*setter, {object, *value});
}

Value Evaluator::construct(const Value &type, Arguments arguments) {
  if (std::optional<Value> convert = findMember(type, "_class__call__", {}))
    return call(*convert, std::move(arguments));
  const Class &definition = *type.as<Class>();
  if (definition.hasHostBase || findInClass(type, "__new__") || findInClass(type, "__del__") ||
      findInClass(type, "__getattribute__") || findInClass(type, "__class__"))
    rejectClass(definition.name);
  Value object = Value::of(Record{type});
  Record &record = *object.as<Record>();
  std::optional<Value> initializer = findMember(type, "__init__", object);
  if (initializer)
    call(unwrap(*initializer), std::exchange(arguments, {}));
  // An aggregate takes its annotated names as arguments.
  if (initializer || (arguments.empty() && !frame->isInKernel && !definition.isNamedTuple)) {
    record.isComplete = true;
    return object;
  }

  static const ast::Expr hasDefault;
  SmallVector<ast::Parameter> parameters;
  for (const Class::Field &field : definition.fields)
    parameters.push_back(
        {.name = field.name, .range = {}, .defaultValue = field.owner ? &hasDefault : nullptr});
  auto matched = matchArguments(definition.name, parameters, std::move(arguments));
  for (auto [field, slot] : llvm::zip(definition.fields, matched))
    record.fields.emplace_back(
        field.name, slot ? slot->value : unwrap(field.owner->find(field.name).value_or(Value())));
  record.isComplete = true;
  return definition.isNamedTuple ? Value::of(Sequence{.items = getParts(object), .type = type})
                                 : object;
}

static void addFields(Class &definition, ast::Block body) {
  for (const ast::Stmt *member : body) {
    if (member->kind != ast::Stmt::Kind::AnnAssign || (*member)[0].kind != ExprKind::Name ||
        (*member)[1].range.getText().contains("ClassVar"))
      continue;
    Class::Field field{(*member)[0].text.str(), member->operands[2] ? definition.members : nullptr};
    auto inherited =
        llvm::find_if(definition.fields, [&](auto &f) { return f.name == field.name; });
    if (inherited == definition.fields.end())
      definition.fields.push_back(field);
    else
      *inherited = field;
  }
}

/// Python's method resolution order (C3): each list keeps its order in the result.
static Values linearize(const Values &parents, StringRef name) {
  std::vector<Values> lists;
  for (const Value &parent : parents) {
    lists.push_back({parent});
    llvm::append_range(lists.back(), parent.as<Class>()->bases);
  }
  lists.push_back(parents);
  Values order;
  while (llvm::erase_if(lists, [](const Values &list) { return list.empty(); }), !lists.empty()) {
    auto next = llvm::find_if(lists, [&](const Values &list) {
      return llvm::none_of(lists, [&](const Values &other) {
        spendItems(other.size());
        return llvm::any_of(llvm::drop_begin(other), isSameAs(list[0]));
      });
    });
    if (next == lists.end())
      rejectClass(name);
    order.push_back(next->front());
    for (Values &list : lists)
      llvm::erase_if(list, isSameAs(order.back()));
  }
  return order;
}

void Evaluator::addBases(const ast::Stmt &stmt, Class &definition) {
  Values parents;
  bool hasDataType = false;
  for (const ast::Expr *operand : stmt.operands) {
    bool hasHead = operand->kind == ExprKind::Subscript || operand->kind == ExprKind::Keyword;
    StringRef name = getFinalName(hasHead ? (*operand)[0] : *operand);
    if (name == "ABC" || name == "ABCMeta" || name == "Protocol")
      definition.members->define(abstractKey, makeBool(true));
    if (llvm::is_contained({"object", "ABC", "ABCMeta", "Generic", "Protocol"}, name))
      continue;
    if (operand->kind == ExprKind::Keyword)
      rejectClass(stmt.name);
    Value base = name == "NamedTuple"
                     ? *getLibraryModule("_classes").find("NamedTuple")
                     : attempt(frame->scope, operand->range, [&] { return evaluate(*operand); });
    auto *inherited = base.as<Class>();
    if (auto *error = base.as<Error>())
      effects.assumeRun(*operand, frame->scope, *error);
    if (!inherited) {
      bool isData = base.is<Builtin>() && (name == "int" || name == "str" || name == "float");
      (isData ? hasDataType : definition.hasHostBase) = true;
      continue;
    }
    // The host's base comes first, and may hide any of this one's members.
    if (definition.hasHostBase && !isBuiltIn(base))
      continue;
    definition.hasHostBase |= inherited->hasHostBase;
    definition.isNamedTuple |= inherited->isNamedTuple || name == "NamedTuple";
    parents.push_back(base);
    llvm::append_range(definition.fields, inherited->fields);
    spendOperations(definition.fields.size());
  }
  definition.bases = linearize(parents, stmt.name);
  if (hasDataType && findAmong(definition.bases, "_members_"))
    definition.members->define("_is_plain_", makeBool(false));
  else
    definition.hasHostBase |= hasDataType;
}

Value Evaluator::defineClass(const ast::Stmt &stmt) {
  bool isOwn = isPrelude(stmt.range.file);
  Namespace::Source source{.kind = Namespace::Kind::Class,
                           .name = stmt.name.str(),
                           .body = stmt.body,
                           .outer = getClosure(),
                           .isUserCode = !isOwn};
  // The prelude writes a small module as a class.
  if (isOwn && !stmt.decorators.empty()) {
    bool isPartial = getFinalName(*stmt.decorators[0]) == "partial_module";
    source.kind = isPartial ? Namespace::Kind::PartialModule : Namespace::Kind::Module;
    if (StringRef outer = frame->scope->space->getName(); !outer.starts_with("_"))
      source.name = (outer + "." + stmt.name).str();
    return Value::of(&createNamespace(std::move(source)));
  }

  std::shared_ptr<Scope> decorators = evaluateNow(stmt.decorators);
  Value type = Value::of(Class{stmt.name.str()});
  Class &definition = *type.as<Class>();
  source.outer = std::make_shared<Scope>(Scope{.parent = source.outer});
  source.outer->variables["__class__"] = type;
  definition.members = &createNamespace(std::move(source));
  addBases(stmt, definition);
  addFields(definition, stmt.body);
  definition.members->execute();
  nestedNamespaces[&stmt] = definition.members;
  if (Namespace *space = frame->scope->space)
    space->definitions[&stmt] = type;
  if (isOwn)
    return type;
  frame->position = stmt.range;
  for (StringRef name : definition.members->getBoundNames())
    if (Value member = *definition.members->getBinding(name).value; member.is<Record>())
      callSpecial(member, "__set_name__", {type, makeString(name.str())});
  if (std::optional<Value> hook = findAmong(definition.bases, "__init_subclass__"))
    callWith(unwrap(*hook), type);
  llvm::SaveAndRestore scope(frame->scope, decorators);
  return applyDecorators(stmt, type);
}

} // namespace tritonc::frontend
