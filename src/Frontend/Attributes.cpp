// `object.name`, for every kind of object.

#include "Builtins/Builtin.h"
#include "LaunchValue.h"

namespace tritonc::frontend {

ArrayRef<StringRef> getTensorMethodNames() {
  static const SmallVector<StringRef, 0> names = [] {
    SmallVector<StringRef, 0> result;
    StringRef("abs advance argmax argmin associative_scan atomic_add atomic_and atomic_cas "
              "atomic_load atomic_max atomic_min atomic_or atomic_poll atomic_store atomic_xchg "
              "atomic_xor broadcast_to cast cdiv ceil cos cumprod cumsum erf exp exp2 expand_dims "
              "flip floor gather histogram item log log2 logical_and logical_or max min permute "
              "ravel reduce reduce_or reshape rsqrt sigmoid sin softmax sort split sqrt sqrt_rn "
              "squeeze store sum to trans unsqueeze view xor_sum")
        .split(result, ' ');
    return result;
  }();
  return names;
}

std::optional<Value> Evaluator::findTensorAttribute(const Value &object, StringRef name) {
  if (llvm::is_contained(getTensorMethodNames(), name)) {
    Namespace &language = getLibraryModule("_language");
    std::optional<Value> function = language.find(name == "to" ? "cast" : name);
    if (!function)
      function = getLibraryModule("_standard").find(("_" + name).str());
    return Value::of(BoundMethod{object, *function});
  }
  if (name.starts_with("__"))
    return findMember(*getLibraryModule("_standard").find("_Operators"), name, object);
  auto *tensor = object.as<Tensor>();
  Shape shape(tensor ? tensor->getShape() : ArrayRef<int64_t>());
  if (name == "dtype" || name == "type") {
    DType dtype = tensor ? tensor->dtype : getNaturalType(object);
    return name == "dtype" || shape.empty() ? Value::of(dtype) : Value::of(BlockType{dtype, shape});
  }
  if (name == "shape")
    return makeShape(shape);
  if (name == "numel")
    return makeInteger(tensor ? tensor->getElementCount() : 1);
  if (name == "T")
    return callWith(*getLibraryModule("_language").find("trans"), object);
  return std::nullopt;
}

/// Finds a name in a class or its bases. `self` is an instance, or None.
std::optional<Value> Evaluator::findMember(const Value &type, StringRef name, const Value &self) {
  DepthGuard guard(*this);
  spendOperations(1);
  const Class &definition = *type.as<Class>();
  std::optional<Value> member = definition.members ? definition.members->find(name) : std::nullopt;
  if (!member) {
    for (const Value &base : definition.bases)
      if (std::optional<Value> inherited = findMember(base, name, self))
        return inherited;
    return std::nullopt;
  }
  auto *function = member->as<Function>();
  if (!function || function->isStatic)
    return member;
  if (function->kind == Function::Kind::ClassMethod)
    return Value::of(BoundMethod{self.is<Record>() ? self.as<Record>()->type : type, *member});
  if (self.isNone())
    return member;
  if (function->kind == Function::Kind::Property)
    return callWith(*member, self);
  return Value::of(BoundMethod{self, *member});
}

std::optional<Value> Evaluator::findMethod(StringRef table, const Value &self, StringRef name) {
  std::optional<Value> method = getLibraryModule(table).find(name);
  return method ? std::optional(Value::of(BoundMethod{self, *method})) : std::nullopt;
}

/// The table of builtins that holds the methods of an object, if any does.
static StringRef getMethodTable(const Value &object) {
  if (object.is<std::string>())
    return "_str";
  if (object.is<Sequence>())
    return "_list";
  if (object.is<Dict>())
    return "_dict";
  if (object.is<DType>() || object.is<BlockType>())
    return "_dtype";
  return object.is<Integer>() || object.is<bool>() ? "_int" : "";
}

std::optional<Value> Evaluator::findAttribute(const Value &object, StringRef name) {
  if (auto *module = object.as<Namespace *>()) {
    std::optional<Value> member = (*module)->find(name);
    return member ? member : findSubmodule(**module, name);
  }
  if (auto *record = object.as<Record>()) {
    const Value *field = record->find(name);
    return field ? *field : findMember(record->type, name, object);
  }
  if (auto *type = object.as<Class>())
    return name == "__name__" ? makeString(type->name) : findMember(object, name, {});
  if (auto *tuple = object.as<Sequence>(); tuple && !tuple->type.isNone()) {
    for (auto [field, item] : llvm::zip(tuple->type.as<Class>()->fields, tuple->items))
      if (field.name == name)
        return item;
    if (std::optional<Value> member = findMember(tuple->type, name, object))
      return member;
  }
  if (object.is<LaunchValue>())
    return findLaunchAttribute(object, name);
  if (auto *builtin = object.as<Builtin>(); builtin && builtin->name == "dtype")
    return findAttribute(*getLibraryModule("_standard").find("_DTypeMembers"), name);
  if (object.is<Sequence>() && (name == "values" || name == "types"))
    return object;
  // The type of a tuple is the tuple of its items' types. A constant that has none is its own.
  if (object.is<Sequence>() && name == "type")
    return mapLeaves(object,
                     [&](const Value &item) { return findAttribute(item, name).value_or(item); });
  if (object.is<Function>() && name == "__name__")
    return makeString(toRepr(object));
  // `tl.constexpr(x)` is just `x`, and so is the function under a decorator.
  if (name == "value" ? !object.is<Tensor>() : name == "fn" && object.is<Function>())
    return object;
  if (std::optional<Value> property = findTypeProperty(object, name))
    return property;
  // A number has a tensor's members, as a parameter may be bound to a constant or left to run time.
  if (object.is<Tensor>() || isNumber(object))
    if (std::optional<Value> member = findTensorAttribute(object, name))
      return member;
  StringRef table = getMethodTable(object);
  return table.empty() ? std::nullopt : findMethod(table, object, name);
}

void Evaluator::failMissingAttribute(const Value &object, StringRef name) {
  std::vector<StringRef> names;
  if (auto *module = object.as<Namespace *>()) {
    const Namespace::Source &source = (*module)->getSource();
    if (source.kind == Namespace::Kind::PartialModule || (*module)->find("__getattr__"))
      throwError(Error::Kind::NeedsHost,
                 fmt::format("`{}.{}` is host code, which is not run", source.name, name));
    if (source.syntaxError)
      throw Error{.diagnostic = *source.syntaxError, .isLocated = true};
    raise("AttributeError", fmt::format("the module `{}` has no `{}`{}", source.name, name,
                                        didYouMean(name, (*module)->getNames())));
  }
  if (auto *type = object.as<Class>(); type && type->hasHostBase)
    throwError(Error::Kind::NeedsHost,
               fmt::format("`{}.{}` is host code, which is not run", type->name, name));
  if (auto *record = object.as<Record>()) {
    llvm::append_range(names, llvm::make_first_range(record->fields));
    llvm::append_range(names, record->type.as<Class>()->members->getNames());
  }
  if (object.is<Tensor>()) {
    names = {"dtype", "type", "shape", "numel"};
    llvm::append_range(names, getTensorMethodNames());
  }
  if (object.is<DType>() || object.is<BlockType>())
    llvm::append_range(names, getTypePropertyNames());
  if (StringRef table = getMethodTable(object); !table.empty())
    llvm::append_range(names, getLibraryModule(table).getNames());
  fail("{} has no attribute `{}`{}", describe(object), name, didYouMean(name, names));
}

Value Evaluator::getAttribute(const Value &object, StringRef name) {
  std::optional<Value> value = findAttribute(object, name);
  if (!value)
    failMissingAttribute(object, name);
  auto *module = object.as<Namespace *>();
  return unwrap(*value, module && (*module)->getSource().isUserCode ? name : "");
}

} // namespace tritonc::frontend
