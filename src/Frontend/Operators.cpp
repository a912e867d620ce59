// Applying an operator to values of any kind: an object's own methods first, then the tile dialect
// for tensors and Fold.cpp for constants.

#include "Evaluator.h"
#include "LaunchValue.h"
#include "SpecialMethods.h"

namespace tritonc::frontend {

using ast::Operator;

Value Evaluator::applyInPlace(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> result = callInPlaceMethod(op, left, right))
    return *result;
  auto *sequence = left.as<Sequence>();
  if (left.is<Dict>() && op == Operator::BitOr) {
    callWith(getAttribute(left, "update"), right);
    return left;
  }
  if (!sequence || sequence->kind == Sequence::Kind::Tuple || sequence->isFrozen)
    return applyBinary(op, left, right);
  Values items = op == Operator::Add ? iterate(right) : getParts(applyBinary(op, left, right));
  // Only a list that nothing else can see may hold run-time values.
  if (frame->isInKernel && !collectTensors(makeTuple(items)).empty())
    return applyBinary(op, left, right);
  willChange(left);
  if (op != Operator::Add)
    sequence->items.clear();
  llvm::append_range(sequence->items, items);
  return left;
}

Value Evaluator::applyUnary(Operator op, const Value &operand) {
  if (auto *tensor = operand.as<Tensor>())
    return makeTensor(getBuilder().unary(op, *tensor));
  if (op == Operator::Not)
    return foldUnary(op, operand);
  StringRef method = op == Operator::Minus  ? "__neg__"
                     : op == Operator::Plus ? "__pos__"
                                            : "__invert__";
  if (std::optional<Value> result = callSpecial(operand, method))
    return *result;
  return operand.is<Record>() ? call(getSpecialMethod(operand, method), {})
                              : foldUnary(op, operand);
}

Value Evaluator::applyBinary(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> result = callBinaryMethod(op, left, right))
    return *result;
  if (op == Operator::Mod && left.is<std::string>())
    return callWith(getAttribute(left, "_interpolate"), right);
  bool repeatsSequence = op == Operator::Mul && (left.is<Sequence>() || right.is<Sequence>());
  if ((left.is<Tensor>() || right.is<Tensor>()) && !repeatsSequence)
    return makeTensor(getBuilder().binary(op, left, right));
  return foldBinary(op, left, right);
}

/// A kernel's lists are tuples, and a signature may give an IntEnum's member by its value.
static Value loosen(const Value &value, bool keepsPlain, unsigned depth = 0) {
  if (const EnumMember *member = value.getMember())
    return member->isPlain && keepsPlain ? value : member->value;
  auto *sequence = value.as<Sequence>();
  if (!sequence || sequence->kind == Sequence::Kind::Set || sequence->isUnordered || depth > 3)
    return value;
  Values items = getParts(value);
  for (Value &item : items)
    item = loosen(item, keepsPlain, depth + 1);
  return makeTuple(std::move(items));
}

static bool hasPlainMember(const Value &value) {
  if (const EnumMember *member = value.getMember())
    return member->isPlain;
  bool found = false;
  if (value.is<Sequence>())
    mapLeaves(value, [&](const Value &leaf) { return found |= hasPlainMember(leaf), leaf; });
  return found;
}

/// Triton finds a member of a plain Enum unequal to its value. Whoever put the value in a signature
/// most likely meant the member, so neither answer is safe.
static bool compareInKernel(Operator op, const Value &left, const Value &right) {
  auto compare = [&](Operator how, bool keepsPlain) {
    return foldComparison(how, loosen(left, keepsPlain), loosen(right, keepsPlain));
  };
  Operator test = op == Operator::Is || op == Operator::IsNot ? Operator::Eq : op;
  if ((hasPlainMember(left) || hasPlainMember(right)) &&
      compare(test, true) != compare(test, false))
    fail("a member of an `Enum` does not equal its value; give the member itself, as in `Mode.A`, "
         "or compare with its `.value`");
  return compare(op, true);
}

