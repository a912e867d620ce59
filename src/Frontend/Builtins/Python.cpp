// Python's own builtins and its `math` module. Prelude/builtins.tri has those that Python can say.

#include "Builtin.h"

#include "../AbstractClasses.h"

#include "llvm/Support/Path.h"

#include <list>

namespace tritonc::frontend {

static Value toInteger(Call &call) {
  const Value &x = call["x"];
  if (std::optional<Value> result = callSpecial(x, "__int__"))
    return *result;
  if (x.is<Tensor>() && !asInt64(x))
    call.reject("x", "known at compile time; convert a tensor with `.to(tl.int32)`");
  if (std::optional<int64_t> small = asInt64(x))
    return makeInteger(*small);
  if (auto *number = x.as<double>()) {
    if (!std::isfinite(*number))
      raise(std::isnan(*number) ? "ValueError" : "OverflowError",
            describe(x) + " cannot be converted to an integer");
    constexpr unsigned bitsOfLargestDouble = 1025;
    return makeInteger(llvm::APIntOps::RoundDoubleToAPInt(*number, bitsOfLargestDouble));
  }
  if (x.is<Integer>())
    return makeInteger(*x.as<Integer>());
  int64_t base = call.integer("base");
  requireAscii(call.string("x"));
  StringRef text = call.string("x").trim();
  bool isNegative = text.consume_front("-");
  if (!isNegative)
    text.consume_front("+");
  for (auto [prefix, radix] : {std::pair("0x", 16), {"0o", 8}, {"0b", 2}})
    if ((base == 0 || base == radix) && text.consume_front_insensitive(prefix))
      base = radix;
  std::string digits = text.take_front(maxIntegerBits + 2).str();
  llvm::erase(digits, '_');
  Integer value;
  if (base < 0 || base == 1 || base > 36 || text.starts_with("_") || text.ends_with("_") ||
      text.contains("__") || StringRef(digits).getAsInteger(base ? base : 10, value))
    raise("ValueError", describe(x) + " is not an integer");
  value = value.zext(value.getBitWidth() + 1);
  return makeInteger(isNegative ? -value : value);
}

static Value toFloat(Call &call) {
  if (std::optional<Value> result = callSpecial(call["x"], "__float__"))
    return *result;
  if (call["x"].is<Tensor>())
    return makeTensor(call.builder().cast(call.tensor("x"), DType::Fp32));
  if (call["x"].is<Integer>() && std::isinf(call.real("x")))
    raise("OverflowError", "this integer is too large for a float");
  if (!call["x"].is<std::string>())
    return makeFloat(call.real("x"));
  double value = 0;
  std::string text = call.string("x").trim().lower();
  llvm::erase(text, '_');
  if (text.empty() || StringRef(text).contains('x') || !llvm::to_float(text, value))
    raise("ValueError", describe(call["x"]) + " is not a number");
  return makeFloat(value);
}

static Value getLength(Call &call) {
  if (std::optional<Value> result = callSpecial(call["x"], "__len__"))
    return *result;
  if (auto *dict = call["x"].as<Dict>())
    return makeInteger(static_cast<int64_t>(dict->getItems().size()));
  if (auto *sequence = call["x"].as<Sequence>())
    return makeInteger(static_cast<int64_t>(sequence->items.size()));
  return makeInteger(static_cast<int64_t>(call.items("x").size()));
}

static Value toDict(Call &call) {
  Value result = call["items"];
  if (!result.is<Dict>()) {
    Value items = std::exchange(result, Value::of(Dict()));
    std::optional<Value> keys = callSpecial(items, "keys");
    for (const Value &entry : keys ? iterate(*keys) : call.items("items")) {
      Value pair =
          keys ? makeTuple({entry, callSpecial(items, "__getitem__", entry).value_or(Value())})
               : makeTuple(iterate(entry));
      result.as<Dict>()->set(foldSubscript(pair, makeInteger(0)),
                             foldSubscript(pair, makeInteger(1)));
    }
  }
  return call.evaluator.applyBinary(ast::Operator::BitOr, result, call["keywords"]);
}

static Value makeSlice(Call &call) {
  Values others = call.items("others");
  if (others.empty())
    return Value::of(Slice{{}, call["first"], {}});
  return Value::of(Slice{call["first"], others[0], others.size() > 1 ? others[1] : Value()});
}

static Value toSequence(Call &call) {
  bool hasNoOrder = isUnordered(call["items"]);
  Values items = hasNoOrder ? iterateInAnyOrder(call["items"]) : call.items("items");
  bool isSet = call.name.ends_with("set");
  Value result = isSet ? makeSet(items) : call.name == "list" ? makeList(items) : makeTuple(items);
  result.as<Sequence>()->isUnordered = hasNoOrder && !isSet;
  result.as<Sequence>()->isFrozen = call.name == "frozenset";
  return result;
}

/// The name of the builtin that is the value's type, if there is one.
static StringRef getTypeName(const Value &value) {
  if (value.getMember() && value.getMember()->isPlain)
    return {};
  if (value.is<Record>() && findInClass(getClass(value), "_is_dict"))
    return "dict";
  if (value.is<Sequence>() && value.as<Sequence>()->isFrozen)
    return "frozenset";
  if (value.is<Range>())
    return "range";
  if (auto *sequence = value.as<Sequence>())
    return std::array{"tuple", "list", "set"}[static_cast<int>(sequence->kind)];
  if (auto *dtype = value.as<DType>())
    return dtype->isPointer() ? "pointer_type" : "dtype";
  const std::pair<bool, StringRef> names[] = {
      {value.is<bool>(), "bool"},     {value.is<Integer>(), "int"},
      {value.is<double>(), "float"},  {value.is<std::string>(), "str"},
      {value.is<Dict>(), "dict"},     {value.is<BlockType>(), "block_type"},
      {value.is<Tensor>(), "tensor"}, {value.is<Slice>(), "slice"}};
  for (auto [matches, name] : names)
    if (matches)
      return name;
  return {};
}

static bool isInstance(Call &call, const Value &value, const Value &type) {
  bool isWrapped = call.evaluator.isSeenWrapped(value);
  if (type.is<Class>()) {
    if (type.as<Class>()->name == "object" || (!isWrapped && isSubclass(getClass(value), type)))
      return true;
    rejectVirtualSubclasses(type);
    return false;
  }
  if (!type.is<Builtin>())
    call.reject("type", "a type or a tuple of types");
  StringRef wanted = type.as<Builtin>()->name;
  StringRef actual = getTypeName(value);
  if (wanted == "type")
    return value.is<Class>();
  // Triton unwraps the arguments of `isinstance` in a kernel, but not those of a `tl.builtin`.
  if (wanted == "constexpr" && call.evaluator.isInKernel())
    return (call.evaluator.findName("_semantic") || call.evaluator.findName("_builder")) &&
           !value.is<Tensor>() && !value.is<Sequence>() && !value.is<Record>();
  if (wanted == "constexpr" || isWrapped)
    return wanted == "constexpr" && value.getWrapped();
  if (wanted == "tuple_type")
    return value.is<Sequence>() && collectTensors(value).empty();
  return wanted == actual || (wanted == "int" && actual == "bool") ||
         (wanted == "dtype" && actual.ends_with("_type"));
}

static Value isInstance(Call &call) {
  Values types = call["type"].is<Sequence>() ? call.items("type") : Values{call["type"]};
  return makeBool(llvm::any_of(
      types, [&](const Value &type) { return isInstance(call, call["object"], type); }));
}

static Value getType(Call &call) {
  if (call.evaluator.isSeenWrapped(call["object"]))
    return *call.evaluator.getLibraryModule("_tl").find("constexpr");
  if (Value type = getClass(call["object"]); !type.isNone())
    return type;
  for (StringRef module : {"_python", "_tl"})
    if (auto type = call.evaluator.getLibraryModule(module).find(getTypeName(call["object"])))
      return *type;
  call.reject("object", "a number, a string, a container or a tensor");
}

static Value hasAttribute(Call &call) {
  return makeBool(call.evaluator.probeAttribute(call["object"], call.string("name")).has_value());
}

static Value getAttribute(Call &call) {
  Values fallback = call.items("default");
  if (fallback.empty())
    return call.evaluator.getAttribute(call["object"], call.string("name"));
  return call.evaluator.probeAttribute(call["object"], call.string("name")).value_or(fallback[0]);
}

static Value makeNamedTuple(Call &call) {
  Class type{.name = call.string("typename").str(),
             .bases = {*call.evaluator.getLibraryModule("_classes").find("NamedTuple")},
             .isNamedTuple = true};
  SmallVector<StringRef> words;
  if (call["field_names"].is<std::string>())
    llvm::SplitString(call.string("field_names"), words, ", ");
  else
    for (const Value &name : call.items("field_names"))
      type.fields.push_back({toString(name)});
  for (StringRef word : words)
    type.fields.push_back({word.str()});
  return Value::of(std::move(type));
}

static Value replaceFields(Call &call) {
  Value copy = call["instance"];
  if (getClass(copy).isNone())
    call.reject("instance", "an aggregate");
  copy = withParts(copy, getParts(copy));
  for (const auto &[name, value] : call["changes"].as<Dict>()->getItems()) {
    Value *field = copy.is<Record>() ? copy.as<Record>()->find(toString(name)) : nullptr;
    if (!field)
      fail("{} has no field `{}`", describe(copy), toString(name));
    *field = value;
  }
  return copy;
}

static Value sort(Call &call) {
  // A list's sort is stable, and stays in bounds even if NaN spoils the order.
  std::list<std::pair<Value, Value>> keyed;
  // With a key, the order of equal items shows.
  for (const Value &item : call.has("key") || !isUnordered(call["items"])
                               ? call.items("items")
                               : iterateInAnyOrder(call["items"]))
    keyed.emplace_back(call.has("key") ? call.evaluator.callWith(call["key"], item) : item, item);
  spendOperations(keyed.size());
  bool isReversed = call.flag("reverse");
  keyed.sort([&](auto &a, auto &b) {
    return foldComparison(ast::Operator::Lt, (isReversed ? b : a).first,
                          (isReversed ? a : b).first);
  });
  auto items = llvm::make_second_range(keyed);
  return makeList({items.begin(), items.end()});
}

static Value applyJit(Call &call) {
  if (!call["fn"].is<Function>())
    return *call.evaluator.getLibraryModule("_python").find("_jit");
  Function function = *call["fn"].as<Function>();
  function.kind = Function::Kind::Jit;
  return Value::of(std::move(function));
}

static Value listNames(Call &call) {
  auto *module = call["object"].as<Namespace *>();
  if (!module)
    call.reject("object", "a module");
  if ((*module)->getSource().isUserCode || (*module)->getSource().kind != Namespace::Kind::Module)
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  Values names;
  for (StringRef name : (*module)->getNames())
    names.push_back(makeString(name.str()));
  return makeList(std::move(names));
}

static Value needHost(Call &call) {
  throwError(Error::Kind::NeedsHost, call.string("what").str() + " is host code, which is not run");
}

/// `find_spec` runs no more than the packages around the module.
static Value importByName(Call &call) {
  StringRef name = call.string("name");
  if (name.empty() || name.starts_with("."))
    call.reject("name", "an absolute name");
  SourceRange from = wholeFile(call.evaluator.getLibrary().getMain());
  if (call.name == "import_module")
    return call.evaluator.importModule(name, from);
  if (name.contains('.'))
    call.evaluator.importModule(name.rsplit('.').first, from);
  rejectUnknown(call.evaluator.peekModule(name, from));
  return call.evaluator.callWith(*call.evaluator.getLibraryModule("_host").find("ModuleSpec"),
                                 call["name"]);
}

static Value listRoots(Call &call) {
  Values roots;
  for (const std::string &root : call.evaluator.getLibrary().getRoots())
    roots.push_back(makeString(root));
  return makeList(std::move(roots));
}

/// The name of each module in a folder, in order, and whether it is a package.
static Value listModules(Call &call) {
  namespace path = llvm::sys::path;
  std::map<std::string, bool> modules;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(call.string("folder"), error), end;
       !error && entry != end; entry.increment(error)) {
    StringRef file = entry->path(), name = path::stem(file);
    bool isPackage = !path::has_extension(file) && call.evaluator.getLibrary().isPackage(file);
    bool isModule = llvm::is_contained({".py", ".tri", ".so"}, path::extension(file));
    // A native module's name goes on with the platform's tag.
    name = file.ends_with(".so") ? name.split('.').first : name;
    if ((isPackage || isModule) && name != "__init__" && !name.empty() && !name.contains('.'))
      modules[name.str()] |= isPackage;
  }
  Values items;
  for (const auto &[name, isPackage] : modules)
    items.push_back(makeTuple({makeString(name), makeBool(isPackage)}));
  return makeList(std::move(items));
}

