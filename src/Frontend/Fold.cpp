// Python's operators on compile-time values. They keep Python's meaning: `//` rounds down, and
// integers do not wrap.

#include "LaunchValue.h"
#include "SpecialMethods.h"

#include "llvm/Support/Regex.h"

namespace tritonc::frontend {

using ast::Operator;

[[noreturn]] static void rejectOperands(Operator op, const Value &left, const Value &right) {
  fail("`{}` cannot be applied to {} and {}", getSpelling(op), describe(left), describe(right));
}

[[noreturn]] static void divideByZero() { raise("ZeroDivisionError", "division by zero"); }

static Value foldPower(const Integer &base, const Integer &exponent) {
  Value result = makeInteger(1);
  for (unsigned bit = exponent.getActiveBits(); bit-- > 0;) {
    result = foldBinary(Operator::Mul, result, result);
    if (exponent[bit])
      result = foldBinary(Operator::Mul, result, makeInteger(base));
  }
  return result;
}

static Value foldShift(Operator op, const Integer &value, const Integer &count) {
  if (count.isNegative())
    raise("ValueError", "cannot shift by a negative count");
  unsigned distance = count.getLimitedValue(2 * maxIntegerBits);
  Integer wide = value.sext(value.getBitWidth() + distance);
  return makeInteger(op == Operator::Shl ? wide.shl(distance) : wide.ashr(distance));
}

/// Gives None for the operators whose result is no integer.
static Value foldIntegers(Operator op, Integer a, Integer b) {
  unsigned width = a.getBitWidth() + b.getBitWidth();
  a = a.sext(width);
  b = b.sext(width);
  switch (op) {
  case Operator::Add:
    return makeInteger(a + b);
  case Operator::Sub:
    return makeInteger(a - b);
  case Operator::Mul:
    return makeInteger(a * b);
  case Operator::FloorDiv:
  case Operator::Mod: {
    if (b.isZero())
      divideByZero();
    Integer quotient = llvm::APIntOps::RoundingSDiv(a, b, Integer::Rounding::DOWN);
    return makeInteger(op == Operator::Mod ? a - quotient * b : quotient);
  }
  case Operator::Pow:
    return b.isNegative() ? Value() : foldPower(a, b);
  case Operator::Shl:
  case Operator::Shr:
    return foldShift(op, a, b);
  case Operator::BitAnd:
    return makeInteger(a & b);
  case Operator::BitOr:
    return makeInteger(a | b);
  case Operator::BitXor:
    return makeInteger(a ^ b);
  default:
    return {};
  }
}

static Value foldFloats(Operator op, double a, double b) {
  switch (op) {
  case Operator::Add:
    return makeFloat(a + b);
  case Operator::Sub:
    return makeFloat(a - b);
  case Operator::Mul:
    return makeFloat(a * b);
  case Operator::Pow:
    if (a == 0 && b < 0)
      divideByZero();
    if (std::isfinite(a) && std::isfinite(b) && !std::isfinite(std::pow(a, b)))
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    return makeFloat(std::pow(a, b));
  case Operator::Div:
  case Operator::FloorDiv:
  case Operator::Mod: {
    if (b == 0)
      divideByZero();
    if (op == Operator::Div)
      return makeFloat(a / b);
    double remainder = std::fmod(a, b);
    if (remainder != 0 && (remainder < 0) != (b < 0))
      remainder += b;
    if (op == Operator::Mod)
      return makeFloat(remainder == 0 ? std::copysign(0.0, b) : remainder);
    return makeFloat(std::copysign(std::round((a - remainder) / b), a / b));
  }
  default:
    return {};
  }
}

/// Rounds once, however large the integers are.
static double divideExactly(const Integer &a, const Integer &b) {
  unsigned shift = b.getBitWidth() + 64;
  unsigned width = a.getBitWidth() + shift + 2;
  Integer quotient, remainder;
  Integer::udivrem(a.sext(width).abs().shl(shift), b.sext(width).abs(), quotient, remainder);
  llvm::APFloat result(llvm::APFloat::IEEEquad());
  // Below the bits that count, one more tells a tie from what lies just above it.
  unsigned dropped = std::max(quotient.getActiveBits(), 64U) - 64;
  bool isInexact = !remainder.isZero() || quotient.countr_zero() < dropped;
  result.convertFromAPInt(quotient.lshr(dropped) | (isInexact ? 1 : 0), /*IsSigned=*/false,
                          llvm::APFloat::rmNearestTiesToEven);
  result = scalbn(result, static_cast<int>(dropped) - static_cast<int>(shift),
                  llvm::APFloat::rmNearestTiesToEven);
  bool losesInfo = false;
  result.convert(llvm::APFloat::IEEEdouble(), llvm::APFloat::rmNearestTiesToEven, &losesInfo);
  return a.isNegative() == b.isNegative() ? result.convertToDouble() : -result.convertToDouble();
}

static Value foldNumbers(Operator op, const Value &left, const Value &right) {
  if (!left.is<double>() && !right.is<double>()) {
    Value result = foldIntegers(op, *asInteger(left), *asInteger(right));
    bool isBitwise = op == Operator::BitAnd || op == Operator::BitOr || op == Operator::BitXor;
    if (isBitwise && left.is<bool>() && right.is<bool>())
      return makeBool(isTrue(result));
    if (!result.isNone())
      return result;
    if (op == Operator::Div && isTrue(right))
      return makeFloat(divideExactly(*asInteger(left), *asInteger(right)));
  }
  return foldFloats(op, *asDouble(left), *asDouble(right));
}

template <typename Container>
static Container repeat(const Container &items, int64_t count) {
  Container result;
  if (items.empty() || count <= 0)
    return result;
  spendItems(llvm::SaturatingMultiply<uint64_t>(items.size(), count));
  while (count-- > 0)
    result.insert(result.end(), items.begin(), items.end());
  return result;
}

static bool contains(const Value &container, const Value &item);

static bool isSet(const Value &value) {
  return value.is<DictView>() ||
         (value.is<Sequence>() && value.as<Sequence>()->kind == Sequence::Kind::Set);
}

static Value foldSets(Operator op, const Value &left, const Value &right) {
  if (!isSet(right) || (op != Operator::Sub && (op < Operator::BitAnd || op > Operator::BitXor)))
    return {};
  Values items;
  for (const Value &item : iterateInAnyOrder(left))
    if (op == Operator::BitOr || contains(right, item) == (op == Operator::BitAnd))
      items.push_back(item);
  for (const Value &item : iterateInAnyOrder(right))
    if ((op == Operator::BitOr || op == Operator::BitXor) && !contains(left, item))
      items.push_back(item);
  Value result = makeSet(items);
  result.as<Sequence>()->isFrozen = left.is<Sequence>() && left.as<Sequence>()->isFrozen;
  return result;
}

static Value foldContainers(Operator op, const Value &left, const Value &right) {
  auto *text = left.as<std::string>();
  auto *sequence = left.as<Sequence>();
  if (isSet(left))
    return foldSets(op, left, right);
  requireOrder(left);
  requireOrder(right);
  if (op == Operator::Add && text && right.is<std::string>())
    return makeString(*text + *right.as<std::string>());
  if (op == Operator::Add && sequence && right.is<Sequence>()) {
    Values items = sequence->items;
    llvm::append_range(items, right.as<Sequence>()->items);
    spendItems(items.size());
    return Value::of(Sequence{sequence->kind, std::move(items)});
  }
  if (std::optional<int64_t> count = asInt64(right); op == Operator::Mul && count) {
    if (text)
      return makeString(repeat(*text, *count));
    if (sequence)
      return Value::of(Sequence{sequence->kind, repeat(sequence->items, *count)});
  }
  if (op == Operator::BitOr && left.is<Dict>() && right.is<Dict>()) {
    spendOperations(left.as<Dict>()->getItems().size());
    Dict merged = *left.as<Dict>();
    for (const auto &[key, item] : right.as<Dict>()->getItems())
      merged.set(key, item);
    return Value::of(std::move(merged));
  }
  return {};
}

Value foldBinary(Operator op, const Value &left, const Value &right) {
  if (left.is<LaunchValue>() || right.is<LaunchValue>())
    return applyAtLaunch(op, left, right);
  Value result;
  if (isNumber(left) && isNumber(right))
    result = foldNumbers(op, left, right);
  else if (op == Operator::Mul && asInt64(left))
    result = foldContainers(op, right, left);
  else
    result = foldContainers(op, left, right);
  if (result.isNone())
    rejectOperands(op, left, right);
  return result;
}

Value foldUnary(Operator op, const Value &operand) {
  if (operand.is<LaunchValue>())
    return applyAtLaunch(op, operand);
  if (op == Operator::Not)
    return makeBool(!isTrue(operand));
  if (auto *number = operand.as<double>(); number && op != Operator::Invert)
    return makeFloat(op == Operator::Minus ? -*number : *number);
  std::optional<Integer> integer = asInteger(operand);
  if (!integer)
    fail("`{}` cannot be applied to {}", getSpelling(op), describe(operand));
  if (op == Operator::Minus)
    return foldBinary(Operator::Sub, makeInteger(0), operand);
  return makeInteger(op == Operator::Invert ? ~*integer : *integer);
}

static std::partial_ordering order(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> isLess = compareAtLaunch(Operator::Lt, left, right))
    return isTrue(*isLess) ? std::partial_ordering::less : !areEqual(left, right) <=> false;
  if (auto a = asInteger(left), b = asInteger(right); a && b)
    return llvm::APSInt::compareValues(llvm::APSInt(*a, false), llvm::APSInt(*b, false)) <=> 0;
  if (isNumber(left) && isNumber(right)) {
    std::partial_ordering rough = *asDouble(left) <=> *asDouble(right);
    if (rough != 0 || left.hasTypeOf(right) || !std::isfinite(*asDouble(left)))
      return rough;
    // The integer may have been rounded.
    constexpr unsigned bitsOfLargestDouble = 1025;
    Value whole =
        makeInteger(llvm::APIntOps::RoundDoubleToAPInt(*asDouble(left), bitsOfLargestDouble));
    return left.is<double>() ? order(op, whole, right) : order(op, left, whole);
  }
  if (isSet(left) && isSet(right)) {
    bool hasOwn = isTrue(foldSets(Operator::Sub, left, right));
    bool lacks = isTrue(foldSets(Operator::Sub, right, left));
    return hasOwn && lacks ? std::partial_ordering::unordered : hasOwn <=> lacks;
  }
  if (left.is<std::string>() && right.is<std::string>())
    return *left.as<std::string>() <=> *right.as<std::string>();
  if (!left.is<Sequence>() || !right.is<Sequence>())
    rejectOperands(op, left, right);
  Values a = iterate(left);
  Values b = iterate(right);
  for (auto [x, y] : llvm::zip(a, b)) {
    if (x.getAddress() == y.getAddress() || areEqual(x, y))
      continue;
    // Only `op` may be asked of the items, so this is an order that gives the same answer.
    if (!foldComparison(op, x, y))
      return std::partial_ordering::unordered;
    return op <= Operator::Le ? std::partial_ordering::less : std::partial_ordering::greater;
  }
  return a.size() <=> b.size();
}

