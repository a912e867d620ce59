#ifndef TRITONC_FRONTEND_HOST_POLYNOMIAL_H
#define TRITONC_FRONTEND_HOST_POLYNOMIAL_H

#include "Plan/HostExpr.h"

#include <map>

namespace tritonc::frontend {

/// A sum of products, in which any expression that is neither a sum nor a product is a variable.
/// Sizes that are equal by algebra, as `(a * b) * c` and `a * (c * b)` are, get the same form.
class Polynomial {
public:
  /// What would get too many terms, or too large a coefficient, is left as one variable.
  explicit Polynomial(const HostExpr &expr);

  HostExpr toExpr() const;
  /// Removes the term that has no variable, and gives it.
  int64_t takeConstant();
  /// Divides by what the coefficients have in common, and gives that. The first becomes positive.
  int64_t takeFactor();
  /// Removes the terms that `divisor` divides, and gives their quotient.
  Polynomial takeMultiples(int64_t divisor);
  /// The quotient, if there is no remainder.
  std::optional<Polynomial> divide(const Polynomial &divisor) const;
  /// The slots that have a term to themselves, with a coefficient of 1 or -1.
  std::vector<std::pair<unsigned, int64_t>> getUnitTerms() const;

private:
  /// Its factors, sorted.
  using Product = std::vector<HostExpr>;
  /// Higher degrees first. Multiplying two products by a third keeps their order.
  struct Order {
    bool operator()(const Product &a, const Product &b) const;
  };

  Polynomial() = default;
  /// Adds `other * factors * coefficient`. False if the result is past the limits.
  bool add(const Polynomial &other, const Product &factors, int64_t coefficient);

  std::map<Product, int64_t, Order> terms;
};

} // namespace tritonc::frontend

#endif
