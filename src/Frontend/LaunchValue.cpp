#include "LaunchValue.h"

#include "Builtins/Builtin.h"
#include "Host/HostPath.h"

#include "Plan/HostFacts.h"

namespace tritonc::frontend {
namespace {

using ast::Operator;
using Kind = LaunchValue::Kind;
using Op = HostExpr::Kind;

constexpr int maxNodes = 10'000;

thread_local LaunchContext *current = nullptr;

[[noreturn]] void refuse(const llvm::Twine &what) {
  fail("{} cannot be computed at a launch", what.str());
}

LaunchContext &getContext() {
  if (!current)
    refuse("a value that an earlier launch has left");
  return *current;
}

bool decide(const HostExpr &condition) { return getContext().decide(condition); }

void raiseIf(const HostExpr &condition, StringRef name, const char *message) {
  getContext().raiseIf(condition, name, message);
}

/// Shared operands count each time, as they do in the stub's text.
bool fits(const HostExpr &expr, int &room) {
  return --room >= 0 &&
         llvm::all_of(expr.operands(), [&](const HostExpr &part) { return fits(part, room); });
}

Value wrap(Kind kind, const HostExpr &written) {
  if (int room = maxNodes; !fits(written, room))
    refuse("an expression of more than 10,000 operators");
  HostExpr expr = getContext().normalize(written);
  if (!expr.asConstant())
    return Value::of(LaunchValue{kind, expr});
  if (kind == Kind::Float)
    return makeFloat(std::bit_cast<double>(expr.value()));
  return kind == Kind::Bool ? makeBool(expr.value()) : makeInteger(expr.value());
}

bool isOfKind(const Value &value, Kind kind) {
  return value.is<LaunchValue>() && value.as<LaunchValue>()->kind == kind;
}

bool isBool(const Value &value) { return value.is<bool>() || isOfKind(value, Kind::Bool); }

HostExpr bitsOf(double number) { return std::bit_cast<int64_t>(number); }

HostExpr negateFloat(const HostExpr &x) { return HostExpr::make(Op::FloatMul, {x, bitsOf(-1)}); }

HostExpr powerOfTwo(const HostExpr &exponent) {
  return HostExpr::make(Op::ShiftLeft, {1, exponent});
}

HostExpr bitLength(const HostExpr &x) { return HostExpr::make(Op::BitLength, {x}); }

void checkDivisor(const HostExpr &isZero) {
  raiseIf(isZero, "ZeroDivisionError", "division by zero");
}

/// Whether it only counts the elements or bytes of tensors, which fit in memory.
bool isCount(const HostExpr &x, ArrayRef<HostSlot> slots) {
  constexpr int64_t maxFactor = 1 << 24;
  if (x.asConstant())
    return x.value() > -maxFactor && x.value() < maxFactor;
  if (x.kind() == Op::Argument)
    return slots[x.value()].kind == HostSlot::Kind::Size ||
           slots[x.value()].kind == HostSlot::Kind::Stride;
  size_t factors = 0;
  for (const HostExpr &operand : x.operands())
    factors += collectSlots(operand).size();
  bool isPower = x.kind() == Op::Mul && factors > collectSlots(x).size();
  return !isPower && x.kind() != Op::ShiftLeft &&
         llvm::all_of(x.operands(), [&](const HostExpr &part) { return isCount(part, slots); });
}

bool mayOverflow(const HostExpr &x) {
  if (!getContext().isOfHostFunction())
    return true;
  const HostPath *path = HostPath::find();
  if (!path)
    return false;
  ArrayRef<HostSlot> slots = path->exploration.trace.program.slots;
  auto isAddress = [&](unsigned slot) {
    return slot >= slots.size() || slots[slot].kind == HostSlot::Kind::Address;
  };
  return llvm::none_of(collectSlots(x), isAddress) && !isCount(x, slots);
}

/// No result that has saturated lies this near to zero, even after a small number is added to it.
constexpr int64_t smallLimit = int64_t{1} << 62;

HostExpr isLarge(const HostExpr &x) {
  return either(lessEqual(smallLimit, x), lessEqual(x, -smallLimit));
}

bool isSmallConstant(const HostExpr &x) { return x.asConstant() && isLarge(x) == 0; }

/// A result that has saturated is still on the right side of a small bound, but its digits are
/// lost. Where `when` holds, they are needed.
void checkExact(const HostExpr &x, const HostExpr &when = 1) {
  bool picks = x.kind() == Op::Min || x.kind() == Op::Max;
  bool grows = llvm::is_contained({Op::Add, Op::Sub, Op::Mul, Op::ShiftLeft}, x.kind());
  if (when == 0 || (!picks && !grows && x.kind() != Op::FloatFloor) || !mayOverflow(x))
    return;
  // It may have come back from the bound.
  for (const HostExpr &operand : picks || grows ? x.operands() : std::vector<HostExpr>())
    checkExact(operand, picks ? both(when, equal(x, operand)) : when);
  if (!picks)
    raiseIf(both(when, either(less(INT64_MAX - 1, x), less(x, INT64_MIN + 1))), "OverflowError",
            "this integer has more than 63 bits");
}

std::optional<HostExpr> applyToIntegers(Operator op, const HostExpr &a, const HostExpr &b) {
  static const std::map<Operator, Op> direct = {
      {Operator::Add, Op::Add},       {Operator::Sub, Op::Sub},
      {Operator::Mul, Op::Mul},       {Operator::FloorDiv, Op::FloorDiv},
      {Operator::Mod, Op::Mod},       {Operator::Shl, Op::ShiftLeft},
      {Operator::BitAnd, Op::BitAnd}, {Operator::BitOr, Op::BitOr},
      {Operator::BitXor, Op::BitXor}};
  if (op == Operator::Add && !isSmallConstant(a) && !isSmallConstant(b)) {
    HostExpr cancels = logicalNot(isLarge(a + b));
    checkExact(a, cancels);
    checkExact(b, cancels);
  } else if (op != Operator::Add && op != Operator::Mul && op != Operator::Shl &&
             (op != Operator::Sub || !isSmallConstant(b))) {
    checkExact(a);
    checkExact(b);
  }
  if (op == Operator::FloorDiv || op == Operator::Mod)
    checkDivisor(equal(b, 0));
  if (op == Operator::Shl || op == Operator::Shr)
    raiseIf(less(b, 0), "ValueError", "cannot shift by a negative count");
  if (op == Operator::Shr)
    return HostExpr::make(Op::FloorDiv, {a, powerOfTwo(b)});
  return direct.contains(op) ? std::optional(HostExpr::make(direct.at(op), {a, b})) : std::nullopt;
}

std::optional<HostExpr> applyToFloats(Operator op, const HostExpr &a, const HostExpr &b) {
  static const std::map<Operator, Op> direct = {
      {Operator::Add, Op::FloatAdd}, {Operator::Sub, Op::FloatSub},
      {Operator::Mul, Op::FloatMul}, {Operator::Div, Op::FloatDiv},
      {Operator::Mod, Op::FloatMod}, {Operator::FloorDiv, Op::FloatFloorDiv}};
  if (op == Operator::Div || op == Operator::FloorDiv || op == Operator::Mod)
    checkDivisor(b.kind() == Op::FloatOfInteger ? equal(b.operands()[0], 0)
                                                : HostExpr::make(Op::FloatEqual, {b, 0}));
  return direct.contains(op) ? std::optional(HostExpr::make(direct.at(op), {a, b})) : std::nullopt;
}

std::optional<Value> callLibrary(StringRef name, ArrayRef<Value> arguments) {
  std::vector<HostExpr> operands;
  for (const Value &argument : arguments)
    if (std::optional<HostExpr> real = asHostFloat(argument))
      operands.push_back(*real);
  std::optional<HostExpr> result =
      operands.size() == arguments.size() ? getContext().callLibrary(name, operands) : std::nullopt;
  return result ? std::optional(wrap(Kind::Float, *result)) : std::nullopt;
}

Value raiseToPower(const Value &base, const Value &exponent) {
  if (!asHostInteger(exponent) || (!asHostInteger(base) && exponent.is<LaunchValue>()) ||
      (!exponent.is<LaunchValue>() && asInt64(exponent) < 0) ||
      (!asHostInteger(base) && asInt64(exponent) > 2))
    if (std::optional<Value> power = callLibrary("pow", {base, exponent}))
      return *power;
  if (exponent.is<LaunchValue>()) {
    std::optional<HostExpr> b = asHostInteger(base), count = asHostInteger(exponent);
    int64_t radix = b ? b->asConstant().value_or(0) : 0;
    if (count && radix > 0 && llvm::isPowerOf2_64(radix) && !decide(less(*count, 0)))
      return wrap(Kind::Integer, powerOfTwo(*count * llvm::Log2_64(radix)));
    return foldBinary(Operator::Pow, base, concretize(exponent));
  }
  // A float's cube is rounded once, and a product of three twice.
  int64_t count = asInt64(exponent).value_or(-1), most = asHostInteger(base) ? 63 : 2;
  if (count < 1 || count > most)
    return foldBinary(Operator::Pow, concretize(base), exponent);
  Value result = makeInteger(1);
  while (count-- > 0)
    result = foldBinary(Operator::Mul, result, base);
  return result;
}

/// A caller that means 0.1 can pass only the nearest fp32, so that is taken to equal 0.1.
HostExpr roundLike(const HostExpr &operand, const HostExpr &other) {
  if (other.kind() != Op::FloatOfFp32 || !operand.asConstant())
    return operand;
  auto narrow = static_cast<float>(std::bit_cast<double>(operand.value()));
  return std::isnormal(narrow) ? bitsOf(narrow) : operand;
}

/// For `==`, `<` and `<=`.
std::optional<HostExpr> compareNumbers(Operator op, const Value &left, const Value &right) {
  if (auto a = asHostInteger(left), b = asHostInteger(right); a && b) {
    // Only two large numbers can be in the wrong order.
    checkExact(*a, isLarge(*b));
    checkExact(*b, isLarge(*a));
    return op == Operator::Eq   ? equal(*a, *b)
           : op == Operator::Lt ? less(*a, *b)
                                : lessEqual(*a, *b);
  }
  std::optional<HostExpr> a = asHostFloat(left), b = asHostFloat(right);
  if (!a || !b)
    return std::nullopt;
  std::vector<HostExpr> operands = {roundLike(*a, *b), roundLike(*b, *a)};
  HostExpr isLess = HostExpr::make(Op::FloatLess, operands);
  HostExpr isEqual = HostExpr::make(Op::FloatEqual, operands);
  return op == Operator::Eq ? isEqual : op == Operator::Lt ? isLess : either(isLess, isEqual);
}

/// For `==` and `is`.
HostExpr testEquality(Operator op, const Value &left, const Value &right) {
  if (!left.is<LaunchValue>())
    return testEquality(op, right, left);
  const LaunchValue &value = *left.as<LaunchValue>();
  if (right.isNone())
    return value.kind == Kind::Pointer ? equal(value.expr, 0) : 0;
  if (op == Operator::Is && value.kind == Kind::Pointer)
    return isOfKind(right, Kind::Pointer) ? equal(value.expr, right.as<LaunchValue>()->expr) : 0;
  if (op == Operator::Is && isBool(left) != isBool(right))
    return 0;
  if (std::optional<HostExpr> same = compareNumbers(Operator::Eq, left, right))
    return *same;
  if (!asHostFloat(left) || right.is<LaunchValue>())
    refuse("a comparison of " + describe(left) + " and " + describe(right));
  return 0;
}

/// `math.floor`, `math.ceil`, and `int` or `math.trunc`.
std::optional<HostExpr> roundToInteger(StringRef name, const LaunchValue &value) {
  const HostExpr &x = value.expr;
  bool isUp = name == "ceil";
  if (value.kind == Kind::Log2)
    return isUp ? bitLength(x - 1) : bitLength(x) - 1;
  if (value.kind == Kind::SquareRoot)
    return isUp ? HostExpr::make(Op::SquareRoot, {x - 1}) + less(0, x)
                : HostExpr::make(Op::SquareRoot, {x});
  if (value.kind != Kind::Float)
    return asHostInteger(Value::of(value));
  HostExpr down = HostExpr::make(Op::FloatFloor, {x});
  HostExpr up = 0 - HostExpr::make(Op::FloatFloor, {negateFloat(x)});
  return isUp ? up : name == "floor" ? down : choose(less(x, 0), up, down);
}

std::optional<Value> callOnOne(StringRef name, const Value &argument) {
  if (llvm::is_contained({"int", "trunc", "floor", "ceil"}, name))
    if (std::optional<HostExpr> rounded = roundToInteger(name, *argument.as<LaunchValue>()))
      return wrap(Kind::Integer, *rounded);
  if (name == "float")
    if (std::optional<HostExpr> real = asHostFloat(argument))
      return wrap(Kind::Float, *real);
  if (name == "exp" || name == "_log" ||
      ((name == "sqrt" || name == "log2") && !asHostInteger(argument)))
    if (std::optional<Value> result = callLibrary(name.ltrim('_'), argument))
      return result;
  if (name == "abs" && asHostInteger(argument))
    return wrap(Kind::Integer, maximum(*asHostInteger(argument), 0 - *asHostInteger(argument)));
  if (!llvm::is_contained({"next_power_of_2", "log2", "sqrt", "isqrt"}, name))
    return std::nullopt;
  std::optional<HostExpr> n = asHostInteger(argument);
  if (!n)
    refuse("`" + name + "` of " + describe(argument));
  if (name == "next_power_of_2")
    return wrap(Kind::Integer, powerOfTwo(bitLength(maximum(*n - 1, 0))) * less(0, *n));
  checkExact(*n);
  raiseIf(less(*n, name == "log2"), "ValueError", "math domain error");
  if (name == "isqrt")
    return wrap(Kind::Integer, HostExpr::make(Op::SquareRoot, {*n}));
  return wrap(name == "log2" ? Kind::Log2 : Kind::SquareRoot, *n);
}

/// The library's own code gives the same, but by branching or with a longer expression.
std::optional<Value> callOnIntegers(StringRef name, const Arguments &arguments) {
  if (!llvm::is_contained({"min", "max", "cdiv"}, name))
    return std::nullopt;
  std::vector<HostExpr> operands;
  for (const Argument &argument : arguments) {
    std::optional<HostExpr> integer = asHostInteger(argument.value);
    if (!integer || isBool(argument.value) || !argument.keyword.empty())
      return std::nullopt;
    operands.push_back(*integer);
  }
  if (name == "cdiv")
    checkExact(operands[0]);
  if (name == "cdiv")
    return operands.size() == 2 && operands[1].asConstant() > 0
               ? std::optional(wrap(Kind::Integer, HostExpr::make(Op::CeilDiv, operands)))
               : std::nullopt;
  HostExpr result = operands.front();
  for (const HostExpr &operand : llvm::drop_begin(operands))
    result = name == "min" ? minimum(result, operand) : maximum(result, operand);
  return wrap(Kind::Integer, result);
}

/// Only the number of trips makes a case. The bounds stay open.
std::optional<Value> listRange(const Arguments &arguments) {
  std::vector<HostExpr> bounds;
  for (const Argument &argument : arguments)
    if (std::optional<HostExpr> integer = asHostInteger(argument.value))
      bounds.push_back(*integer);
  if (bounds.size() != arguments.size() || bounds.size() > 3)
    return std::nullopt;
  if (bounds.size() == 1)
    bounds.insert(bounds.begin(), 0);
  bounds.resize(3, 1);
  raiseIf(equal(bounds[2], 0), "ValueError", "the step of a range cannot be zero");
  int64_t trips = *getContext().pin(
      maximum(HostExpr::make(Op::CeilDiv, {bounds[1] - bounds[0], bounds[2]}), 0));
  spendOperations(trips);
  Values items;
  for (int64_t trip = 0; trip < trips; ++trip)
    items.push_back(wrap(Kind::Integer, bounds[0] + bounds[2] * trip));
  return makeTuple(std::move(items));
}

/// Another value of the same Python type. A tensor is of none of the built-in types.
Value makeSample(const LaunchValue &value) {
  if (value.kind == Kind::Pointer)
    return decide(equal(value.expr, 0)) ? Value() : Value::of(BoundMethod());
  return value.kind == Kind::Bool      ? makeBool(false)
         : value.kind == Kind::Integer ? makeInteger(0)
                                       : makeFloat(0);
}

const StubParameter &getSelf(Call &call) { return *call["self"].as<LaunchValue>()->parameter; }

Value fillArray(Call &call) {
  Value value = concretize(call["value"]);
  if (!isNumber(value))
    refuse("a fill with " + describe(value));
  getContext().fills[getSelf(call).slot] =
      value.is<double>() ? Constant{*asDouble(value)} : Constant{asInt64(value).value_or(0)};
  return call["self"];
}

Value countElements(Call &call) {
  auto count = getContext().elements.find(getSelf(call).slot);
  if (count == getContext().elements.end())
    fail("this needs the size of `{0}`; give it in the config file, as \"buffers\": {{\"{0}\": "
         "\"ELEMENTS\"}}",
         getSelf(call).name);
  return wrap(Kind::Integer, count->second);
}

constexpr Builtin tensorMethods[] = {
    {"zero_", "self, value=0", fillArray},
    {"fill_", "self, value", fillArray},
    {"numel", "self", countElements},
    {"data_ptr", "self",
     [](Call &call) { return wrap(Kind::Integer, HostExpr::argument(getSelf(call).slot)); }},
    {"element_size", "self",
     [](Call &call) { return makeInteger(getSelf(call).type.type.getPointee().getByteWidth()); }}};

constexpr Builtin bitLengthMethod = {"bit_length", "self", [](Call &call) {
                                       HostExpr self = *asHostInteger(call["self"]);
                                       checkExact(self);
                                       return wrap(Kind::Integer, bitLength(self));
                                     }};

} // namespace

LaunchContext::LaunchContext() { current = this; }

LaunchContext::~LaunchContext() { current = nullptr; }

LaunchContext *LaunchContext::getCurrent() { return current; }

void LaunchContext::raiseIf(const HostExpr &condition, StringRef exception, const char *message) {
  if (isTotal ? condition == 1 : decide(condition))
    raise(exception, message);
}

Value makeLaunchNumber(Kind kind, const HostExpr &expr) { return wrap(kind, expr); }

std::optional<HostExpr> asHostFloat(const Value &value) {
  if (isOfKind(value, Kind::Float))
    return value.as<LaunchValue>()->expr;
  if (isOfKind(value, Kind::Log2) || isOfKind(value, Kind::SquareRoot))
    return getContext().callLibrary(
        isOfKind(value, Kind::Log2) ? "log2" : "sqrt",
        {HostExpr::make(Op::FloatOfInteger, {value.as<LaunchValue>()->expr})});
  if (std::optional<double> number = asDouble(value))
    return bitsOf(*number);
  std::optional<HostExpr> integer = asHostInteger(value);
  if (!integer)
    return std::nullopt;
  checkExact(*integer);
  return HostExpr::make(Op::FloatOfInteger, {*integer});
}

std::string printAtLaunch(const Value &value) {
  std::optional<std::string> text = getContext().print(*value.as<LaunchValue>());
  return text ? *text : toRepr(concretize(value));
}

Value makeLaunchValue(const StubParameter &parameter) {
  DType type = parameter.type.type;
  HostExpr expr = HostExpr::argument(parameter.slot);
  if (parameter.type.equalsOne)
    return makeInteger(1);
  if (type == DType::Fp32)
    expr = HostExpr::make(Op::FloatOfFp32, {expr});
  Kind kind = type.isPointer()           ? Kind::Pointer
              : type.isBool()            ? Kind::Bool
              : type.isInteger()         ? Kind::Integer
              : type.getBitWidth() >= 32 ? Kind::Float
                                         : Kind::Narrow;
  return Value::of(LaunchValue{kind, expr, parameter});
}

std::optional<HostExpr> asHostInteger(const Value &value) {
  auto *launch = value.as<LaunchValue>();
  if (!launch)
    return llvm::transformOptional(asInt64(value), [](int64_t known) { return HostExpr(known); });
  if (launch->kind != Kind::Bool && launch->kind != Kind::Integer)
    return std::nullopt;
  if (launch->parameter && launch->parameter->type.type == DType::UInt64)
    raiseIf(less(launch->expr, 0), "OverflowError", "this integer has more than 63 bits");
  return launch->expr;
}

Value concretize(const Value &value) {
  auto *launch = value.as<LaunchValue>();
  if (!launch)
    return value;
  if (launch->kind == Kind::Bool)
    return makeBool(decide(launch->expr));
  if (launch->kind == Kind::Log2 || launch->kind == Kind::SquareRoot)
    if (std::optional<HostExpr> real = asHostFloat(value))
      return concretize(wrap(Kind::Float, *real));
  if (launch->kind == Kind::Integer || launch->kind == Kind::Float)
    if (std::optional<int64_t> pinned = getContext().pin(launch->expr)) {
      if (launch->kind == Kind::Integer)
        checkExact(launch->expr, isLarge(*pinned));
      return wrap(launch->kind, *pinned);
    }
  fail("this needs {} at compile time, but it has too many values to build them all",
       describe(value));
}

std::string describe(const LaunchValue &value) {
  if (value.parameter)
    return fmt::format("the {} `{}`", value.parameter->type.type.str(), value.parameter->name);
  return value.kind == Kind::Bool || value.kind == Kind::Integer ? "a launch's integer"
                                                                 : "a launch's float";
}

bool isTrueAtLaunch(const LaunchValue &value) {
  if (value.kind == Kind::Bool)
    return decide(value.expr);
  return !decide(testEquality(Operator::Eq, Value::of(value), makeInteger(0)));
}

Value applyAtLaunch(Operator op, const Value &operand) {
  if (op == Operator::Not)
    return wrap(Kind::Bool, isBool(operand) ? logicalNot(*asHostInteger(operand))
                                            : testEquality(Operator::Eq, operand, makeInteger(0)));
  if (std::optional<HostExpr> x = asHostInteger(operand))
    return wrap(Kind::Integer, op == Operator::Plus ? *x : (op == Operator::Minus ? 0 : -1) - *x);
  std::optional<HostExpr> x = asHostFloat(operand);
  if (!x || op == Operator::Invert)
    refuse("`" + getSpelling(op) + "` of " + describe(operand));
  return wrap(Kind::Float, op == Operator::Plus ? *x : negateFloat(*x));
}

Value applyAtLaunch(Operator op, const Value &left, const Value &right) {
  if (op == Operator::Pow)
    return raiseToPower(left, right);
  if (op == Operator::Mul && (left.is<Sequence>() || right.is<Sequence>()))
    return foldBinary(op, concretize(left), concretize(right));
  std::optional<HostExpr> a = asHostInteger(left), b = asHostInteger(right);
  bool isBitwise = op == Operator::BitAnd || op == Operator::BitOr || op == Operator::BitXor;
  if (std::optional<HostExpr> result = a && b ? applyToIntegers(op, *a, *b) : std::nullopt)
    return wrap(isBitwise && isBool(left) && isBool(right) ? Kind::Bool : Kind::Integer, *result);
  bool isHuge = (left.is<Integer>() && !a) || (right.is<Integer>() && !b);
  a = asHostFloat(left), b = asHostFloat(right);
  if (auto result = a && b && !isHuge ? applyToFloats(op, *a, *b) : std::nullopt)
    return wrap(Kind::Float, *result);
  refuse("`" + getSpelling(op) + "` of " + describe(left) + " and " + describe(right));
}

std::optional<Value> compareAtLaunch(Operator op, const Value &left, const Value &right) {
  if ((!left.is<LaunchValue>() && !right.is<LaunchValue>()) || op >= Operator::In)
    return std::nullopt;
  if (op == Operator::Eq || op == Operator::Is)
    return wrap(Kind::Bool, testEquality(op, left, right));
  if (op == Operator::Ne || op == Operator::IsNot)
    return wrap(Kind::Bool, logicalNot(testEquality(
                                op == Operator::Ne ? Operator::Eq : Operator::Is, left, right)));
  bool isReversed = op == Operator::Gt || op == Operator::Ge;
  std::optional<HostExpr> result =
      compareNumbers(op == Operator::Lt || op == Operator::Gt ? Operator::Lt : Operator::Le,
                     isReversed ? right : left, isReversed ? left : right);
  if (!result)
    refuse("a comparison of " + describe(left) + " and " + describe(right));
  return wrap(Kind::Bool, *result);
}

std::optional<Value> findLaunchAttribute(const Value &object, StringRef name) {
  const LaunchValue &value = *object.as<LaunchValue>();
  if (value.kind != Kind::Pointer)
    return name == bitLengthMethod.name && asHostInteger(object)
               ? std::optional(Value::of(BoundMethod{object, Value::of(bitLengthMethod)}))
               : std::nullopt;
  if (name == "dtype")
    return Value::of(value.parameter->type.type.getPointee());
  for (const Builtin &method : tensorMethods)
    if (method.name == name)
      return Value::of(BoundMethod{object, Value::of(method)});
  refuse("`." + name + "` of " + describe(object));
}

std::optional<Value> callAtLaunch(Evaluator &evaluator, const Value &callee,
                                  const Arguments &arguments) {
  if (llvm::none_of(arguments, [](const Argument &each) { return each.value.is<LaunchValue>(); }))
    return std::nullopt;
  auto *function = callee.as<Function>();
  StringRef name = callee.is<Builtin>()                          ? callee.as<Builtin>()->name
                   : function && isPrelude(function->range.file) ? function->name
                                                                 : "";
  if (auto *first = arguments[0].value.as<LaunchValue>();
      first && (name == "isinstance" || name == "type")) {
    Arguments replaced = arguments;
    replaced[0].value = makeSample(*first);
    return evaluator.call(callee, std::move(replaced));
  }
  if (name == "range" && getContext().isOfHostFunction())
    return listRange(arguments);
  return arguments.size() == 1 ? callOnOne(name, arguments[0].value)
                               : callOnIntegers(name, arguments);
}

Value divideAsInC(Operator op, const Value &left, const Value &right) {
  std::optional<HostExpr> a = asHostInteger(left), b = asHostInteger(right);
  if (!a || !b)
    return foldBinary(op, left, right);
  checkDivisor(equal(*b, 0));
  return wrap(Kind::Integer, op == Operator::Div ? *a / *b : *a % *b);
}

} // namespace tritonc::frontend