static Value resolvePath(Call &call) {
  llvm::SmallString<256> path(call.string("path"));
  (void)llvm::sys::fs::make_absolute(path);
  if (call.flag("follows_links"))
    path = call.evaluator.getLibrary().examine(path).canonical;
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  return makeString(path.str().str());
}

ArrayRef<Builtin> getPythonBuiltins() {
  static constexpr Builtin table[] = {
      {"bool", "x=False", [](Call &call) { return makeBool(call.flag("x")); }},
      {"int", "x=0, base=10", toInteger},
      {"float", "x=0.0", toFloat},
      {"str", "x=''",
       [](Call &call) { return makeString(call.evaluator.getText(call["x"], false)); }},
      {"repr", "x", [](Call &call) { return makeString(call.evaluator.getText(call["x"], true)); }},
      {"format", "x, spec=''",
       [](Call &call) {
         return makeString(call.evaluator.format(call["x"], call.string("spec")));
       }},
      {"tuple", "items=()", toSequence},
      {"list", "items=()", toSequence},
      {"set", "items=()", toSequence},
      {"frozenset", "items=()", toSequence},
      {"dict", "items=(), /, **keywords", toDict},
      {"slice", "first, /, *others", makeSlice},
      // Triton passes over the keywords that `tl.range` would take.
      {"range", "arg1, arg2=None, step=None, **options",
       [](Call &call) { return Value::of(makeRange(call)); }},
      {"len", "x", getLength},
      {"sorted", "items, key=None, reverse=False", sort},
      {"isinstance", "object, type", isInstance},
      {"type", "object", getType},
      {"dir", "object", listNames},
      {"hasattr", "object, name", hasAttribute},
      {"getattr", "object, name, *default", getAttribute},
      {"_namedtuple", "typename, field_names", makeNamedTuple},
      {"_replace", "instance, /, **changes", replaceFields},
      {"_jit", "fn=None, **options", applyJit},
      {"_in_kernel", "", [](Call &call) { return makeBool(call.evaluator.isCalledByKernel()); }},
      {"_need_host", "what", needHost},
      {"_import_module", "name", importByName},
      {"_find_spec", "name", importByName},
      {"_list_modules", "folder", listModules},
      {"_search_path", "", listRoots},
      {"_resolve_path", "path, follows_links", resolvePath},
  };
  return table;
}

