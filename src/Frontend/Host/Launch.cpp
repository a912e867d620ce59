// From the Python values of a launch to a kernel's signature and a step's arguments. The types are
// those that Triton's JIT would choose.

#include "HostPath.h"

#include "../ProgramState.h"

#include <numeric>

namespace tritonc::frontend {
namespace {

/// Variants care for no more than this.
constexpr int64_t maxDivisibility = 16;
constexpr int64_t maxGridRows = 65535;

HostExpr fitsIn(const HostExpr &value, DType type) {
  unsigned bits = type.getBitWidth();
  if (type.isSigned())
    return both(lessEqual(llvm::minIntN(bits), value), lessEqual(value, llvm::maxIntN(bits)));
  return both(lessEqual(0, value), lessEqual(value, llvm::maxIntN(std::min(bits + 1, 64U))));
}

bool isFalseOrTrue(const Value &value) {
  auto *open = value.as<LaunchValue>();
  return value.is<bool>() || (open && open->kind == LaunchValue::Kind::Bool);
}

/// Pins every number in a value.
Value concretizeAll(const Value &value) {
  return value.is<Record>() && isHostTensor(value) ? value : mapLeaves(value, concretize);
}

class LaunchBinder {
public:
  LaunchBinder(HostPath &path, const Value &kernel)
      : path(path), evaluator(path.evaluator), function(*kernel.as<Function>()),
        isOwn(isPrelude(function.range.file)) {}

  void run(Arguments arguments, const Dict &options, const Value &grid) {
    readOptions(options);
    Dict named = nameArguments(std::move(arguments));
    setGrid(grid, named);
    launch.kernel.kernel = &path.exploration.describeKernel(snapshot(), debug);
    launch.step.range = launch.kernel.range = evaluator.getPosition();
    ArrayRef<KernelParameter> parameters = launch.kernel.kernel->parameters;
    for (auto [parameter, item] : llvm::zip(parameters, named.getItems()))
      if (parameter.isConstexpr)
        constants[parameter.name] = item.second;
      else if (mayBeOne(parameter, item.second))
        ones.emplace_back(parameter.name);
    // Constants come first: what they settle is then known of the other arguments.
    std::map<std::string, Binding> settled;
    for (const KernelParameter &parameter : parameters)
      if (auto constant = parameter.isConstexpr ? bindConstexpr(parameter.name) : std::nullopt)
        settled.emplace(parameter.name, *constant);
    for (auto [parameter, item] : llvm::zip(parameters, named.getItems())) {
      current = &parameter;
      launch.kernel.bindings.push_back(settled.contains(parameter.name) ? settled.at(parameter.name)
                                                                        : bind(item.second));
    }
    takeConfig();
    path.addLaunch(std::move(launch));
  }

private:
  bool mayBeOne(const KernelParameter &parameter, const Value &value) const {
    std::optional<HostExpr> number = asHostInteger(value);
    return number && !isOwn && !parameter.doNotSpecialize && !parameter.annotatedType &&
           !isFalseOrTrue(value) && !path.isKnown(logicalNot(equal(*number, 1)));
  }

  void takeConfig() {
    LaunchedKernel &kernel = launch.kernel;
    if (!path.picks.contains(function.body.data()) && !isOwn &&
        path.exploration.options.target.backend != "cpu") {
      std::string only =
          fmt::format("num_warps={} num_stages={}", kernel.numWarps, kernel.numStages);
      path.pickConfig(function, only, only);
    }
    auto pick = path.picks.extract(function.body.data());
    if (!pick)
      return;
    launch.pick = std::move(pick.mapped());
    kernel.site = launch.pick->site;
    kernel.config = launch.pick->config.text;
    kernel.choices.insert(launch.pick->config.choices.begin(), launch.pick->config.choices.end());
  }

