#include "Facts.h"

#include "Polynomial.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace tritonc::frontend {

using Kind = HostExpr::Kind;
using Interval = Facts::Interval;

llvm::SmallSetVector<unsigned, 4> collectSlots(const HostExpr &expr) {
  llvm::SmallSetVector<unsigned, 4> found;
  if (expr.kind() == Kind::Argument)
    found.insert(expr.value());
  for (const HostExpr &operand : expr.operands())
    found.insert_range(collectSlots(operand));
  return found;
}

bool isTruth(const HostExpr &expr) {
  return llvm::is_contained({Kind::Equal, Kind::Less, Kind::LessEqual, Kind::And, Kind::Or,
                             Kind::Not, Kind::FloatEqual, Kind::FloatLess},
                            expr.kind());
}

static int64_t fold(Kind kind, int64_t a, int64_t b) {
  return HostExpr::make(kind, {a, b}).value();
}

//===--- Ranges ---------------------------------------------------------===//

const HostSlot &Facts::getSlot(unsigned slot) const {
  static const HostSlot placeholder{.kind = HostSlot::Kind::Address, .multipleOf = freshAlignment};
  if (auto entry = narrowed.find(slot); entry != narrowed.end())
    return entry->second;
  return slot < slots.size() ? slots[slot] : placeholder;
}

Interval Facts::getRange(const HostExpr &expr, const Trial &trial) const {
  if (expr.kind() == Kind::Constant)
    return {expr.value(), expr.value()};
  if (expr.kind() == Kind::Argument) {
    if (trial && trial->first == expr.value())
      return trial->second;
    const HostSlot &slot = getSlot(expr.value());
    return {slot.low, slot.high};
  }
  llvm::SmallVector<Interval, 3> operands;
  for (const HostExpr &operand : expr.operands())
    operands.push_back(getRange(operand, trial));
  Interval range = HostFacts::apply(expr.kind(), operands);
  for (const HostExpr &truth : truths) {
    if (truth.kind() != Kind::Equal && truth.kind() != Kind::LessEqual)
      continue;
    const HostExpr &left = truth.operands()[0], &right = truth.operands()[1];
    Interval known = range;
    if (right.asConstant() && left == expr)
      known = {std::max(range.min, truth.kind() == Kind::Equal ? right.value() : INT64_MIN),
               std::min(range.max, right.value())};
    else if (left.asConstant() && right == expr)
      known.min = std::max(range.min, left.value());
    range = known.min <= known.max ? known : range;
  }
  return range;
}

int64_t Facts::getDivisor(const HostExpr &expr) const {
  const std::vector<HostExpr> &operands = expr.operands();
  int64_t divisor = 1;
  if (expr.kind() == Kind::Constant)
    return expr == INT64_MIN ? 1 : std::abs(expr.value());
  if (expr.kind() == Kind::Argument) {
    const HostSlot &slot = getSlot(expr.value());
    divisor = slot.values.empty() ? slot.multipleOf : 0;
    for (int64_t value : slot.values)
      divisor = std::gcd(divisor, value);
  } else if (llvm::is_contained({Kind::Add, Kind::Sub, Kind::Min, Kind::Max, Kind::Select},
                                expr.kind())) {
    divisor = std::gcd(getDivisor(operands.end()[-2]), getDivisor(operands.back()));
  } else if (expr.kind() == Kind::Mul || expr.kind() == Kind::ShiftLeft) {
    divisor = fold(expr.kind(), getDivisor(operands[0]),
                   expr.kind() == Kind::Mul ? getDivisor(operands[1]) : getRange(operands[1]).min);
  }
  for (const HostExpr &truth : truths)
    if (truth.kind() == Kind::Equal && truth.operands()[1] == 0)
      if (const HostExpr &rest = truth.operands()[0];
          (rest.kind() == Kind::Rem || rest.kind() == Kind::Mod) && rest.operands()[0] == expr)
        divisor = std::max(divisor, rest.operands()[1].asConstant().value_or(1));
  return divisor == INT64_MAX ? 1 : divisor;
}

//===--- Normal form ----------------------------------------------------===//