static bool contains(const Value &container, const Value &item) {
  if (std::optional<Value> answer = callSpecial(container, "__contains__", item))
    return isTrue(*answer);
  if (auto *text = container.as<std::string>())
    spendItems(text->size());
  if (container.is<std::string>() && item.is<std::string>())
    return StringRef(*container.as<std::string>()).contains(*item.as<std::string>());
  if (auto *dict = container.as<Dict>())
    return dict->find(item);
  Value iterator = makeIterator(container);
  while (std::optional<Value> other = advance(iterator)) {
    rejectUnknown(*other);
    if ((other->getAddress() == item.getAddress() && !item.is<Tensor>()) ||
        foldComparison(Operator::Eq, *other, item))
      return true;
  }
  return false;
}

bool foldComparison(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> result = callBinaryMethod(op, left, right))
    return isTrue(*result);
  if (std::optional<Value> result = compareAtLaunch(op, left, right))
    return isTrue(*result);
  switch (op) {
  case Operator::Eq:
    rejectUnknown(left);
    rejectUnknown(right);
    if (isNumber(left) && isNumber(right))
      return areEqual(left, right);
    if (left.isNone() || right.isNone())
      return left.isNone() && right.isNone();
    for (const Value &side : {left, right}) {
      if (!collectTensors(side).empty())
        fail("run-time values can only be compared one by one");
    }
    return areEqual(left, right);
  case Operator::Ne:
    // A subclass of a tuple or a number that has only `__eq__` keeps the `__ne__` of its base.
    if (hasUserMethod(left, "__eq__") || hasUserMethod(right, "__eq__"))
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    return !foldComparison(Operator::Eq, left, right);
  case Operator::Lt:
    return order(op, left, right) < 0;
  case Operator::Le:
    return order(op, left, right) <= 0;
  case Operator::Gt:
    return order(op, left, right) > 0;
  case Operator::Ge:
    return order(op, left, right) >= 0;
  case Operator::Is:
  case Operator::IsNot:
    return areIdentical(left, right) == (op == Operator::Is);
  default:
    return contains(right, left) == (op == Operator::In);
  }
}