  void readOptions(const Dict &options) {
    LaunchedKernel &kernel = launch.kernel;
    for (const auto &[key, value] : options.getItems()) {
      std::string name = toString(key);
      if (name == "launch_pdl") {
        // Without it tritonc starts a kernel early only where that changes nothing.
        kernel.flags.dependent = isTrue(value) ? std::optional(true) : std::nullopt;
      } else if (name == "launch_cooperative_grid" || name == "enable_fp_fusion" ||
                 name == "debug") {
        (name == "debug"              ? debug
         : name == "enable_fp_fusion" ? kernel.mayFuse
                                      : kernel.flags.cooperative) = isTrue(value);
      } else {
        int64_t number = *path.pin(toHostInteger(value));
        bool isValid = name == "num_warps" ? llvm::isPowerOf2_64(number) && number <= 32
                                           : number >= 0 && number < 256;
        if (!isValid)
          raise("ValueError", fmt::format("`{}` cannot be {}", name, number));
        if (name == "maxnreg" || (name == "num_ctas" && number > 1))
          kernel.choices[name] = static_cast<int>(number);
        else if (name != "num_ctas")
          (name == "num_warps" ? kernel.numWarps : kernel.numStages) = std::max<int64_t>(number, 1);
      }
    }
  }

  /// One for each parameter, in order.
  Dict nameArguments(Arguments arguments) {
    Dict named;
    for (auto [parameter, given] :
         llvm::zip(function.parameters,
                   matchArguments(function.name, function.parameters, std::move(arguments)))) {
      Value value =
          given ? given->value : evaluator.attempt(function.definition, parameter.range, [&] {
            return evaluator.evaluate(*parameter.defaultValue);
          });
      rejectUnknown(value);
      named.set(makeString(parameter.name.str()), value);
    }
    return named;
  }

  void setGrid(const Value &grid, const Dict &named) {
    Value sides = grid.is<Sequence>() ? grid : evaluator.callWith(grid, Value::of(named));
    Values items = iterate(sides);
    if (items.empty() || items.size() > 3)
      fail("a grid has one to three sides, not {}", items.size());
    HostExpr isValid = 1;
    for (auto [axis, item] : llvm::enumerate(items)) {
      HostExpr side = launch.step.grid[axis] = toHostInteger(item);
      bool isShort = axis > 0 && path.exploration.options.target.backend != "cpu";
      isValid = both(isValid,
                     both(lessEqual(0, side), lessEqual(side, isShort ? maxGridRows : INT32_MAX)));
    }
    path.require(isValid, Refusal::Kind::Grid,
                 "the grid of `" + function.name + "` is negative or too large");
  }

  /// A kernel inside a function is compiled later, but sees that function's variables as they are
  /// now.
  Value snapshot() {
    Function copy = function;
    auto captured = std::make_shared<Scope>();
    for (copy.closure = function.closure; copy.closure && !copy.closure->space;
         copy.closure = copy.closure->parent)
      for (const auto &[name, value] : copy.closure->variables)
        if (mentions(function.body, name))
          captured->variables.try_emplace(name, concretizeAll(value));
    captured->parent = copy.closure;
    copy.closure = std::move(captured);
    return Value::of(std::move(copy));
  }

  Constant toNamedConstant(const Value &value) {
    if (value.is<Sequence>() && value.as<Sequence>()->type.isNone()) {
      Constant::Tuple items;
      for (const Value &item : iterate(value))
        items.push_back(toNamedConstant(item));
      return {std::move(items)};
    }
    if (isHostTensor(value))
      fail("`{}` gets a tensor where it needs a constant", function.name);
    Value known = concretizeAll(value);
    if (known.getMember() ||
        !(known.isNone() || isNumber(known) || known.is<std::string>() || known.is<DType>()))
      return {Constant::Expression{evaluator.nameConstant(known)}};
    return toConstant(known);
  }

  /// Nothing if it is left to run time.
  std::optional<Constant> bindConstexpr(const std::string &name) {
    const Value &value = constants[name];
    auto *open = value.as<LaunchValue>();
    if (open && !mentions(function.body, name))
      return Constant{};
    // What tells a constant 1 from an i32, such as a narrow tile, tells any constant from one.
    bool mustStay = path.exploration.options.whereOneMatters.contains({launch.kernel.kernel, name});
    if (open && open->kind == LaunchValue::Kind::Integer && !mustStay &&
        !path.isListed(path.facts.simplify(open->expr)))
      if (auto computed = findRuntimeUses(path, function, constants, ones, name)) {
        for (const HostExpr &each : *computed)
          requireFit(each, DType::Int32, name);
        return std::nullopt;
      }
    return toNamedConstant(value);
  }

