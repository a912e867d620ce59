#include "SpecialMethods.h"

#include "Evaluator.h"

namespace tritonc::frontend {

using ast::Operator;

namespace {
struct Methods {
  Operator op;
  StringRef direct, reflected, inPlace = {};
};
} // namespace

static const Methods *findMethods(Operator op) {
  static constexpr Methods table[] = {
      {Operator::Add, "__add__", "__radd__", "__iadd__"},
      {Operator::Sub, "__sub__", "__rsub__", "__isub__"},
      {Operator::Mul, "__mul__", "__rmul__", "__imul__"},
      {Operator::MatMul, "__matmul__", "__rmatmul__", "__imatmul__"},
      {Operator::Div, "__truediv__", "__rtruediv__", "__itruediv__"},
      {Operator::FloorDiv, "__floordiv__", "__rfloordiv__", "__ifloordiv__"},
      {Operator::Mod, "__mod__", "__rmod__", "__imod__"},
      {Operator::Pow, "__pow__", "__rpow__", "__ipow__"},
      {Operator::Shl, "__lshift__", "__rlshift__", "__ilshift__"},
      {Operator::Shr, "__rshift__", "__rrshift__", "__irshift__"},
      {Operator::BitAnd, "__and__", "__rand__", "__iand__"},
      {Operator::BitOr, "__or__", "__ror__", "__ior__"},
      {Operator::BitXor, "__xor__", "__rxor__", "__ixor__"},
      {Operator::Eq, "__eq__", "__eq__"},
      {Operator::Ne, "__ne__", "__ne__"},
      {Operator::Lt, "__lt__", "__gt__"},
      {Operator::Le, "__le__", "__ge__"},
      {Operator::Gt, "__gt__", "__lt__"},
      {Operator::Ge, "__ge__", "__le__"}};
  const Methods *found = llvm::find_if(table, [&](const Methods &each) { return each.op == op; });
  return found == std::end(table) ? nullptr : found;
}

static Value findMethod(const Value &value, StringRef name) {
  Value type = getClass(value);
  return type.isNone() ? Value() : findInClass(type, name).value_or(Value());
}

bool hasUserMethod(const Value &value, StringRef name) {
  Value method = findMethod(value, name);
  auto *function = method.as<Function>();
  return function ? !isPrelude(function->range.file) : !method.isNone();
}

/// Nothing if the method is missing or gives `NotImplemented`.
static std::optional<Value> ask(const Value &self, StringRef name, const Value &other) {
  std::optional<Value> answer = callSpecial(self, name, other);
  // `object.__ne__` inverts `__eq__`. A tuple or a number inherits another.
  if (!answer && name == "__ne__" && self.is<Record>()) {
    answer = ask(self, "__eq__", other);
    return answer ? std::optional(makeBool(!isTrue(*answer))) : std::nullopt;
  }
  bool declines = answer && answer->is<Class>() && answer->as<Class>()->name == "NotImplemented";
  return declines ? std::nullopt : answer;
}

/// Whether the left operand's built-in type answers before the right one's method is asked.
static bool hasBuiltInAnswer(const Methods &methods, const Value &left, const Value &right) {
  if (left.is<Record>() || !findMethod(left, methods.direct).isNone())
    return false;
  if (methods.op == Operator::Mod && left.is<std::string>())
    return true;
  return !getClass(left).isNone() && left.hasTypeOf(right);
}

std::optional<Value> callBinaryMethod(Operator op, const Value &left, const Value &right) {
  Value leftType = getClass(left), rightType = getClass(right);
  if (leftType.isNone() && rightType.isNone())
    return std::nullopt;
  const Methods *methods = findMethods(op);
  if (!methods)
    return std::nullopt;
  bool isComparison = op >= Operator::Eq;
  bool areAlike = leftType.getAddress() == rightType.getAddress();
  // A subclass gets the first word: always in a comparison, and else if it has a method of its own.
  bool isRightFirst = !areAlike && isSubclass(rightType, leftType) &&
                      (isComparison || findMethod(left, methods->reflected).getAddress() !=
                                           findMethod(right, methods->reflected).getAddress());
  std::optional<Value> answer = isRightFirst ? ask(right, methods->reflected, left) : std::nullopt;
  if (!answer)
    answer = ask(left, methods->direct, right);
  if (!answer && !isRightFirst && (isComparison || !areAlike) &&
      !hasBuiltInAnswer(*methods, left, right))
    answer = ask(right, methods->reflected, left);
  if (answer || (op != Operator::Eq && op != Operator::Ne) || left.is<Tensor>() ||
      right.is<Tensor>())
    return answer;
  // Once their methods have declined, objects equal only themselves.
  auto hasDeclined = [](const Value &side) {
    return side.is<Record>() && (hasUserMethod(side, "__eq__") || hasUserMethod(side, "__ne__"));
  };
  if (!hasDeclined(left) && !hasDeclined(right))
    return std::nullopt;
  return makeBool((left.getAddress() == right.getAddress()) == (op == Operator::Eq));
}

Value getSpecialMethod(const Value &record, StringRef name) {
  Evaluator &evaluator = *Evaluator::getCurrent();
  if (Value method = findMethod(record, name); !method.isNone())
    return evaluator.bindMember(method, getClass(record), record);
  if (hasUserMethod(record, "__getattr__") || record.as<Record>()->find(name))
    raise("TypeError", fmt::format("{} has no attribute `{}`", describe(record), name));
  return evaluator.getAttribute(record, name);
}

std::optional<Value> callInPlaceMethod(Operator op, const Value &left, const Value &right) {
  const Methods *methods = findMethods(op);
  return methods ? ask(left, methods->inPlace, right) : std::nullopt;
}

} // namespace tritonc::frontend
