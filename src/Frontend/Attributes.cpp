// `object.name`, for every kind of object.

#include "AbstractClasses.h"
#include "Builtins/Builtin.h"
#include "Gluon/GluonKernel.h"
#include "KernelLayers.h"
#include "LaunchValue.h"

#include "llvm/Support/SaveAndRestore.h"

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
  if (name == "type" && !tensor)
    return callWith(*getLibraryModule("_standard").find("constexpr_type"), object);
  if (name == "type" && !shape.empty() && !isPrelude(frame->position.file) && builder &&
      GluonKernel::find(*builder))
    return callWith(*getLibraryModule("_gluon_core").find("_type_of"), object);
  if (name == "dtype" || name == "type") {
    DType dtype = tensor ? tensor->dtype : getNaturalType(object);
    return name == "dtype" || shape.empty() ? Value::of(dtype) : Value::of(BlockType{dtype, shape});
  }
  if (name == "shape")
    return makeShape(shape);
  // What a `builtin` makes a new `tl.tensor` from.
  if (name == "handle" && tensor)
    return object;
  if (name == "numel")
    return makeInteger(tensor ? tensor->getElementCount() : 1);
  if (name == "T")
    return callWith(*getLibraryModule("_language").find("trans"), object);
  return std::nullopt;
}

std::optional<Value> Evaluator::findMethod(StringRef table, const Value &self, StringRef name) {
  std::optional<Value> method = getLibraryModule(table).find(name);
  // Those that Python can say are in the prelude.
  bool isSet = self.is<Sequence>() && self.as<Sequence>()->kind == Sequence::Kind::Set;
  if (std::optional<Value> type = getLibraryModule("_methods").find(isSet ? "_set" : table))
    if (std::optional<Value> written = findInClass(*type, name))
      method = written;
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

/// In a host function, a type is a `torch.dtype` too, and a tuple a `torch.Size`.
static std::optional<Value> findTorchAttribute(Evaluator &evaluator, const Value &object,
                                               StringRef name) {
  if (auto *type = object.as<DType>()) {
    if (name == "itemsize")
      return makeInteger(type->getByteWidth());
    if (name == "is_signed")
      return makeBool(type->isFloat() || type->isSigned());
    if (name == "is_floating_point" || name == "is_complex")
      return makeBool(type->isFloat() && name == "is_floating_point");
  }
  if (object.is<Sequence>() && name == "numel")
    return Value::of(BoundMethod{object, *evaluator.getLibraryModule("_tensor").find("product")});
  return std::nullopt;
}

std::optional<Value> Evaluator::findAttribute(const Value &object, StringRef name) {
  if (auto *module = object.as<Namespace *>()) {
    std::optional<Value> member = (*module)->find(name);
    member = member ? member : findSubmodule(**module, name);
    if (!member && name == "__dict__")
      return callWith(*getLibraryModule("builtins").find("vars"), object);
    if (std::optional<Value> hook =
            member || isPeeking ? std::nullopt : (*module)->find("__getattr__"))
      return callWith(unwrap(*hook), makeString(name.str()));
    return member ? member : (*module)->getWildcard();
  }
  rejectUnknown(object);
  if (name == "value" && object.getWrapped())
    return *object.getWrapped();
  if (std::optional<Value> member = findClassAttribute(object, name))
    return member;
  if (object.is<Record>() || object.is<Class>())
    return std::nullopt;
  if (auto *function = object.as<Function>()) {
    if (const Value *attribute = function->attributes.find(Value::of(name.str())))
      return *attribute;
    if (function->kind == Function::Kind::Jit)
      if (std::optional<Value> attribute = findLayerAttribute(*this, object, name))
        return attribute;
    if (name == "arg_names" && function->kind == Function::Kind::Jit)
      return callWith(*getLibraryModule("_trace").find("_parameters"), object);
    if (llvm::is_contained({"run", "best_config", "configs"}, name))
      if (std::optional<Value> launcher = findLauncher(object))
        return findAttribute(*launcher, name);
    if (function->kind == Function::Kind::Property && name == "setter")
      return Value::of(BoundMethod{object, *getLibraryModule("_objects").find("_with_setter")});
  }
  if (object.is<Builtin>() && name == "__name__")
    return makeString(object.as<Builtin>()->name.str());
  if (object.is<Builtin>() && object.as<Builtin>()->name == "dict" && name == "fromkeys")
    return getLibraryModule("_methods").find("_fromkeys");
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
  // In a kernel, `tl.constexpr(x)` is just `x`, and so is the function under a decorator.
  if (name == "value" ? !object.is<Tensor>() : name == "fn" && object.is<Function>())
    return object;
  if (auto *slice = object.as<Slice>();
      slice && llvm::is_contained({"start", "stop", "step"}, name))
    return name == "start" ? slice->start : name == "stop" ? slice->stop : slice->step;
  if (forHost && !frame->isInKernel)
    if (std::optional<Value> member = findTorchAttribute(*this, object, name))
      return member;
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
    if (source.kind == Namespace::Kind::PartialModule)
      throwError(Error::Kind::NeedsHost,
                 fmt::format("`{}.{}` is host code, which is not run", source.name, name));
    if (source.syntaxError)
      throw Error{.diagnostic = *source.syntaxError, .isLocated = true};
    raise("AttributeError", fmt::format("the module `{}` has no `{}`{}", source.name, name,
                                        didYouMean(name, (*module)->getNames())));
  }
  Value owner = object.is<Class>() ? object : getClass(object);
  if (auto *type = owner.as<Class>();
      type && (type->hasHostBase || (type->members && type->members->getWildcard()) ||
               (name == "register" && object.is<Class>() && isAbstract(object))))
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
  // Python's own types have more members than tritonc knows of.
  bool isCertain = owner.is<Class>()
                       ? !isBuiltIn(owner) || owner.as<Class>()->name == "SimpleNamespace"
                       : object.isNone();
  isCertain &= !name.starts_with("__") || !name.ends_with("__") || !isPlainPython();
  raise(isCertain ? "AttributeError" : "",
        fmt::format("{} has no attribute `{}`{}", describe(object), name, didYouMean(name, names)));
}

