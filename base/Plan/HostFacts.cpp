#include "Plan/HostFacts.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace tritonc {
namespace {

using Kind = HostExpr::Kind;
using Range = HostFacts::Range;

/// Enough for every power of two, which `min` may then cut down.
constexpr int64_t maxListed = 128;
/// The branches that `canHold` tries before it gives up.
constexpr unsigned maxSearched = 2000;

int64_t fold(Kind kind, int64_t a, int64_t b) { return HostExpr::make(kind, {a, b}).value(); }

/// For an operator that rises or falls with each operand while the other is fixed.
Range spanCorners(Kind kind, Range a, Range b) {
  auto [min, max] = std::minmax({fold(kind, a.min, b.min), fold(kind, a.min, b.max),
                                 fold(kind, a.max, b.min), fold(kind, a.max, b.max)});
  return {min, max};
}

Range join(Range a, Range b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

Range fromTruth(std::optional<bool> truth) { return {truth.value_or(false), truth.value_or(true)}; }

std::optional<bool> toTruth(Range range) {
  if (range.min > 0 || range.max < 0)
    return true;
  return range.min == range.max ? std::optional(false) : std::nullopt;
}

Range spanQuotient(Kind kind, Range a, Range b) {
  if (b.min > 0 || b.max < 0)
    return spanCorners(kind, a, b);
  Range range{0, 0};
  if (b.max > 0)
    range = join(range, spanCorners(kind, a, {1, b.max}));
  return b.min < 0 ? join(range, spanCorners(kind, a, {b.min, -1})) : range;
}

Range spanBinary(Kind kind, Range a, Range b) {
  switch (kind) {
  case Kind::Add:
  case Kind::Sub:
  case Kind::Mul:
  case Kind::Min:
  case Kind::Max:
  case Kind::ShiftLeft:
  case Kind::Less:
  case Kind::LessEqual:
    return spanCorners(kind, a, b);
  case Kind::Div:
  case Kind::FloorDiv:
  case Kind::CeilDiv:
    return spanQuotient(kind, a, b);
  case Kind::Mod:
    return {b.min < 0 ? b.min + 1 : 0, b.max > 0 ? b.max - 1 : 0};
  case Kind::Rem:
    return b.min > 0 ? Range{a.min < 0 ? 1 - b.max : 0, b.max - 1} : Range();
  case Kind::BitAnd:
    if (a.min < 0 && b.min < 0)
      return {};
    return {0, std::min(a.min < 0 ? INT64_MAX : a.max, b.min < 0 ? INT64_MAX : b.max)};
  case Kind::BitOr:
  case Kind::BitXor:
    if (a.min < 0 || b.min < 0)
      return {};
    return {0, a.max <= 1 && b.max <= 1 ? 1 : fold(Kind::Add, a.max, b.max)};
  case Kind::Equal:
    return {a.min == a.max && b.min == b.max && a.min == b.min, a.min <= b.max && b.min <= a.max};
  case Kind::FloatEqual:
  case Kind::FloatLess:
    return {0, 1};
  default:
    return {};
  }
}

Range spanUnary(Kind kind, Range a) {
  auto at = [&](int64_t x) { return HostExpr::make(kind, {x}).value(); };
  if (kind == Kind::SquareRoot || (kind == Kind::BitLength && a.min >= 0))
    return {at(a.min), at(a.max)};
  return kind == Kind::BitLength ? Range{0, std::max(at(a.min), at(a.max))} : Range();
}

bool isLogical(const HostExpr &expr) {
  return llvm::is_contained({Kind::And, Kind::Or, Kind::Not}, expr.kind());
}

} // namespace

HostExpr logicalNot(const HostExpr &condition) {
  const std::vector<HostExpr> &operands = condition.operands();
  switch (condition.kind()) {
  case Kind::Less:
    return lessEqual(operands[1], operands[0]);
  case Kind::LessEqual:
    return less(operands[1], operands[0]);
  case Kind::Not:
    return HostExpr::make(Kind::And, {1, operands[0]});
  default:
    return HostExpr::make(Kind::Not, {condition});
  }
}

HostExpr either(const HostExpr &a, const HostExpr &b) { return HostExpr::make(Kind::Or, {a, b}); }

HostExpr choose(const HostExpr &condition, const HostExpr &a, const HostExpr &b) {
  return a == b ? a : HostExpr::make(Kind::Select, {condition, a, b});
}

void HostFacts::bound(const HostExpr &expr, Range range) {
  Range known = getRange(expr);
  range = {std::max(range.min, known.min), std::min(range.max, known.max)};
  // Facts that contradict each other describe no launch, so either of them will do.
  if (expr.asConstant() || range.min > range.max)
    return;
  std::erase_if(bounds, [&](const auto &entry) { return entry.first == expr; });
  bounds.emplace_back(expr, range);
}

void HostFacts::exclude(const HostExpr &expr, int64_t value) {
  Range range = getRange(expr);
  if (range.min != range.max && (range.min == value || range.max == value))
    bound(expr, {range.min + (range.min == value), range.max - (range.max == value)});
  else
    bound(equal(expr, value), {0, 0});
}

void HostFacts::assume(const HostExpr &condition, bool truth) {
  const std::vector<HostExpr> &operands = condition.operands();
  Kind kind = condition.kind();
  if (kind == Kind::Not)
    return assume(operands[0], !truth);
  if (kind == (truth ? Kind::And : Kind::Or)) {
    assume(operands[0], truth);
    return assume(operands[1], truth);
  }
  if (kind == Kind::Less || kind == Kind::LessEqual) {
    bound(logicalNot(condition), {!truth, !truth});
    const HostExpr &low = operands[!truth], &high = operands[truth];
    int64_t gap = (kind == Kind::Less) == truth;
    bound(low, {.max = fold(Kind::Sub, getRange(high).max, gap)});
    bound(high, {.min = fold(Kind::Add, getRange(low).min, gap)});
  }
  for (unsigned side = 0; kind == Kind::Equal && side < 2; ++side) {
    if (Range other = getRange(operands[1 - side]); truth)
      bound(operands[side], other);
    else if (other.min == other.max)
      exclude(operands[side], other.min);
  }
  if (truth)
    exclude(condition, 0);
  else
    bound(condition, {0, 0});
}

Range HostFacts::apply(Kind kind, llvm::ArrayRef<Range> operands) {
  if (llvm::all_of(operands, [](Range each) { return each.min == each.max; })) {
    auto points = llvm::map_range(operands, [](Range each) { return HostExpr(each.min); });
    int64_t value = HostExpr::make(kind, {points.begin(), points.end()}).value();
    return {value, value};
  }
  std::optional<bool> first = toTruth(operands[0]);
  if (kind == Kind::Not)
    return spanCorners(Kind::Less, fromTruth(first), {1, 1});
  if (kind == Kind::And || kind == Kind::Or)
    return spanCorners(kind, fromTruth(first), fromTruth(toTruth(operands[1])));
  if (kind == Kind::Select)
    return first ? operands[*first ? 1 : 2] : join(operands[1], operands[2]);
  return operands.size() == 1 ? spanUnary(kind, operands[0])
                              : spanBinary(kind, operands[0], operands[1]);
}

Range HostFacts::deriveRange(const HostExpr &expr) const {
  auto ranges =
      llvm::map_to_vector<3>(expr.operands(), [&](const HostExpr &e) { return getRange(e); });
  return ranges.empty() ? Range() : apply(expr.kind(), ranges);
}

Range HostFacts::getRange(const HostExpr &expr) const {
  if (std::optional<int64_t> constant = expr.asConstant())
    return {*constant, *constant};
  Range range = deriveRange(expr);
  for (const auto &[bounded, known] : bounds)
    if (bounded == expr)
      return known.max < range.min || range.max < known.min
                 ? known
                 : Range{std::max(range.min, known.min), std::min(range.max, known.max)};
  return range;
}

std::optional<bool> HostFacts::findTruth(const HostExpr &condition) const {
  if (std::optional<bool> truth = toTruth(getRange(condition)))
    return truth;
  // No range can say that a number of either sign is not 0.
  HostExpr isZero = equal(condition, 0);
  for (const auto &[bounded, known] : bounds)
    if (bounded == isZero && known.min == known.max)
      return !known.min;
  return std::nullopt;
}

HostExpr HostFacts::findOpenTest(const HostExpr &condition) const {
  Range range = getRange(condition);
  if (range.min < 0 || range.max > 1)
    return equal(condition, 0);
  if (condition.kind() == Kind::Select) {
    std::optional<bool> truth = findTruth(condition.operands()[0]);
    return findOpenTest(condition.operands()[!truth ? 0 : *truth ? 1 : 2]);
  }
  if (isLogical(condition))
    for (const HostExpr &operand : condition.operands())
      if (!findTruth(operand))
        return findOpenTest(operand);
  return condition;
}

bool HostFacts::search(const HostExpr &condition, unsigned &budget) const {
  HostExpr rest = simplify(condition);
  if (std::optional<bool> truth = findTruth(rest))
    return *truth;
  if (budget == 0)
    return true;
  --budget;
  HostExpr test = findOpenTest(rest);
  return llvm::any_of(std::array{true, false}, [&](bool truth) {
    HostFacts more = *this;
    more.assume(test, truth);
    // A test that settles nothing would be asked again for ever.
    return more.simplify(rest) == rest || more.search(rest, budget);
  });
}

bool HostFacts::canHold(const HostExpr &condition) const {
  unsigned budget = maxSearched;
  return search(condition, budget);
}

HostExpr HostFacts::simplify(const HostExpr &expr) const {
  if (Range range = getRange(expr); range.min == range.max)
    return range.min;
  if (expr.operands().empty())
    return expr;
  std::vector<HostExpr> operands;
  for (const HostExpr &operand : expr.operands())
    operands.push_back(simplify(operand));
  return HostExpr::make(expr.kind(), std::move(operands));
}

std::set<int64_t> HostFacts::listValues(const HostExpr &expr) const {
  const std::vector<HostExpr> &operands = expr.operands();
  std::set<int64_t> values;
  if (operands.size() >= 2) {
    std::set<int64_t> first = listValues(operands[operands.size() - 2]);
    std::set<int64_t> second = listValues(operands.back());
    for (int64_t a : first)
      for (int64_t b : second) {
        if (expr.kind() == Kind::Select)
          values.insert({a, b});
        else
          values.insert(fold(expr.kind(), a, b));
      }
  }
  Range range = getRange(expr);
  std::erase_if(values, [&](int64_t value) { return value < range.min || value > range.max; });
  if (values.empty() && fold(Kind::Sub, range.max, range.min) < maxListed)
    for (int64_t step : llvm::seq_inclusive<int64_t>(0, range.max - range.min))
      values.insert(range.min + step);
  return std::ssize(values) <= maxListed ? values : std::set<int64_t>();
}

} // namespace tritonc
