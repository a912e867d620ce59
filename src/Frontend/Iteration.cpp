// Running over containers and iterators at compile time.

#include "Evaluator.h"
#include "SpecialMethods.h"

namespace tritonc::frontend {

using ast::Operator;

static int64_t getBound(const Value &value) {
  std::optional<int64_t> bound = asInt64(value);
  if (!bound)
    fail("expected an integer that is known at compile time, but this is {}", describe(value));
  return *bound;
}

static uint64_t countTrips(const Range &range) {
  Value step = makeInteger(getBound(range.step));
  Value start = makeInteger(getBound(range.start));
  Value distance = foldBinary(Operator::Sub, start, makeInteger(getBound(range.stop)));
  Value trips = foldUnary(Operator::Minus, foldBinary(Operator::FloorDiv, distance, step));
  return trips.as<Integer>()->isNegative() ? 0 : trips.as<Integer>()->getLimitedValue();
}

/// Below 8, an integer has its own place in any of CPython's hash tables.
static bool areTinyIntegers(const Values &items) {
  return llvm::all_of(items, [](const Value &item) {
    return item.is<Integer>() && !item.getMember() && item.as<Integer>()->ult(8);
  });
}

bool isUnordered(const Value &value) {
  if (auto *iterator = value.as<Iterator>())
    return iterator->isUnordered;
  auto *sequence = value.as<Sequence>();
  if (!sequence || sequence->items.size() < 2)
    return false;
  return sequence->isUnordered ||
         (sequence->kind == Sequence::Kind::Set && !areTinyIntegers(sequence->items));
}

void requireOrder(const Value &value) {
  if (isUnordered(value))
    throwError(Error::Kind::NeedsHost, "only the host knows the order of a set; use `sorted`");
}

/// The element at a position of a container as it is now, since a loop may change it.
static std::optional<Value> getElement(const Value &container, size_t index) {
  rejectUnknown(container);
  if (auto *sequence = container.as<Sequence>())
    return index < sequence->items.size() ? std::optional(sequence->items[index]) : std::nullopt;
  if (auto *text = container.as<std::string>())
    return index < text->size() ? std::optional(makeString(text->substr(index, 1))) : std::nullopt;
  const DictView &view = *container.as<DictView>();
  rejectUnknown(view.dict);
  ArrayRef<std::pair<Value, Value>> items = view.dict.as<Dict>()->getItems();
  if (index >= items.size())
    return std::nullopt;
  const auto &[key, value] = items[index];
  if (view.kind == DictView::Kind::Items)
    return makeTuple({key, value});
  return view.kind == DictView::Kind::Keys ? key : value;
}

Value wrapIterator(const Value &object) {
  auto next = [object]() -> std::optional<Value> {
    try {
      if (std::optional<Value> item = callSpecial(object, "__next__"))
        return item;
      fail("expected a tuple or another sequence, but this is {}", describe(object));
    } catch (Error &error) {
      if (error.exceptionName != "StopIteration")
        throw;
      return std::nullopt;
    }
  };
  return Value::of(Iterator{next, {makeTuple({object})}});
}

Value makeIterator(const Value &value) {
  if (value.is<Iterator>())
    return value;
  if (std::optional<Value> result = callSpecial(value, "__iter__"))
    return result->is<Iterator>() ? *result : wrapIterator(*result);
  if (auto *range = value.as<Range>()) {
    auto next = [left = countTrips(*range), at = static_cast<uint64_t>(getBound(range->start)),
                 step = getBound(range->step)]() mutable -> std::optional<Value> {
      if (left == 0)
        return std::nullopt;
      --left;
      return makeInteger(static_cast<int64_t>(std::exchange(at, at + step)));
    };
    return Value::of(Iterator{next, {}});
  }
  Value container = value.is<Dict>() ? Value::of(DictView{DictView::Kind::Keys, value}) : value;
  if (auto *text = value.as<std::string>())
    requireAscii(*text);
  else if (!container.is<Sequence>() && !container.is<DictView>())
    fail("expected a tuple or another sequence, but this is {}", describe(value));
  if (auto *set = value.as<Sequence>();
      set && set->kind == Sequence::Kind::Set && areTinyIntegers(set->items))
    llvm::sort(set->items, [](const Value &a, const Value &b) { return asInt64(a) < asInt64(b); });
  auto next = [container, index = size_t{0}]() mutable {
    std::optional<Value> item = getElement(container, index);
    index = item ? index + 1 : SIZE_MAX;
    return item;
  };
  return Value::of(Iterator{next, {value}, isUnordered(value)});
}

std::optional<Value> advance(const Value &iterator) {
  rejectUnknown(iterator);
  spendItems(4);
  if (Evaluator *evaluator = Evaluator::getCurrent())
    evaluator->willChange(iterator);
  return iterator.as<Iterator>()->next();
}

Values iterateInAnyOrder(const Value &value) {
  if (auto *sequence = value.as<Sequence>();
      sequence && sequence->kind != Sequence::Kind::Set && !hasUserMethod(value, "__iter__"))
    return getParts(value);
  // A range that is too long fails before it fills the memory.
  if (auto *range = value.as<Range>(); range && countTrips(*range) > 2 * maxOperations)
    spendOperations(countTrips(*range));
  Value iterator = makeIterator(value);
  Values items;
  while (std::optional<Value> item = advance(iterator))
    items.push_back(std::move(*item));
  return items;
}

Values iterate(const Value &value) {
  requireOrder(value);
  if (!value.is<Record>())
    return iterateInAnyOrder(value);
  return iterate(makeIterator(value));
}

} // namespace tritonc::frontend