static int64_t getIndex(const Value &value) {
  std::optional<int64_t> index = asInt64(value);
  if (!index)
    fail("expected an integer that is known at compile time, but this is {}", describe(value));
  return *index;
}

template <typename Container>
static Container takeSlice(const Container &items, const Slice &slice) {
  auto size = static_cast<int64_t>(items.size());
  int64_t step = slice.step.isNone() ? 1 : std::clamp(getIndex(slice.step), -size - 1, size + 1);
  if (step == 0)
    raise("ValueError", "the step of a slice cannot be zero");
  int64_t low = step < 0 ? -1 : 0;
  int64_t high = size + low;
  auto getBound = [&](const Value &bound, int64_t omitted) {
    if (bound.isNone())
      return omitted;
    int64_t index = getIndex(bound);
    return std::clamp(index < 0 ? index + size : index, low, high);
  };
  int64_t stop = getBound(slice.stop, step < 0 ? low : high);
  spendItems(size);
  Container result;
  for (int64_t i = getBound(slice.start, step < 0 ? high : low); step < 0 ? i > stop : i < stop;
       i += step)
    result.push_back(items[i]);
  return result;
}

Value foldSubscript(const Value &container, const Value &index) {
  if (auto *dict = container.as<Dict>()) {
    if (const Value *item = dict->find(index))
      return *item;
    raise("KeyError", "there is no entry for the key " +
                          (index.is<LaunchValue>() ? describe(index) : toRepr(index)));
  }
  auto *text = container.as<std::string>();
  auto *sequence = container.as<Sequence>();
  if (container.is<Range>() && !index.is<Slice>())
    return foldSubscript(makeTuple(iterate(container)), index);
  if ((!text && !sequence) || isSet(container))
    fail("{} cannot be indexed", describe(container));
  text ? requireAscii(*text) : requireOrder(container);
  if (auto *slice = index.as<Slice>())
    return text ? makeString(takeSlice(*text, *slice))
                : Value::of(Sequence{sequence->kind, takeSlice(sequence->items, *slice)});
  auto size = static_cast<int64_t>(text ? text->size() : sequence->items.size());
  int64_t position = getIndex(index);
  if (position < -size || position >= size)
    raise("IndexError",
          fmt::format("index {} is out of range for {}", position, describe(container)));
  position += position < 0 ? size : 0;
  return text ? makeString(text->substr(position, 1)) : sequence->items[position];
}

std::string formatValue(const Value &value, StringRef specification) {
  if (specification.empty())
    return toString(value);
  // fmt reads the same language as Python, but would pad to any width.
  if (!llvm::Regex("[0-9]{4}|[{}]").match(specification)) {
    std::string pattern = fmt::format("{{:{}}}", specification);
    std::optional<int64_t> integer = asInt64(value);
    bool hasType = llvm::isAlpha(specification.back());
    // Without a type, Python's `g` differs from fmt's, and so does its default for a padded zero.
    if ((value.is<Integer>() && !integer) || specification.contains('#') ||
        (value.is<double>() && !hasType) || (!isNumber(value) && !llvm::isASCII(toString(value))))
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    try {
      if (integer && !StringRef("efgEFG").contains(specification.back()))
        return fmt::format(fmt::runtime(pattern), *integer);
      if (isNumber(value))
        return fmt::format(fmt::runtime(pattern), *asDouble(value));
      return fmt::format(fmt::runtime(pattern), toString(value));
    } catch (const fmt::format_error &) {
      // Reported below.
    }
  }
  fail("the format `{}` does not apply to {}", specification, describe(value));
}

} // namespace tritonc::frontend
