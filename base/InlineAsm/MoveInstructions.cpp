// Moves, selections and comparisons: the instructions that work on every type.

#include "Decoders.h"

#include <compare>

using llvm::StringRef;

namespace tritonc::ptx {

Action compute(const Statement &statement, unsigned arity, Formula formula) {
  if (!formula || !statement.hasOperands(std::string(arity + 1, 'r')))
    return {};
  std::array<Slot, 4> from{};
  Sources inverted{};
  for (unsigned i = 0; i < arity; ++i) {
    from[i] = statement.slot(i + 1);
    inverted[i] = statement.operands[i + 1].negated ? 1 : 0;
  }
  return [=, to = statement.slot(0), formula = std::move(formula)](uint64_t *slots) {
    Sources sources;
    for (unsigned i = 0; i < sources.size(); ++i)
      sources[i] = slots[from[i]] ^ inverted[i];
    slots[to] = formula(sources);
  };
}

Action computeLanes(const Statement &statement, unsigned arity, Type type, Formula formula) {
  if (!formula)
    return {};
  return compute(statement, arity, [type, formula = std::move(formula)](const Sources &packed) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < type.lanes; ++lane) {
      Sources sources;
      for (unsigned i = 0; i < sources.size(); ++i)
        sources[i] = type.lane(packed[i], lane);
      result |= (formula(sources) & type.mask()) << (lane * type.bits);
    }
    return result;
  });
}

/// `mov.b32 d, {lo, hi}` and `mov.b32 {lo, hi}, a`.
static Action decodePacking(const Statement &statement, Type type) {
  const auto &to = statement.operands[0].elements;
  const auto &from = statement.operands[1].elements;
  size_t parts = std::max(to.size(), from.size());
  if (std::min(to.size(), from.size()) != 1 || type.bytes() % parts != 0)
    return {};
  Type part{.bits = static_cast<unsigned>(type.bytes() * 8 / parts)};
  if (to.size() == 1) {
    return [to = to[0], from, part](uint64_t *slots) {
      uint64_t whole = 0;
      for (auto [index, slot] : llvm::enumerate(from))
        whole |= part.lane(slots[slot]) << (index * part.bits);
      slots[to] = whole;
    };
  }
  return [to, from = from[0], part](uint64_t *slots) {
    uint64_t whole = slots[from];
    for (auto [index, slot] : llvm::enumerate(to))
      slots[slot] = part.lane(whole, index);
  };
}

Action decodeMove(Statement &statement) {
  std::optional<Type> type = statement.takeType();
  if (!type)
    return {};
  if (statement.opcode == "selp")
    return compute(statement, 3, [](const Sources &s) { return (s[2] & 1) != 0 ? s[0] : s[1]; });
  if (statement.opcode != "mov" || !statement.hasOperands("vv"))
    return {};
  if (!statement.hasOperands("rr"))
    return decodePacking(statement, *type);
  uint64_t inverted = statement.operands[1].negated ? 1 : 0;
  return [=, to = statement.slot(0), from = statement.slot(1)](uint64_t *slots) {
    slots[to] = slots[from] ^ inverted;
  };
}

namespace {

/// A comparison operator, as the set of outcomes for which it holds.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

struct Comparison {
  bool holds(uint64_t a, uint64_t b, unsigned lane) const {
    a = type.lane(a, lane);
    b = type.lane(b, lane);
    std::partial_ordering order = a <=> b;
    if (type.isSigned())
      order = static_cast<int64_t>(a) <=> static_cast<int64_t>(b);
    if (type.isFloat())
      order = real(a) <=> real(b);
    if (order == std::partial_ordering::unordered)
      return (outcomes & Unordered) != 0;
    if (std::is_eq(order))
      return (outcomes & Equal) != 0;
    return (outcomes & (std::is_lt(order) ? Less : Greater)) != 0;
  }

  double real(uint64_t bits) const {
    return toDouble(flushes ? flushDenormal(bits, type) : bits, type);
  }

  bool combine(bool result, bool other) const {
    if (combiner == "and")
      return result && other;
    if (combiner == "or")
      return result || other;
    return combiner == "xor" ? result != other : result;
  }

  Type type;
  unsigned outcomes = 0;
  bool flushes = false;
  StringRef combiner;
};

} // namespace

static unsigned takeOutcomes(Statement &statement) {
  static constexpr std::pair<llvm::StringLiteral, unsigned> operators[] = {
      {"eq", Equal},      {"ne", Less | Greater},
      {"lt", Less},       {"le", Less | Equal},
      {"gt", Greater},    {"ge", Greater | Equal},
      {"lo", Less},       {"ls", Less | Equal},
      {"hi", Greater},    {"hs", Greater | Equal},
      {"nan", Unordered}, {"num", Less | Equal | Greater}};
  for (auto [name, outcomes] : operators) {
    if (statement.take(name))
      return outcomes;
    if (statement.take((name + "u").str()))
      return outcomes | Unordered;
  }
  return 0;
}

/// The second result of `setp p|q` is the negation, or the upper lane of a packed type.
static Action decodeSetPredicate(const Statement &statement, const Comparison &comparison) {
  if (!statement.hasOperands(comparison.combiner.empty() ? "vrr" : "vrrr"))
    return {};
  return [comparison, to = statement.operands[0].elements, a = statement.slot(1),
          b = statement.slot(2), c = statement.operands.back()](uint64_t *slots) {
    bool other = ((slots[c.slot] & 1) != 0) != c.negated;
    bool first = comparison.holds(slots[a], slots[b], 0);
    bool second = comparison.type.lanes == 2 ? comparison.holds(slots[a], slots[b], 1) : !first;
    slots[to.back()] = comparison.combine(second, other) ? 1 : 0;
    slots[to.front()] = comparison.combine(first, other) ? 1 : 0;
  };
}

Action decodeComparison(Statement &statement) {
  if (statement.opcode != "setp" && statement.opcode != "set")
    return {};
  std::optional<Type> resultType = statement.takeType();
  std::optional<Type> type = statement.opcode == "set" ? statement.takeType() : resultType;
  unsigned outcomes = takeOutcomes(statement);
  if (!type || !resultType || outcomes == 0)
    return {};
  Comparison comparison{.type = *type,
                        .outcomes = outcomes,
                        .flushes = statement.take("ftz"),
                        .combiner = statement.takeOneOf({"and", "or", "xor"})};
  if (statement.opcode == "setp")
    return decodeSetPredicate(statement, comparison);

  unsigned laneBits = resultType->bytes() * 8 / type->lanes;
  uint64_t truth = llvm::maskTrailingOnes<uint64_t>(laneBits);
  if (resultType->isFloat())
    truth = fromDouble(1, *resultType);
  return compute(statement, comparison.combiner.empty() ? 2 : 3, [=](const Sources &s) {
    uint64_t result = 0;
    for (unsigned lane = 0; lane < comparison.type.lanes; ++lane)
      if (comparison.combine(comparison.holds(s[0], s[1], lane), (s[2] & 1) != 0))
        result |= truth << (lane * laneBits);
    return result;
  });
}

} // namespace tritonc::ptx