  void requireFit(const HostExpr &value, DType type, StringRef name) {
    path.require(fitsIn(value, type), Refusal::Kind::NotBuilt,
                 fmt::format("`{}` of `{}` was built as {}, which cannot hold {}{}", name,
                             function.name, type.str(), path.describe(value),
                             path.isBounded(value) ? "" : "; a `max` that large builds it wider"));
  }

  /// Triton takes the narrowest type that holds the value. A size with no `max` is taken to be
  /// small.
  DType pickIntegerType(const HostExpr &value) {
    HostExpr fits = fitsIn(value, DType::Int32);
    if (path.isKnown(fits) || current->isConstexpr)
      return DType::Int32;
    const std::vector<HostSlot> &slots = path.exploration.trace.program.slots;
    bool isDeclaredWide = llvm::any_of(collectSlots(value), [&](unsigned slot) {
      return slot >= slots.size() || slots[slot].kind == HostSlot::Kind::Address ||
             (slots[slot].kind == HostSlot::Kind::Integer && slots[slot].high > INT32_MAX);
    });
    if (isOwn || isDeclaredWide || hasWideArgument)
      return DType::Int64;
    // One wide version of a launch is enough.
    hasWideArgument =
        (path.isBounded(value) || path.exploration.options.call) && !path.decide(fits);
    return hasWideArgument ? DType::Int64 : DType::Int32;
  }

  /// Triton makes a constant of a 1. Where that cannot change the result, it is worth no case.
  bool becomesConstant(const HostExpr &number) {
    if (isOwn || current->doNotSpecialize || current->isConstexpr)
      return false;
    const HostTraceOptions &options = path.exploration.options;
    bool matters = options.whereOneMatters.contains({launch.kernel.kernel, current->name});
    return number == 1 || (matters && path.decideOne(number));
  }

  Binding bindNumber(const Value &value, std::optional<DType> declared) {
    std::optional<HostExpr> integer = asHostInteger(value);
    if (value.is<Integer>() && !integer && value.as<Integer>()->isIntN(64) &&
        !value.as<Integer>()->isNegative()) {
      launch.step.arguments.emplace_back(static_cast<int64_t>(value.as<Integer>()->getZExtValue()));
      return ArgumentType{DType::UInt64};
    }
    if (!integer || (declared && declared->isFloat())) {
      launch.step.arguments.push_back(*asHostFloat(value));
      return ArgumentType{declared && declared->isFloat() ? *declared : DType::Fp32};
    }
    HostExpr number = path.facts.simplify(*integer);
    // A stride of 0 broadcasts, which tritonc's own kernels should know.
    if (isOwn && !declared && number == 0)
      return Constant{int64_t{0}};
    if (path.isListed(number) && path.facts.getDivisor(number) % maxDivisibility != 0 &&
        !current->doNotSpecialize)
      number = *path.pin(number);
    if (!declared && !isFalseOrTrue(value) && becomesConstant(number))
      return Constant{int64_t{1}};
    DType type = declared               ? *declared
                 : isFalseOrTrue(value) ? DType::Int1
                                        : pickIntegerType(number);
    requireFit(number, type, current->name);
    // A division refuses a number that has saturated.
    if (type.getByteWidth() == 8 && value.is<LaunchValue>() && (!isOwn || declared))
      foldBinary(ast::Operator::FloorDiv, value, makeInteger(1));
    launch.step.arguments.push_back(number);
    return ArgumentType{type};
  }