HostExpr Facts::simplify(const HostExpr &expr) const {
  if (expr.kind() == Kind::Argument) {
    if (auto entry = substitutes.find(expr.value()); entry != substitutes.end())
      return simplify(entry->second);
    Interval range = getRange(expr);
    return range.min == range.max ? range.min : expr;
  }
  std::vector<HostExpr> operands;
  for (const HostExpr &operand : expr.operands())
    operands.push_back(simplify(operand));
  return operands.empty() ? expr : make(expr.kind(), std::move(operands));
}

HostExpr Facts::toTruth(const HostExpr &expr) const {
  return isTruth(expr) ? expr : negate(negate(expr));
}

HostExpr Facts::negate(const HostExpr &expr) const {
  const std::vector<HostExpr> &operands = expr.operands();
  switch (expr.kind()) {
  case Kind::Not:
    return operands[0];
  case Kind::Equal:
  case Kind::FloatEqual:
  case Kind::FloatLess:
    return HostExpr::make(Kind::Not, {expr});
  case Kind::LessEqual:
    return make(Kind::Less, {operands[1], operands[0]});
  case Kind::And:
  case Kind::Or:
    return HostExpr::make(expr.kind() == Kind::And ? Kind::Or : Kind::And,
                          {negate(operands[0]), negate(operands[1])});
  default:
    return make(Kind::Equal, {expr, 0});
  }
}

/// Moves the variables to one side, so that `2 * n + 1 < 9` is `n <= 3`.
HostExpr Facts::compare(Kind kind, const HostExpr &a, const HostExpr &b) const {
  if (kind == Kind::Equal && isTruth(a) && (b == 0 || b == 1))
    return b == 0 ? negate(a) : a;
  // Limits this far out would overflow on their way across.
  auto isHuge = [](const HostExpr &side) {
    return side.asConstant() && !llvm::isInt<63>(side.value());
  };
  if ((isHuge(a) || isHuge(b)) && kind != Kind::Less)
    return kind == Kind::Equal && a.asConstant() ? equal(b, a) : HostExpr::make(kind, {a, b});
  Polynomial difference(kind == Kind::Less ? a - b + 1 : a - b);
  int64_t limit = -difference.takeConstant();
  int64_t factor = difference.takeFactor();
  HostExpr rest = difference.toExpr();
  if (kind == Kind::Equal)
    return limit % factor ? 0 : equal(rest, limit / factor);
  return factor > 0 ? lessEqual(rest, fold(Kind::FloorDiv, limit, factor))
                    : lessEqual(fold(Kind::CeilDiv, limit, factor), rest);
}

HostExpr Facts::divide(Kind kind, const HostExpr &a, const HostExpr &b) const {
  Polynomial dividend(a);
  if (std::optional<Polynomial> quotient = dividend.divide(Polynomial(b))) {
    if (kind == Kind::Rem || kind == Kind::Mod)
      return 0;
    if (prove(make(Kind::Equal, {b, 0})) == false)
      return quotient->toExpr();
  }
  int64_t divisor = b.asConstant().value_or(0);
  if (divisor > 0 && (kind == Kind::Rem || kind == Kind::Mod) && getDivisor(a) % divisor == 0)
    return 0;
  if (kind == Kind::Mod && getRange(a).min >= 0 && getRange(b).min >= 0)
    return HostExpr::make(Kind::Rem, {a, b});
  if (kind == Kind::CeilDiv && divisor > 0)
    return make(Kind::FloorDiv, {make(Kind::Add, {a, divisor - 1}), b});
  if (divisor <= 0 || kind != Kind::FloorDiv)
    return HostExpr::make(kind, {a, b});
  HostExpr whole = dividend.takeMultiples(divisor).toExpr();
  HostExpr rest = HostExpr::make(kind, {dividend.toExpr(), b});
  return whole == 0 ? rest : make(Kind::Add, {whole, simplify(rest)});
}

