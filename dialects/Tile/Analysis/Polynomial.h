#ifndef TRITONC_TILE_ANALYSIS_POLYNOMIAL_H
#define TRITONC_TILE_ANALYSIS_POLYNOMIAL_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <map>
#include <optional>

namespace tritonc::tile {

using SymbolId = unsigned;

/// A product of symbols, sorted.
using Monomial = llvm::SmallVector<SymbolId, 4>;

/// A sum of monomials with integer coefficients. One that outgrows its limits becomes invalid, and
/// so does everything computed from it.
class Polynomial {
public:
  Polynomial(int64_t constant = 0); // NOLINT(google-explicit-constructor): literals read better.
  Polynomial(const Monomial &monomial, int64_t coefficient);
  static Polynomial symbol(SymbolId id) { return {Monomial{id}, 1}; }

  bool isValid() const { return valid; }
  /// None has a coefficient of zero.
  const std::map<Monomial, int64_t> &terms() const { return coefficients; }
  std::optional<int64_t> asConstant() const;
  std::optional<SymbolId> asSymbol() const;

  /// The terms that have a symbol which `matches`.
  Polynomial termsWith(llvm::function_ref<bool(SymbolId)> matches) const;
  /// The terms that have `id`, divided by it.
  Polynomial factorOf(SymbolId id) const;
  /// The quotient by a single term, if it is exact.
  std::optional<Polynomial> dividedBy(const Polynomial &divisor) const;

  Polynomial &operator+=(const Polynomial &other);
  Polynomial &operator-=(const Polynomial &other) { return *this += other * -1; }
  friend Polynomial operator+(Polynomial a, const Polynomial &b) { return a += b; }
  friend Polynomial operator-(Polynomial a, const Polynomial &b) { return a -= b; }
  friend Polynomial operator*(const Polynomial &a, const Polynomial &b);
  bool operator==(const Polynomial &other) const {
    return valid && other.valid && coefficients == other.coefficients;
  }

private:
  void add(const Monomial &monomial, int64_t coefficient);

  std::map<Monomial, int64_t> coefficients;
  bool valid = true;
};

} // namespace tritonc::tile

#endif
