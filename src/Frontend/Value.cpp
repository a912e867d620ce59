#include "Value.h"

#include "Evaluator.h"
#include "LaunchValue.h"

#include "Syntax/Parser.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/IR/Matchers.h"

#include <fmt/ranges.h>

#include <atomic>

namespace tritonc::frontend {

Error makeError(Error::Kind kind, std::string message, SourceRange range) {
  return {kind, {Severity::Error, range, std::move(message)}};
}

void throwError(Error::Kind kind, std::string message, SourceRange range) {
  throw makeError(kind, std::move(message), range);
}

void raise(StringRef exceptionName, std::string message) {
  throw Error{Error::Kind::Invalid, {Severity::Error, {}, std::move(message)}, exceptionName.str()};
}

uint64_t tick() {
  static std::atomic<uint64_t> clock = 1;
  return clock.fetch_add(1, std::memory_order_relaxed);
}

void rejectUnknown(const Value &value) {
  if (auto *cause = value.as<Error>()) {
    Error error = *cause;
    error.exceptionName.clear();
    throw error;
  }
}

void requireAscii(StringRef text) {
  if (!llvm::isASCII(text))
    throwError(Error::Kind::NeedsHost, "this needs a string of ASCII characters at compile time");
}

namespace {
/// Bounds a walk over a value, which may be cyclic or share its parts many times over.
class Walk {
public:
  template <typename Visit>
  auto descend(Visit visit) {
    spendItems(1);
    if (++depth > maxNesting)
      throwError(Error::Kind::Fatal, "this value has more than the limit of 200 levels of nesting");
    auto result = visit();
    --depth;
    return result;
  }

private:
  unsigned depth = 0;
};
} // namespace

ArrayRef<int64_t> Tensor::getShape() const { return tile::shapeOf(handle.getType()); }

int64_t Tensor::getElementCount() const { return tile::elementCount(handle.getType()); }

std::string Tensor::getTypeName() const {
  return dtype.str() + (isScalar() ? "" : describe(getShape()));
}

/// A text that equal keys share.
static std::string getKey(const Value &key, Walk &walk) {
  rejectUnknown(key);
  auto getPart = [&](const Value &part) {
    return walk.descend([&] { return getKey(part, walk); });
  };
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

const Value *Scope::findLocal(StringRef name) const {
  for (const Scope *scope = this;; scope = scope->parent.get()) {
    if (const auto *entry = scope->variables.find(name); entry != scope->variables.end())
      return &entry->second;
    if (!scope->isNested)
      return nullptr;
  }
}

Value *Record::find(StringRef name) {
  auto field = llvm::find_if(fields, [&](const auto &entry) { return entry.first == name; });
  return field == fields.end() ? nullptr : &field->second;
}

Value makeBool(bool value) { return Value::of(value); }
Value makeInteger(int64_t value) { return Value::of(Integer(64, value, /*isSigned=*/true)); }
Value makeFloat(double value) { return Value::of(value); }
Value makeTensor(Tensor tensor) { return Value::of(tensor); }
Value makeTuple(Values items) { return Value::of(Sequence{.items = std::move(items)}); }
Value makeList(Values items) { return Value::of(Sequence{Sequence::Kind::List, std::move(items)}); }

Value makeInteger(const llvm::APInt &value) {
  unsigned bits = value.getSignificantBits();
  spendItems(bits / 64);
  if (bits > maxIntegerBits + 1)
    throwError(Error::Kind::Fatal, "this integer has more than the limit of 4,096 bits");
  return Value::of(value.sextOrTrunc(std::max(bits, 64U)));
}

Value makeString(std::string text) {
  spendCharacters(text.size());
  return Value::of(std::move(text));
}

Value makeSet(const Values &items) {
  Dict unique;
  for (const Value &item : items)
    unique.set(item, {});
  return Value::of(Sequence{Sequence::Kind::Set, iterate(Value::of(std::move(unique)))});
}

Value makeShape(ArrayRef<int64_t> shape) {
  Values sides;
  for (int64_t side : shape)
    sides.push_back(makeInteger(side));
  return makeTuple(std::move(sides));
}

std::optional<Integer> asInteger(const Value &value) {
  if (auto *boolean = value.as<bool>())
    return Integer(64, *boolean);
  return value.is<Integer>() ? std::optional(*value.as<Integer>()) : std::nullopt;
}

std::optional<int64_t> asInt64(const Value &value) {
  if (value.is<LaunchValue>())
    return asHostInteger(value) ? asInt64(concretize(value)) : std::nullopt;
  llvm::APInt bits;
  if (auto *tensor = value.as<Tensor>(); tensor && tensor->isScalar())
    if (tensor->dtype.isInteger() && matchPattern(tensor->handle, mlir::m_ConstantInt(&bits)))
      return (tensor->dtype.isSigned() ? bits.sext(65) : bits.zext(65)).trySExtValue();
  std::optional<Integer> integer = asInteger(value);
  return integer ? integer->trySExtValue() : std::nullopt;
}

std::optional<double> asDouble(const Value &value) {
  if (std::optional<Integer> integer = asInteger(value)) {
    llvm::APFloat number(0.0);
    number.convertFromAPInt(*integer, /*IsSigned=*/true, llvm::APFloat::rmNearestTiesToEven);
    return number.convertToDouble();
  }
  return value.is<double>() ? std::optional(*value.as<double>()) : std::nullopt;
}

Value makeConstexpr(const Value &value) {
  Value copy = copyOneOf<bool, Integer, double, std::string, DType, Sequence>(value);
  if (copy.isNone() || value.getWrapped() ||
      (copy.is<Sequence>() && copy.as<Sequence>()->kind != Sequence::Kind::Tuple))
    return value;
  if (const EnumMember *member = value.getMember())
    copy.setMember(std::make_shared<EnumMember>(*member));
  copy.setWrapped(value);
  return copy;
}

bool isNumber(const Value &value) {
  return value.is<bool>() || value.is<Integer>() || value.is<double>();
}

bool isTrue(const Value &value) {
  if (auto *launch = value.as<LaunchValue>())
    return isTrueAtLaunch(*launch);
  rejectUnknown(value);
  for (StringRef method : {"__bool__", "__len__"})
    if (std::optional<Value> answer = callSpecial(value, method))
      return isTrue(*answer);
  if (value.is<Tensor>()) {
    if (std::optional<int64_t> literal = asInt64(value))
      return *literal != 0;
    fail("expected a value that is known at compile time, but this is {}", describe(value));
  }
  if (isNumber(value))
    return *asDouble(value) != 0;
  if (auto *text = value.as<std::string>())
    return !text->empty();
  if (auto *sequence = value.as<Sequence>())
    return !sequence->items.empty();
  if (auto *dict = value.as<Dict>())
    return !dict->getItems().empty();
  if (value.is<Range>() || value.is<DictView>())
    return advance(makeIterator(value)).has_value();
  return !value.isNone();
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
  for (auto [self, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    if (std::optional<Value> answer = callSpecial(*self, "__eq__", *other))
      if (!answer->is<Class>())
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
    return foldComparison(ast::Operator::Le, a, b) && foldComparison(ast::Operator::Ge, a, b);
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

static std::string quote(StringRef text) {
  char mark = text.contains('\'') && !text.contains('"') ? '"' : '\'';
  std::string quoted(1, mark);
  for (char c : text) {
    if (c == '\\' || c == mark)
      quoted += {'\\', c};
    else if (static_cast<unsigned char>(c) < ' ')
      quoted += fmt::format("\\x{:02x}", c);
    else
      quoted += c;
  }
  return quoted + mark;
}

static std::string printLeaf(const Value &value) {
  if (value.isNone())
    return "None";
  if (auto *boolean = value.as<bool>())
    return *boolean ? "True" : "False";
  if (auto *integer = value.as<Integer>())
    return llvm::toString(*integer, 10, /*Signed=*/true);
  if (auto *number = value.as<double>()) {
    std::string text = std::isnan(*number) ? "nan" : fmt::format("{}", *number);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (auto *text = value.as<std::string>())
    return quote(*text);
  if (auto *dtype = value.as<DType>())
    return "tl." + dtype->getPythonName();
  if (auto *tensor = value.as<Tensor>())
    return tensor->getTypeName();
  if (auto *block = value.as<BlockType>())
    return block->element.str() + describe(block->shape);
  if (auto *function = value.as<Function>())
    return function->name.str();
  if (auto *builtin = value.as<Builtin>())
    return (builtin->qualifier + builtin->name).str();
  if (auto *type = value.as<Class>())
    return type->name;
  if (auto *module = value.as<Namespace *>())
    return (*module)->getName().str();
  if (value.is<LaunchValue>())
    return printAtLaunch(value);
  return "<object>";
}

static std::string print(const Value &value, Walk &walk) {
  std::string text;
  auto add = [&](const Value &part, StringRef prefix) {
    std::string printed = walk.descend([&] { return print(part, walk); });
    spendCharacters(printed.size());
    text += prefix.str() + printed;
  };
  auto separator = [&] { return text.empty() ? "" : ", "; };
  if (auto *dict = value.as<Dict>()) {
    for (const auto &[key, item] : dict->getItems()) {
      add(key, separator());
      add(item, ": ");
    }
    return "{" + text + "}";
  }
  if (auto *record = value.as<Record>()) {
    for (const auto &[name, field] : record->fields)
      add(field, separator() + name + "=");
    return record->type.as<Class>()->name + "(" + text + ")";
  }
  auto *sequence = value.as<Sequence>();
  if (!sequence)
    return printLeaf(value);
  for (const Value &item : sequence->items)
    add(item, separator());
  if (sequence->kind == Sequence::Kind::Tuple)
    return "(" + text + (sequence->items.size() == 1 ? ",)" : ")");
  return sequence->kind == Sequence::Kind::List ? "[" + text + "]" : "{" + text + "}";
}

std::string toRepr(const Value &value) {
  Walk walk;
  return print(value, walk);
}

std::string toString(const Value &value) {
  if (auto *dtype = value.as<DType>()) {
    if (dtype->isPointer())
      return fmt::format("{}pointer<{}>", dtype->isConst ? "const_" : "",
                         toString(Value::of(dtype->getPointee())));
    return dtype->isInteger() ? dtype->getPythonName() : dtype->str();
  }
  return value.is<std::string>() ? *value.as<std::string>() : toRepr(value);
}

static std::string printExactly(const Value &value, Walk &walk) {
  if (value.is<LaunchValue>())
    return toRepr(value);
  if (std::optional<Value> text = callSpecial(value, "__repr__"))
    return toString(*text);
  auto *sequence = value.as<Sequence>();
  auto *text = value.as<std::string>();
  if (value.isNone() || isNumber(value) || (text && llvm::all_of(*text, llvm::isPrint)))
    return toRepr(value);
  if (auto *dtype = value.as<DType>())
    return "triton.language." + dtype->getPythonName();
  auto print = [&](const Value &part) {
    std::string printed = walk.descend([&] { return printExactly(part, walk); });
    spendCharacters(printed.size());
    return printed;
  };
  SmallVector<std::string> parts;
  if (auto *dict = value.as<Dict>()) {
    for (const auto &[key, item] : dict->getItems())
      parts.push_back(print(key) + ": " + print(item));
    return "{" + llvm::join(parts, ", ") + "}";
  }
  rejectUnknown(value);
  if (!sequence || sequence->kind == Sequence::Kind::Set)
    throwError(Error::Kind::NeedsHost,
               fmt::format("only the host knows the text of {}", describe(value)));
  parts = llvm::map_to_vector(iterate(value), print);
  if (sequence->kind == Sequence::Kind::List)
    return "[" + llvm::join(parts, ", ") + "]";
  return "(" + llvm::join(parts, ", ") + (parts.size() == 1 ? ",)" : ")");
}

std::string toExactText(const Value &value, bool isRepr) {
  // A host function's types are PyTorch's.
  if (Evaluator *evaluator = Evaluator::getCurrent();
      value.is<DType>() && evaluator && evaluator->isForHost())
    return toString(
        evaluator->callWith(*evaluator->getLibraryModule("_platform").find("name_dtype"), value));
  if (std::optional<Value> text = isRepr ? std::nullopt : callSpecial(value, "__str__"))
    return toString(*text);
  if (!isRepr && (value.is<std::string>() || value.is<DType>()))
    return toString(value);
  Walk walk;
  return printExactly(value, walk);
}

std::string describe(ArrayRef<int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

std::string describe(const Value &value) {
  // It is the wrong kind of value only because it is not known.
  rejectUnknown(value);
  if (auto *tensor = value.as<Tensor>())
    return "a run-time " + tensor->getTypeName();
  if (auto *sequence = value.as<Sequence>())
    return fmt::format("a {} of {}", sequence->kind == Sequence::Kind::Tuple ? "tuple" : "list",
                       sequence->items.size());
  if (auto *record = value.as<Record>())
    return "a `" + record->type.as<Class>()->name + "`";
  if (value.is<Function>() || value.is<Builtin>())
    return "the function `" + toRepr(value) + "`";
  if (value.is<DType>() || value.is<BlockType>() || value.is<Class>())
    return "the type `" + toRepr(value) + "`";
  if (value.is<Namespace *>())
    return "the module `" + toRepr(value) + "`";
  if (auto *launch = value.as<LaunchValue>())
    return describe(*launch);
  if (value.is<Dict>())
    return "a dict";
  if (value.is<Range>())
    return "a range";
  if (value.is<Slice>())
    return "a slice";
  if (value.is<Iterator>() || value.is<DictView>())
    return "an iterator";
  if (value.is<BoundMethod>())
    return "a method that has not been called";
  constexpr size_t maxShown = 60;
  std::string text = toRepr(value);
  if (text.size() > maxShown)
    text = text.substr(0, maxShown) + "...";
  return value.isNone() ? text : "the constant " + text;
}

Values getParts(const Value &value) {
  if (auto *record = value.as<Record>()) {
    auto fields = llvm::make_second_range(record->fields);
    return {fields.begin(), fields.end()};
  }
  spendItems(value.as<Sequence>()->items.size());
  return value.as<Sequence>()->items;
}

Value withParts(const Value &value, Values parts) {
  if (auto *sequence = value.as<Sequence>())
    return Value::of(Sequence{sequence->kind, std::move(parts), sequence->type});
  Record copy = *value.as<Record>();
  for (auto [field, part] : llvm::zip(copy.fields, parts))
    field.second = std::move(part);
  return Value::of(std::move(copy));
}

static Value mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> replace,
                       Walk &walk) {
  if (!value.is<Sequence>() && !value.is<Record>())
    return replace(value);
  Values parts = getParts(value);
  bool hasChanged = false;
  for (Value &part : parts) {
    Value replaced = walk.descend([&] { return mapLeaves(part, replace, walk); });
    hasChanged |= replaced.getAddress() != part.getAddress();
    part = std::move(replaced);
  }
  return hasChanged ? withParts(value, std::move(parts)) : value;
}

Value mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> replace) {
  Walk walk;
  return mapLeaves(value, replace, walk);
}

SmallVector<Tensor> collectTensors(const Value &value) {
  SmallVector<Tensor> tensors;
  mapLeaves(value, [&](const Value &leaf) {
    if (auto *tensor = leaf.as<Tensor>())
      tensors.push_back(*tensor);
    return leaf;
  });
  return tensors;
}

} // namespace tritonc::frontend
