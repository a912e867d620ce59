#include "Tile/Analysis/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace tritonc::tile {

static constexpr size_t kMostTerms = 48;
static constexpr size_t kHighestDegree = 8;
static constexpr int64_t kLargestCoefficient = int64_t{1} << 61;

Polynomial::Polynomial(int64_t constant) { add({}, constant); }

Polynomial::Polynomial(const Monomial &monomial, int64_t coefficient) {
  add(monomial, coefficient);
}

void Polynomial::add(const Monomial &monomial, int64_t coefficient) {
  auto fits = [](int64_t c) { return c >= -kLargestCoefficient && c <= kLargestCoefficient; };
  valid &= fits(coefficient) && monomial.size() <= kHighestDegree;
  if (!valid)
    return;
  int64_t sum = coefficients[monomial] += coefficient;
  if (sum == 0)
    coefficients.erase(monomial);
  valid = fits(sum) && coefficients.size() <= kMostTerms;
}

std::optional<int64_t> Polynomial::asConstant() const {
  if (!valid || llvm::any_of(coefficients, [](auto &term) { return !term.first.empty(); }))
    return std::nullopt;
  return coefficients.empty() ? 0 : coefficients.begin()->second;
}

std::optional<SymbolId> Polynomial::asSymbol() const {
  if (!valid || coefficients.size() != 1)
    return std::nullopt;
  const auto &[monomial, coefficient] = *coefficients.begin();
  return monomial.size() == 1 && coefficient == 1 ? std::optional(monomial[0]) : std::nullopt;
}

Polynomial Polynomial::termsWith(llvm::function_ref<bool(SymbolId)> matches) const {
  Polynomial part = *this;
  std::erase_if(part.coefficients, [&](auto &term) { return llvm::none_of(term.first, matches); });
  return part;
}

Polynomial Polynomial::factorOf(SymbolId id) const {
  Polynomial factor;
  factor.valid = valid;
  for (const auto &[monomial, coefficient] : coefficients)
    if (std::optional<Polynomial> rest = Polynomial(monomial, coefficient).dividedBy(symbol(id)))
      factor += *rest;
  return factor;
}

std::optional<Polynomial> Polynomial::dividedBy(const Polynomial &divisor) const {
  if (!valid || !divisor.valid || divisor.coefficients.size() != 1)
    return std::nullopt;
  const auto &[factors, scale] = *divisor.coefficients.begin();
  Polynomial quotient;
  for (const auto &[monomial, coefficient] : coefficients) {
    if (coefficient % scale != 0 || !std::ranges::includes(monomial, factors))
      return std::nullopt;
    Monomial rest;
    std::ranges::set_difference(monomial, factors, std::back_inserter(rest));
    quotient.add(rest, coefficient / scale);
  }
  return quotient;
}

Polynomial &Polynomial::operator+=(const Polynomial &other) {
  valid &= other.valid;
  for (const auto &[monomial, coefficient] : other.coefficients)
    add(monomial, coefficient);
  return *this;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial result;
  result.valid = a.valid && b.valid;
  for (const auto &[left, x] : a.coefficients)
    for (const auto &[right, y] : b.coefficients) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      int64_t coefficient = 0;
      result.valid &= !llvm::MulOverflow(x, y, coefficient);
      result.add(monomial, coefficient);
    }
  return result;
}

} // namespace tritonc::tile