  Binding bindDescriptor(const Value &descriptor) {
    callSpecial(descriptor, "_validate");
    const Value &base = getField(descriptor, "base");
    ArgumentType type{getField(base, "dtype").as<DType>()->getPointer()};
    for (const Value &side : iterate(getField(descriptor, "block_shape")))
      type.descriptorBlock.push_back(*path.pin(toHostInteger(side)));
    type.padsWithNaN = toString(getField(descriptor, "padding")) == "nan";
    Record &fields = *descriptor.as<Record>();
    if (fields.find("layout"))
      type.descriptorLayout = toConstant(getField(descriptor, "layout")).str();
    SmallVector<StringRef> parts = {"shape", "strides"};
    if (fields.find("element_strides")) {
      type.im2colRank = iterate(getField(descriptor, "shape")).size();
      parts.append({"pixel_box_lower_corner", "pixel_box_upper_corner", "element_strides"});
    }
    launch.step.arguments.push_back(path.getAddress(base));
    for (StringRef part : parts)
      for (const Value &item : iterate(getField(descriptor, part))) {
        launch.step.arguments.push_back(toHostInteger(item));
        if (part != "strides")
          requireFit(toHostInteger(item), DType::Int32, current->name);
      }
    return type;
  }

  Binding bindTuple(const Value &tuple) {
    ArgumentType type{DType::Void};
    for (const Value &item : iterate(tuple))
      type.items.push_back(bind(item));
    if (auto *named = tuple.as<Sequence>()->type.as<Class>())
      for (const Class::Field &field : named->fields)
        type.fields.push_back(field.name);
    return type.items.empty() ? Binding(Constant{Constant::Tuple()}) : type;
  }

  Binding bind(const Value &value) {
    if (isHostTensor(value)) {
      launch.step.arguments.push_back(path.getAddress(value));
      return ArgumentType{getField(value, "dtype").as<DType>()->getPointer()};
    }
    if (value.is<Sequence>())
      return bindTuple(value);
    if (auto *record = value.as<Record>(); record && record->find("_number"))
      return bindNumber(getField(value, "_number"), *getField(value, "dtype").as<DType>());
    if (auto *record = value.as<Record>(); record && findInClass(record->type, "_validate"))
      return bindDescriptor(value);
    if (!isNumber(value) && !value.is<LaunchValue>())
      return toNamedConstant(value);
    // Triton passes over an annotation that does not suit the value, as `int` for a float.
    std::optional<DType> declared;
    if (current->annotatedType && !current->annotatedType->type.isPointer())
      declared = current->annotatedType->type;
    return bindNumber(value, declared);
  }

  HostPath &path;
  Evaluator &evaluator;
  const Function &function;
  bool isOwn;
  bool debug = false;
  bool hasWideArgument = false;
  llvm::StringMap<Value> constants;
  std::vector<StringRef> ones;
  const KernelParameter *current = nullptr;
  PendingLaunch launch;
};

void addHints(ArgumentType &type, ArrayRef<HostExpr> &arguments, const Facts &facts,
              llvm::function_ref<bool(const HostExpr &)> mayBeMisaligned) {
  for (Binding &item : type.items)
    if (auto *inner = std::get_if<ArgumentType>(&item))
      addHints(*inner, arguments, facts, mayBeMisaligned);
  if (!type.items.empty())
    return;
  HostExpr value = facts.simplify(arguments.front());
  arguments = arguments.drop_front(expandParameter({"", type}).size());
  if (!type.isScalar() || type.type.isFloat() || type.type.isBool() || mayBeMisaligned(value))
    return;
  type.equalsOne = value == 1;
  type.divisibility = std::gcd(facts.getDivisor(value), maxDivisibility);
  type.isSettled = !type.equalsOne && (value.asConstant() || type.divisibility == maxDivisibility);
}

} // namespace

void launchKernel(HostPath &path, const Value &kernel, Arguments arguments, const Dict &options,
                  const Value &grid) {
  LaunchBinder(path, kernel).run(std::move(arguments), options, grid);
}

void addHints(PendingLaunch &launch, const Facts &facts,
              llvm::function_ref<bool(const HostExpr &)> mayBeMisaligned) {
  ArrayRef<HostExpr> arguments = launch.step.arguments;
  for (Binding &binding : launch.kernel.bindings)
    if (auto *type = std::get_if<ArgumentType>(&binding))
      addHints(*type, arguments, facts, mayBeMisaligned);
}

} // namespace tritonc::frontend