/// Python's `is`. Whether equal numbers, strings or tuples are one object is up to the host.
static bool areSame(const Value &a, const Value &b) {
  if (a.getAddress() == b.getAddress())
    return true;
  auto *sequence = a.as<Sequence>();
  if (a.is<Dict>() || a.is<Record>() || a.getMember() || b.getMember() || a.getWrapped() ||
      b.getWrapped() || (sequence && sequence->kind != Sequence::Kind::Tuple) ||
      !areIdentical(a, b))
    return false;
  std::optional<int64_t> small = asInt64(a);
  if (sequence || a.is<double>() || (a.is<Integer>() && (small < -5 || small > 256)))
    throwError(Error::Kind::NeedsHost, "only the host knows whether these are the same object");
  return true;
}

Value Evaluator::applyComparison(Operator op, const Value &left, const Value &right) {
  if (std::optional<Value> result = callBinaryMethod(op, left, right))
    return *result;
  if (std::optional<Value> result = compareAtLaunch(op, left, right))
    return *result;
  bool isRuntime = left.is<Tensor>() || right.is<Tensor>();
  bool testsForNone =
      (op == Operator::Eq || op == Operator::Ne) && (left.isNone() || right.isNone());
  if (isRuntime && op <= Operator::Ge && !testsForNone)
    return makeTensor(getBuilder().compare(op, left, right));
  if (left.is<Tensor>() && op >= Operator::In)
    fail("`in` needs a value that is known at compile time, but this is {}", describe(left));
  spendOperations(1);
  bool isIdentity = op == Operator::Is || op == Operator::IsNot;
  if (isIdentity && isPlainPython() && !frame->isInKernel)
    return makeBool(areSame(left, right) == (op == Operator::Is));
  if (frame->isInKernel && !(left.getMember() && right.getMember()) && !right.is<Dict>())
    return makeBool(compareInKernel(op, left, right));
  return makeBool(foldComparison(op, left, right));
}

/// The shape of `tensor[index]`, which can only add axes.
static Shape getIndexedShape(const Tensor &tensor, const Value &index) {
  Values items = index.is<Sequence>() ? index.as<Sequence>()->items : Values{index};
  ArrayRef<int64_t> rest = tensor.getShape();
  Shape shape;
  for (auto [position, item] : llvm::enumerate(items)) {
    auto *slice = item.as<Slice>();
    size_t kept = 0;
    if (item.isNone()) {
      shape.push_back(1);
    } else if (slice && slice->start.isNone() && slice->stop.isNone() && slice->step.isNone()) {
      // Triton before 3.9 passed over a `:` too many.
      kept = 1;
    } else if (item.is<std::string>() && toString(item) == "...") {
      size_t later = llvm::count_if(llvm::drop_begin(items, position),
                                    [](const Value &other) { return other.is<Slice>(); });
      kept = rest.size() - std::min(later, rest.size());
    } else {
      fail("a tensor can only be indexed with `None` and `:`, but this is {}; to pick elements, "
           "use `tl.where`, `tl.gather` or `tl.split`",
           slice ? "a bounded slice" : describe(item));
    }
    llvm::append_range(shape, rest.take_front(kept));
    rest = rest.drop_front(std::min(kept, rest.size()));
  }
  llvm::append_range(shape, rest);
  return shape;
}

std::optional<Value> Evaluator::findLauncher(const Value &kernel) {
  auto *function = kernel.as<Function>();
  if (!forHost || frame->isInKernel || !function || function->kind != Function::Kind::Jit)
    return std::nullopt;
  return callWith(*getLibraryModule("_launch").find("as_launcher"), kernel);
}

Value Evaluator::applySubscript(const Value &container, const Value &index) {
  if (auto *tensor = container.as<Tensor>())
    return makeTensor(getBuilder().reshape(*tensor, getIndexedShape(*tensor, index)));
  if (std::optional<Value> launcher = findLauncher(container))
    return applySubscript(*launcher, index);
  if (container.is<Record>())
    return callWith(getSpecialMethod(container, "__getitem__"), index);
  if (std::optional<Value> item = callSpecial(container, "__getitem__", index))
    return *item;
  if (container.is<Class>())
    if (std::optional<Value> method = findMember(container, "__class_getitem__", {}))
      return method->is<BoundMethod>() ? callWith(*method, index)
                                       : callWith(unwrap(*method), {container, index});
  return foldSubscript(container, index);
}

} // namespace tritonc::frontend