template <double (*Function)(double)>
static Value applyReal(Call &call) {
  double x = call.real("x");
  if (call["x"].is<Integer>() && std::isinf(x))
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  double result = Function(x);
  if (std::isfinite(x) && !std::isfinite(result))
    raise(x > 1 && result > 0 ? "OverflowError" : "ValueError",
          fmt::format("`{}` is not defined for {}", call.getTitle(), x));
  return makeFloat(result);
}

template <double (*Function)(double, double)>
static Value applyToPair(Call &call) {
  return makeFloat(Function(call.real("x"), call.real("y")));
}

ArrayRef<Builtin> getHostMathBuiltins() {
  static constexpr Builtin table[] = {
      {"sqrt", "x", applyReal<std::sqrt>},      {"exp", "x", applyReal<std::exp>},
      {"exp2", "x", applyReal<std::exp2>},      {"expm1", "x", applyReal<std::expm1>},
      {"_log", "x", applyReal<std::log>},       {"log2", "x", applyReal<std::log2>},
      {"log10", "x", applyReal<std::log10>},    {"log1p", "x", applyReal<std::log1p>},
      {"sin", "x", applyReal<std::sin>},        {"cos", "x", applyReal<std::cos>},
      {"tan", "x", applyReal<std::tan>},        {"tanh", "x", applyReal<std::tanh>},
      {"asin", "x", applyReal<std::asin>},      {"acos", "x", applyReal<std::acos>},
      {"atan", "x", applyReal<std::atan>},      {"erf", "x", applyReal<std::erf>},
      {"fabs", "x", applyReal<std::fabs>},      {"lgamma", "x", applyReal<std::lgamma>},
      {"pow", "x, y", applyToPair<std::pow>},   {"atan2", "x, y", applyToPair<std::atan2>},
      {"fmod", "x, y", applyToPair<std::fmod>}, {"copysign", "x, y", applyToPair<std::copysign>},
  };
  return table;
}

} // namespace tritonc::frontend