std::optional<Value> Evaluator::probeAttribute(const Value &object, StringRef name) {
  llvm::SaveAndRestore isProbing(probing, true);
  static constexpr StringRef tensorMembers[] = {"shape", "dtype",  "type", "to",
                                                "numel", "stride", "value"};
  bool isPlain =
      isNumber(object) || object.is<std::string>() || object.is<Sequence>() || object.is<Dict>();
  if (isPlain && !frame->isInKernel && getClass(object).isNone() && !object.getWrapped() &&
      llvm::is_contained(tensorMembers, name))
    return std::nullopt;
  if (object.is<Sequence>() && name == "values" && !frame->isInKernel && getClass(object).isNone())
    return std::nullopt;
  // A package has a submodule only once something imports that.
  if (auto *module = object.as<Namespace *>();
      module && !isBuiltIn(object) && !defersImports && !(*module)->getSource().syntaxError &&
      !(*module)->getSource().directory.empty() && !name.starts_with("__") &&
      !findLoadedModule(((*module)->getName() + "." + name).str()) &&
      llvm::none_of(std::array<StringRef, 3>{name, "__getattr__", "*"},
                    [&](StringRef each) { return (*module)->find(each).has_value(); }))
    return std::nullopt;
  try {
    bool isStrict = object.is<Namespace *>() || object.is<Class>() || object.is<Record>();
    if (!isStrict && (frame->isInKernel || !isPlainPython() || object.is<DType>()))
      return findAttribute(object, name);
    // A function has only the attributes that it was given.
    if (object.is<Function>() && !name.starts_with("__"))
      return findAttribute(object, name);
    return getAttribute(object, name);
  } catch (Error &error) {
    bool isOwn = error.kind == Error::Kind::Invalid && (frame->isInKernel || !isPlainPython());
    if (error.exceptionName != "AttributeError" && (!isOwn || findAttribute(object, name)))
      throw;
    return std::nullopt;
  }
}

Value Evaluator::getAttribute(const Value &object, StringRef name) {
  std::optional<Value> value = findAttribute(object, name);
  if (!value)
    failMissingAttribute(object, name);
  auto *module = object.as<Namespace *>();
  return unwrap(*value, module && (*module)->getSource().isUserCode ? name : "");
}

} // namespace tritonc::frontend