/// `math.ceil(a / b)` and its like are exact for any sizes that memory can hold.
HostExpr Facts::floorOfRatio(const HostExpr &real) const {
  auto asWhole = [&](const HostExpr &x) -> std::optional<HostExpr> {
    if (x.kind() == Kind::FloatOfInteger && getRange(x.operands()[0]).min >= INT32_MIN)
      return x.operands()[0];
    auto number = std::bit_cast<double>(x.asConstant().value_or(-1));
    return std::abs(number) < 0x1p53 && number == std::trunc(number)
               ? std::optional<HostExpr>(static_cast<int64_t>(number))
               : std::nullopt;
  };
  bool isNegated = real.kind() == Kind::FloatMul && asWhole(real.operands()[1]) == HostExpr(-1);
  const HostExpr &ratio = isNegated ? real.operands()[0] : real;
  if (ratio.kind() == Kind::FloatDiv)
    if (auto a = asWhole(ratio.operands()[0]), b = asWhole(ratio.operands()[1]); a && b)
      return isNegated ? make(Kind::Sub, {0, make(Kind::CeilDiv, {*a, *b})})
                       : make(Kind::FloorDiv, {*a, *b});
  return HostExpr::make(Kind::FloatFloor, {real});
}

HostExpr Facts::rewrite(Kind kind, const std::vector<HostExpr> &operands) const {
  const HostExpr &a = operands.front();
  const HostExpr &b = operands.back();
  switch (kind) {
  case Kind::Add:
  case Kind::Sub:
  case Kind::Mul:
    return Polynomial(HostExpr::make(kind, operands)).toExpr();
  case Kind::Div:
  case Kind::Rem:
  case Kind::Mod:
  case Kind::FloorDiv:
  case Kind::CeilDiv:
    return divide(kind, a, b);
  case Kind::FloatFloor:
    return floorOfRatio(a);
  case Kind::BitAnd:
  case Kind::BitOr:
    if (getRange(a).min >= 0 && getRange(a).max <= 1 && getRange(b).min >= 0 &&
        getRange(b).max <= 1)
      return make(kind == Kind::BitAnd ? Kind::And : Kind::Or, operands);
    break;
  case Kind::Equal:
  case Kind::Less:
  case Kind::LessEqual:
    return compare(kind, a, b);
  case Kind::Min:
  case Kind::Max:
    if (make(Kind::LessEqual, {a, b}) == 1)
      return kind == Kind::Min ? a : b;
    if (make(Kind::LessEqual, {b, a}) == 1)
      return kind == Kind::Min ? b : a;
    break;
  case Kind::ShiftLeft:
    if (b.asConstant() && b.value() < 62)
      return make(Kind::Mul, {a, fold(kind, 1, b.value())});
    break;
  case Kind::Not:
    return negate(a);
  case Kind::And:
  case Kind::Or:
    return HostExpr::make(kind, {toTruth(a), toTruth(b)});
  case Kind::Select:
    return operands[1] == b ? b : HostExpr::make(kind, {toTruth(a), operands[1], b});
  default:
    break;
  }
  return HostExpr::make(kind, operands);
}

HostExpr Facts::make(Kind kind, std::vector<HostExpr> operands) const {
  if (llvm::all_of(operands, [](const HostExpr &operand) { return operand.asConstant(); }))
    return HostExpr::make(kind, std::move(operands));
  HostExpr expr = rewrite(kind, operands);
  if (Interval range = getRange(expr); range.min == range.max)
    return range.min;
  if (isTruth(expr) && llvm::is_contained(truths, expr))
    return 1;
  if (isTruth(expr) && llvm::is_contained(truths, HostExpr::make(Kind::Not, {expr})))
    return 0;
  return expr;
}

//===--- Proving and learning -------------------------------------------===//

/// The first value of the slot at which the condition may hold, by bisection. Once the budget is
/// spent, any may.
std::optional<int64_t> Facts::search(const HostExpr &condition, unsigned slot, Interval range,
                                     bool isRising, int &budget) const {
  Interval truth = getRange(condition, std::pair(slot, range));
  if (truth.max == 0)
    return std::nullopt;
  if (truth.min == 1 || range.min == range.max || --budget < 0)
    return isRising ? range.min : range.max;
  int64_t middle = std::midpoint(range.min, range.max);
  Interval first{range.min, middle}, second{middle + 1, range.max};
  if (!isRising)
    std::swap(first, second);
  std::optional<int64_t> found = search(condition, slot, first, isRising, budget);
  return found ? found : search(condition, slot, second, isRising, budget);
}

