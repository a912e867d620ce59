#include "Value.h"

#include "LaunchValue.h"
#include "Walk.h"

#include "Tile/IR/TileDialect.h"

#include "mlir/IR/Matchers.h"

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

ArrayRef<int64_t> Tensor::getShape() const { return tile::shapeOf(handle.getType()); }

int64_t Tensor::getElementCount() const { return tile::elementCount(handle.getType()); }

std::string Tensor::getTypeName() const {
  return dtype.str() + (isScalar() ? "" : describe(getShape()));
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
