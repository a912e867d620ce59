// To bound a polynomial, each device symbol in turn is replaced by its own bound, until only host
// symbols are left:
//
//   (128 * program + lane) * stride  <=  (128 * (grid - 1) + 127) * stride     if stride >= 0
//
// The sign of what multiplies a symbol decides which of its bounds is needed, so sizes and strides
// are required not to be negative.

#include "Tile/Analysis/LaunchBounds.h"

#include "Tile/Analysis/IndexFacts.h"

#include "llvm/ADT/DynamicAPInt.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::DynamicAPInt;

namespace tritonc::tile {

using Kind = HostExpr::Kind;

struct LaunchBounds::Interval {
  DynamicAPInt min, max;
};

/// Host arithmetic saturates, and is exact for sums whose terms add up to less than this.
static constexpr int64_t kLarge = int64_t{1} << 62;
/// A constant bound beyond this says no more than the type does.
static constexpr int64_t kUsefulBound = int64_t{1} << 30;
static constexpr unsigned kDeepestRecursion = 32;
static constexpr int kMostOperators = 200;

/// Whether `expr` has at most `budget` nodes, which it uses up.
static bool isSmall(const HostExpr &expr, int &budget) {
  return --budget >= 0 &&
         llvm::all_of(expr.operands(), [&](const HostExpr &e) { return isSmall(e, budget); });
}

SymbolId LaunchBounds::add(Symbol symbol) {
  for (auto [id, entry] : llvm::enumerate(entries))
    if (symbol.kind == Symbol::Kind::Host && entry.symbol.kind == symbol.kind &&
        entry.symbol.host == symbol.host)
      return id;
  int64_t min = symbol.min, max = symbol.max;
  entries.push_back({.symbol = std::move(symbol), .givenMin = min, .givenMax = max});
  return entries.size() - 1;
}

Polynomial LaunchBounds::part(const Polynomial &value, Symbol::Kind kind) const {
  return value.termsWith([&](SymbolId id) { return entries[id].symbol.kind == kind; });
}

bool LaunchBounds::isHost(const Polynomial &value) const {
  return part(value, Symbol::Kind::Device) == 0 && part(value, Symbol::Kind::Lane) == 0;
}

LaunchBounds::Interval LaunchBounds::intervalOf(const Polynomial &value) const {
  Interval sum;
  for (const auto &[monomial, coefficient] : value.terms()) {
    Interval term{DynamicAPInt(coefficient), DynamicAPInt(coefficient)};
    for (SymbolId id : monomial) {
      const Symbol &factor = entries[id].symbol;
      std::array corners = {term.min * factor.min, term.min * factor.max, term.max * factor.min,
                            term.max * factor.max};
      term = {*llvm::min_element(corners), *llvm::max_element(corners)};
    }
    sum = {sum.min + term.min, sum.max + term.max};
  }
  return sum;
}

std::optional<Polynomial> LaunchBounds::boundOf(SymbolId id, Side side) {
  const Symbol &symbol = entries[id].symbol;
  auto &known = entries[id].bounds[static_cast<size_t>(side)];
  if (known)
    return *known;
  llvm::SaveAndRestore nested(recursion, recursion + 1);
  std::optional<Polynomial> found;
  if (symbol.findBound && recursion < kDeepestRecursion)
    found = symbol.findBound(side);
  int64_t constant = side == Side::Lower ? symbol.min : symbol.max;
  if (!found && constant > -kUsefulBound && constant < kUsefulBound)
    found = constant;
  known.emplace(found);
  return found;
}

std::optional<Polynomial> LaunchBounds::replaceByBound(const Polynomial &value, SymbolId id,
                                                       Side side) {
  Polynomial factor = value.factorOf(id);
  Polynomial result = value - factor * Polynomial::symbol(id);
  if (!requireNonNegativeSymbols(factor))
    return std::nullopt;
  for (const auto &[monomial, coefficient] : factor.terms()) {
    std::optional<Polynomial> limit = boundOf(id, coefficient > 0 ? side : opposite(side));
    if (!limit)
      return std::nullopt;
    result += Polynomial(monomial, coefficient) * *limit;
  }
  return result;
}

std::optional<Polynomial> LaunchBounds::bound(const Polynomial &value, Side side) {
  std::optional<Polynomial> result = value;
  while (result && result->isValid()) {
    std::optional<SymbolId> deepest;
    for (const Monomial &monomial : llvm::make_first_range(result->terms()))
      for (SymbolId id : monomial)
        if ((*this)[id].kind != Symbol::Kind::Host &&
            (!deepest || (*this)[id].depth > (*this)[*deepest].depth))
          deepest = id;
    if (!deepest)
      return result;
    result = replaceByBound(*result, *deepest, side);
  }
  return std::nullopt;
}

bool LaunchBounds::requireNonNegativeSymbols(const Polynomial &value) {
  for (const Monomial &monomial : llvm::make_first_range(value.terms()))
    for (SymbolId id : monomial)
      if (!requireNonNegative(Polynomial::symbol(id)))
        return false;
  return true;
}

bool LaunchBounds::isNonNegative(const Polynomial &value) {
  std::optional<Polynomial> least = bound(value, Side::Lower);
  return least && intervalOf(*least).min >= 0;
}

bool LaunchBounds::requireNonNegative(const Polynomial &value) {
  if (!value.isValid())
    return false;
  if (intervalOf(value).min >= 0)
    return true;
  std::optional<Polynomial> least = bound(value, Side::Lower);
  if (!least || !requireOfHost(*least))
    return false;
  if (std::optional<SymbolId> id = value.asSymbol())
    (*this)[*id].min = std::max<int64_t>((*this)[*id].min, 0);
  return true;
}

bool LaunchBounds::requireWithin(const Polynomial &value, int64_t min, int64_t max) {
  return requireNonNegative(max - value) && requireNonNegative(value - min);
}

bool LaunchBounds::requireOfHost(const Polynomial &value) {
  auto [min, max] = intervalOf(value);
  if (min >= 0 || max < 0)
    return min >= 0;
  // A condition on one symbol narrows its range, which often settles later conditions.
  Polynomial variable = part(value, Symbol::Kind::Host);
  const auto &[monomial, scale] = *variable.terms().begin();
  if (variable.terms().size() == 1 && monomial.size() == 1) {
    int64_t constant = *(value - variable).asConstant();
    if (scale > 0)
      (*this)[monomial[0]].min = llvm::divideCeilSigned(-constant, scale);
    else
      (*this)[monomial[0]].max = llvm::divideFloorSigned(constant, -scale);
    return true;
  }
  if (isLarge(value) && !requireNonNegativeSymbols(value))
    return false;
  if (!llvm::is_contained(conditions, value))
    conditions.push_back(value);
  return true;
}

bool LaunchBounds::requireMultiple(const Polynomial &value, int64_t divisor) {
  for (const auto &[monomial, coefficient] : value.terms()) {
    int64_t missing = divisor / std::min(divisibilityOf(coefficient), divisor);
    Monomial hostFactors;
    for (SymbolId id : monomial) {
      missing /= std::min((*this)[id].divisibility, missing);
      if ((*this)[id].kind == Symbol::Kind::Host)
        hostFactors.push_back(id);
    }
    if (missing == 1)
      continue;
    std::optional<HostExpr> factor = toHost({hostFactors, 1});
    if (hostFactors.empty() || !factor)
      return false;
    for (SymbolId id : hostFactors)
      missing = std::min(missing * (*this)[id].divisibility, divisor);
    otherConditions = both(otherConditions, multipleOf(*factor, missing));
  }
  return value.isValid();
}

void LaunchBounds::learnNonNegative(const Polynomial &value) {
  Polynomial variable = part(value, Symbol::Kind::Device);
  Polynomial rest = value - variable;
  for (Side side : {Side::Lower, Side::Upper}) {
    int sign = side == Side::Lower ? 1 : -1;
    std::optional<SymbolId> id = (variable * sign).asSymbol();
    if (id && isHost(rest) && !bound(Polynomial::symbol(*id), side))
      entries[*id].bounds[static_cast<size_t>(side)].emplace(rest * -sign);
  }
}

std::optional<Polynomial> LaunchBounds::addHost(const HostExpr &expr, const Interval &range) {
  if (std::optional<int64_t> constant = expr.asConstant())
    return *constant;
  if (int budget = kMostOperators; !isSmall(expr, budget))
    return std::nullopt;
  // `toHost` keeps every operand within these limits.
  auto clamp = [](const DynamicAPInt &limit) {
    return int64_t(std::clamp(limit, DynamicAPInt(-kLarge), DynamicAPInt(kLarge)));
  };
  return Polynomial::symbol(add({.kind = Symbol::Kind::Host,
                                 .min = clamp(range.min),
                                 .max = clamp(range.max),
                                 .host = expr}));
}

std::optional<Polynomial> LaunchBounds::apply(Kind kind, const Polynomial &a, const Polynomial &b) {
  std::optional<HostExpr> first = toHost(a), second = toHost(b);
  if (!first || !second)
    return std::nullopt;
  Interval x = intervalOf(a), y = intervalOf(b), range;
  if (kind == Kind::Min || kind == Kind::Max) {
    Interval gap = intervalOf(a - b);
    if ((a - b).isValid() && (gap.max <= 0 || gap.min >= 0))
      return (gap.max <= 0) == (kind == Kind::Min) ? a : b;
    range = kind == Kind::Min ? Interval{std::min(x.min, y.min), std::min(x.max, y.max)}
                              : Interval{std::max(x.min, y.min), std::max(x.max, y.max)};
    return addHost(HostExpr::make(kind, {*first, *second}), range);
  }
  if (!requireNonNegative(b - 1))
    return std::nullopt;
  if (std::optional<Polynomial> quotient = a.dividedBy(b))
    return kind == Kind::Div ? *quotient : 0;
  range = {std::min(x.min, DynamicAPInt(0)), std::max(x.max, DynamicAPInt(0))};
  if (kind == Kind::Div && y.min > 1)
    range = {range.min / y.min, range.max / y.min};
  return addHost(HostExpr::make(kind, {*first, *second}), range);
}

std::optional<Polynomial> LaunchBounds::collapse(const Polynomial &value) {
  std::optional<HostExpr> expr = toHost(value);
  return expr ? addHost(*expr, intervalOf(value)) : std::nullopt;
}

bool LaunchBounds::isLarge(const Polynomial &value) const {
  DynamicAPInt total;
  for (const auto &[monomial, coefficient] : value.terms()) {
    auto [min, max] = intervalOf({monomial, coefficient});
    total += std::max(-min, max);
  }
  return total >= kLarge;
}

/// The terms whose coefficient has `sign`, without that sign.
HostExpr LaunchBounds::sumOfTerms(const Polynomial &value, int sign) const {
  HostExpr sum = 0;
  for (const auto &[monomial, coefficient] : llvm::reverse(value.terms())) {
    if (coefficient * sign < 0)
      continue;
    HostExpr term = 1;
    for (SymbolId id : monomial)
      term = term * entries[id].symbol.host;
    sum = sum + term * (coefficient * sign);
  }
  return sum;
}

std::optional<HostExpr> LaunchBounds::toHost(const Polynomial &value) {
  if (!isHost(value))
    return std::nullopt;
  HostExpr added = sumOfTerms(value, 1), subtracted = sumOfTerms(value, -1);
  if (isLarge(value)) {
    if (!requireNonNegativeSymbols(value))
      return std::nullopt;
    if (isLarge(value))
      otherConditions = both(otherConditions, less(added + subtracted, kLarge));
  }
  return added - subtracted;
}

HostExpr LaunchBounds::guard() const {
  HostExpr all = 1;
  for (const auto &[symbol, givenMin, givenMax, bounds] : entries) {
    if (symbol.kind == Symbol::Kind::Host && symbol.min > givenMin)
      all = both(all, lessEqual(symbol.min, symbol.host));
    if (symbol.kind == Symbol::Kind::Host && symbol.max < givenMax)
      all = both(all, lessEqual(symbol.host, symbol.max));
  }
  auto isSettled = [&](const Polynomial &value) {
    return value.isValid() && intervalOf(value).min >= 0;
  };
  std::vector<Polynomial> open;
  for (const Polynomial &value : conditions) {
    if (isSettled(value) || llvm::any_of(open, [&](auto &kept) { return isSettled(value - kept); }))
      continue;
    std::erase_if(open, [&](const Polynomial &kept) { return isSettled(kept - value); });
    open.push_back(value);
  }
  // A strict comparison is false if both sides saturate.
  for (const Polynomial &value : open)
    all = both(all, less(sumOfTerms(value + 1, -1), sumOfTerms(value + 1, 1)));
  return both(all, otherConditions);
}

} // namespace tritonc::tile