/// The limits of the only slot in a condition, where that holds. Nothing if it never does.
std::optional<HostSlot> Facts::narrow(const HostExpr &condition, unsigned slot) const {
  HostSlot limits = getSlot(slot);
  if (!limits.values.empty()) {
    std::erase_if(limits.values, [&](int64_t value) {
      return getRange(condition, std::pair(slot, Interval{value, value})).max == 0;
    });
    if (limits.values.empty())
      return std::nullopt;
    limits.low = limits.values.front();
    limits.high = limits.values.back();
    return limits;
  }
  for (bool isRising : {true, false}) {
    int budget = 256;
    std::optional<int64_t> end =
        search(condition, slot, {limits.low, limits.high}, isRising, budget);
    if (!end)
      return std::nullopt;
    (isRising ? limits.low : limits.high) = *end;
  }
  return limits;
}

std::optional<bool> Facts::prove(const HostExpr &condition) const {
  if (std::optional<int64_t> constant = condition.asConstant())
    return *constant != 0;
  HostExpr opposite = negate(condition);
  if (opposite == 1 || llvm::is_contained(truths, opposite))
    return false;
  if (auto read = collectSlots(condition); read.size() == 1) {
    if (!narrow(condition, read[0]))
      return false;
    if (!narrow(opposite, read[0]))
      return true;
  }
  return std::nullopt;
}

/// Solves `difference == 0` for a slot, the one of which least is known, and replaces that slot.
bool Facts::substitute(const HostExpr &difference) {
  auto rank = [&](unsigned slot) {
    HostSlot limits = getSlot(slot);
    return std::tuple(limits.kind == HostSlot::Kind::Stride, !limits.isBounded, slot);
  };
  std::optional<std::pair<unsigned, HostExpr>> best;
  for (auto [slot, sign] : Polynomial(difference).getUnitTerms()) {
    HostExpr value = Polynomial(HostExpr::argument(slot) - difference * sign).toExpr();
    if (getSlot(slot).values.empty() && !collectSlots(value).contains(slot) &&
        (!best || rank(best->first) < rank(slot)))
      best = {slot, value};
  }
  if (!best)
    return false;
  HostSlot limits = getSlot(best->first);
  substitutes.insert(*best);
  truths.push_back(lessEqual(limits.low, best->second));
  truths.push_back(lessEqual(best->second, limits.high));
  truths.push_back(multipleOf(best->second, limits.multipleOf));
  return true;
}

bool Facts::add(const HostExpr &given) {
  HostExpr condition = toTruth(simplify(given));
  const std::vector<HostExpr> &sides = condition.operands();
  if (condition.asConstant())
    return condition != 0;
  if (condition.kind() == Kind::And)
    return add(sides[0]) && add(sides[1]);
  if (auto read = collectSlots(condition); read.size() == 1) {
    std::optional<HostSlot> limits = narrow(condition, read[0]);
    if (!limits)
      return false;
    narrowed.insert_or_assign(read[0], std::move(*limits));
    if (HostExpr rest = simplify(condition); rest != condition)
      return add(rest);
  } else if (condition.kind() == Kind::Equal && substitute(sides[0] - sides[1])) {
    return true;
  }
  truths.push_back(condition);
  // A bound on a power of two is one on its exponent.
  if (condition.kind() == Kind::LessEqual && sides[0].kind() == Kind::ShiftLeft &&
      sides[0].operands()[0] == 1 && sides[1].asConstant() > 0)
    return add(lessEqual(sides[0].operands()[1], llvm::Log2_64(sides[1].value())));
  return true;
}

bool Facts::learn(const HostExpr &condition) {
  if (!add(condition))
    return false;
  // That a number is not one of many values makes no other truth simpler.
  if (condition.kind() == Kind::Not && !truths.empty() && truths.back() == condition)
    return true;
  // A truth about `a * b` is one about `b` alone once `a` is known.
  constexpr size_t maxRewrites = 64;
  for (size_t index = 0, rewrites = 0; index < truths.size() && rewrites < maxRewrites;) {
    HostExpr truth = truths[index];
    truths.erase(truths.begin() + static_cast<ptrdiff_t>(index));
    if (simplify(truth) == truth) {
      truths.insert(truths.begin() + static_cast<ptrdiff_t>(index++), truth);
      continue;
    }
    if (!add(truth))
      return false;
    ++rewrites;
    index = 0;
  }
  return true;
}

} // namespace tritonc::frontend
