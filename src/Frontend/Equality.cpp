// When two values are equal, and the dict, whose keys depend on that.

#include "LaunchValue.h"
#include "SpecialMethods.h"
#include "Walk.h"

namespace tritonc::frontend {

/// A text that equal keys share.
static std::string getKey(const Value &key, Walk &walk) {
  rejectUnknown(key);
  auto getPart = [&](const Value &part) {
    return walk.descend([&] { return getKey(part, walk); });
  };
  if (hasUserMethod(key, "__eq__"))
    throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  if (key.getWrapped() && key.getWrapped()->isNone())
    return getPart(Value());
  if (const EnumMember *member = key.getMember(); member && member->isPlain)
    return fmt::format("{}.{}", member->type.getAddress(), getPart(member->value));
  if (auto *number = key.as<double>(); number && std::isfinite(*number))
    if (*number == std::trunc(*number))
      return *number == 0 ? "0" : fmt::format("{:.0f}", *number);
  if (auto *sequence = key.as<Sequence>()) {
    auto parts = llvm::map_to_vector(sequence->items, getPart);
    if (sequence->kind == Sequence::Kind::Set)
      llvm::sort(parts);
    return (sequence->kind == Sequence::Kind::Set ? "{" : "(") + llvm::join(parts, ",") + ")";
  }
  if (key.is<Record>() && findInClass(getClass(key), "__eq__")) {
    std::optional<Value> fields = callSpecial(key, "_compared");
    if (!fields)
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
    return fmt::format("{}{}", getClass(key).getAddress(), getPart(*fields));
  }
  if (auto *text = key.as<std::string>())
    return spendItems(2 + text->size()), fmt::format("{}'{}", text->size(), *text);
  bool isData = key.isNone() || isNumber(key) || key.is<DType>() || key.is<BlockType>() ||
                key.is<Builtin>() || key.is<Namespace *>() || key.is<LaunchValue>();
  std::string text = key.is<bool>() ? std::to_string(*key.as<bool>())
                     : isData       ? toRepr(key)
                                    : fmt::format("{}", key.getAddress());
  spendItems(2 + text.size());
  return text;
}

static std::string getKey(const Value &key) {
  Walk walk;
  return getKey(key, walk);
}

static bool isHashable(const Value &key, Walk &walk) {
  auto *sequence = key.as<Sequence>();
  if (key.is<Record>())
    return !findInClass(getClass(key), "_is_unhashable") || hasUserMethod(key, "__hash__");
  if (!sequence)
    return !key.is<Dict>();
  return sequence->isFrozen || (sequence->kind == Sequence::Kind::Tuple &&
                                llvm::all_of(sequence->items, [&](const Value &item) {
                                  return walk.descend([&] { return isHashable(item, walk); });
                                }));
}

/// The check matters only to code that can catch the error: any other does not get far in Python.
static void requireHashable(const Value &key) {
  Walk walk;
  if (Evaluator *evaluator = Evaluator::getCurrent();
      evaluator && evaluator->isProbing() && !isHashable(key, walk))
    raise("TypeError", "a list, a set or a dict cannot be a key");
}

bool Dict::erase(const Value &key) {
  auto position = positions.find(getKey(key));
  if (position == positions.end())
    return false;
  size_t index = position->second;
  positions.erase(position);
  items.erase(items.begin() + static_cast<ptrdiff_t>(index));
  spendItems(items.size());
  for (auto &entry : positions)
    entry.second -= entry.second > index;
  return true;
}

const Value *Dict::find(const Value &key) const {
  if (key.is<LaunchValue>()) {
    auto found = llvm::find_if(items, [&](auto &item) { return areEqual(key, item.first); });
    return found == items.end() ? nullptr : &found->second;
  }
  requireHashable(key);
  auto position = positions.find(getKey(key));
  return position == positions.end() ? nullptr : &items[position->second].second;
}

void Dict::set(const Value &key, Value value) {
  requireHashable(key);
  auto [position, isNew] = positions.try_emplace(getKey(key), items.size());
  if (isNew)
    items.emplace_back(key, Value());
  items[position->second].second = std::move(value);
}

static bool areEqualNumbers(const Value &a, const Value &b) {
  return foldComparison(ast::Operator::Le, a, b) && foldComparison(ast::Operator::Ge, a, b);
}

static bool areEqualLeaves(const Value &a, const Value &b) {
  if (auto *text = a.as<std::string>())
    return spendCharacters(text->size()), *text == *b.as<std::string>();
  if (auto *dtype = a.as<DType>())
    return *dtype == *b.as<DType>();
  if (auto *block = a.as<BlockType>())
    return block->element == b.as<BlockType>()->element && block->shape == b.as<BlockType>()->shape;
  if (auto *tensor = a.as<Tensor>())
    return tensor->handle == b.as<Tensor>()->handle && tensor->dtype == b.as<Tensor>()->dtype;
  if (auto *builtin = a.as<Builtin>())
    return builtin->name == b.as<Builtin>()->name && builtin->run == b.as<Builtin>()->run;
  if (auto *module = a.as<Namespace *>())
    return *module == *b.as<Namespace *>();
  return a.getAddress() == b.getAddress();
}

/// Python's `==`, where it is not a matter of comparing part by part.
static std::optional<bool> compareObjects(const Value &a, const Value &b) {
  if (std::optional<Value> answer = callBinaryMethod(ast::Operator::Eq, a, b))
    return isTrue(*answer);
  const EnumMember *first = a.getMember();
  const EnumMember *second = b.getMember();
  if ((first && first->isPlain) || (second && second->isPlain))
    return a.getAddress() == b.getAddress();
  if (auto *record = a.as<Record>()) {
    // The prelude's classes are compared by their fields.
    Namespace *members = record->type.as<Class>()->members;
    bool isPlain = members && (members->getSource().isUserCode || members->getName() == "object");
    return isPlain ? std::optional(a.getAddress() == b.getAddress()) : std::nullopt;
  }
  auto isSet = [](const Value &value) {
    return value.is<DictView>() ||
           (value.is<Sequence>() && value.as<Sequence>()->kind == Sequence::Kind::Set);
  };
  if (isSet(a) || isSet(b))
    return isSet(a) && isSet(b) &&
           getKey(makeSet(iterateInAnyOrder(a))) == getKey(makeSet(iterateInAnyOrder(b)));
  if (a.is<Range>() && b.is<Range>())
    return areEqual(makeTuple(iterate(a)), makeTuple(iterate(b)));
  if (a.is<BoundMethod>() || a.is<Slice>())
    if (a.hasTypeOf(b))
      throwError(Error::Kind::NeedsHost, "this cannot be evaluated at compile time");
  if (!a.is<Sequence>() || !b.is<Sequence>())
    return std::nullopt;
  requireOrder(a);
  requireOrder(b);
  return a.as<Sequence>()->kind == b.as<Sequence>()->kind ? std::nullopt : std::optional(false);
}

static bool compare(const Value &a, const Value &b, bool isStrict, Walk &walk) {
  auto compareParts = [&](const Value &x, const Value &y) {
    // Containers take an object to equal itself, whatever it says.
    if (x.getAddress() == y.getAddress() && (x.is<Record>() || x.is<double>()))
      return true;
    return walk.descend([&] { return compare(x, y, isStrict, walk); });
  };
  if (auto same = compareAtLaunch(isStrict ? ast::Operator::Is : ast::Operator::Eq, a, b))
    return isTrue(*same);
  if (!isStrict) {
    rejectUnknown(a);
    rejectUnknown(b);
    if (std::optional<bool> answer = compareObjects(a, b))
      return *answer;
  }
  if (isStrict && a.is<double>() && b.is<double>())
    return std::bit_cast<uint64_t>(*a.as<double>()) == std::bit_cast<uint64_t>(*b.as<double>());
  if (isNumber(a) && isNumber(b) && (!isStrict || a.hasTypeOf(b)))
    return areEqualNumbers(a.getMember() ? a.getMember()->value : a,
                           b.getMember() ? b.getMember()->value : b);
  if (!a.hasTypeOf(b))
    return false;
  if (auto *dict = a.as<Dict>())
    return dict->getItems().size() == b.as<Dict>()->getItems().size() &&
           llvm::all_of(dict->getItems(), [&](const auto &item) {
             const Value *other = b.as<Dict>()->find(item.first);
             return other && compareParts(item.second, *other);
           });
  if (a.is<Record>() && a.as<Record>()->type.getAddress() != b.as<Record>()->type.getAddress())
    return false;
  if (a.is<Sequence>() || a.is<Record>())
    return std::ranges::equal(getParts(a), getParts(b), compareParts);
  return areEqualLeaves(a, b);
}

bool areEqual(const Value &a, const Value &b) {
  Walk walk;
  return compare(a, b, /*isStrict=*/false, walk);
}

bool areIdentical(const Value &a, const Value &b) {
  Walk walk;
  return compare(a, b, /*isStrict=*/true, walk);
}

bool areInterchangeable(const Value &a, const Value &b) {
  if (a.getAddress() == b.getAddress())
    return true;
  if (a.is<Error>() || b.is<Error>())
    return false;
  // `rsqrt` from libdevice or from `tl.math`, by the version of Triton.
  if (a.is<Builtin>() && b.is<Builtin>())
    return a.as<Builtin>()->name == b.as<Builtin>()->name;
  auto *x = a.as<Sequence>();
  auto *y = b.as<Sequence>();
  if (x || y)
    return x && y && x->kind == Sequence::Kind::Tuple && y->kind == x->kind &&
           x->type.getAddress() == y->type.getAddress() &&
           std::ranges::equal(x->items, y->items, areInterchangeable);
  return !a.is<Dict>() && !a.is<Record>() && !a.getMember() && !b.getMember() && areIdentical(a, b);
}

} // namespace tritonc::frontend
