#include "Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace tritonc::frontend {

using Kind = HostExpr::Kind;

static constexpr size_t maxTerms = 32;
static constexpr size_t maxDegree = 16;

static bool precedes(const HostExpr &a, const HostExpr &b) {
  if (a.kind() != b.kind() || a.value() != b.value())
    return std::pair(a.kind(), a.value()) < std::pair(b.kind(), b.value());
  auto [first, second] = std::ranges::mismatch(a.operands(), b.operands());
  return first != a.operands().end() && precedes(*first, *second);
}

bool Polynomial::Order::operator()(const Product &a, const Product &b) const {
  return a.size() != b.size() ? a.size() > b.size()
                              : std::ranges::lexicographical_compare(a, b, precedes);
}

bool Polynomial::add(const Polynomial &other, const Product &factors, int64_t coefficient) {
  for (const auto &[own, scale] : other.terms) {
    Product product;
    std::ranges::merge(own, factors, std::back_inserter(product), precedes);
    int64_t added = 0;
    int64_t &sum = terms[product];
    if (llvm::MulOverflow(scale, coefficient, added) || llvm::AddOverflow(sum, added, sum) ||
        sum == INT64_MIN || product.size() > maxDegree)
      return false;
    if (sum == 0)
      terms.erase(product);
  }
  return terms.size() <= maxTerms;
}

Polynomial::Polynomial(const HostExpr &expr) {
  bool isExpanded = false;
  if (expr.kind() == Kind::Constant && expr != INT64_MIN) {
    if (expr != 0)
      terms[{}] = expr.value();
    return;
  }
  if (expr.kind() == Kind::Add || expr.kind() == Kind::Sub) {
    *this = Polynomial(expr.operands()[0]);
    isExpanded = add(Polynomial(expr.operands()[1]), {}, expr.kind() == Kind::Add ? 1 : -1);
  } else if (expr.kind() == Kind::Mul) {
    Polynomial left(expr.operands()[0]);
    isExpanded = llvm::all_of(Polynomial(expr.operands()[1]).terms,
                              [&](const auto &term) { return add(left, term.first, term.second); });
  }
  if (!isExpanded)
    terms = {{{expr}, 1}};
}

HostExpr Polynomial::toExpr() const {
  HostExpr sum = 0;
  for (const auto &[factors, coefficient] : terms) {
    HostExpr product = 1;
    for (const HostExpr &factor : factors)
      product = product * factor;
    sum = coefficient < 0 && sum != 0 ? sum - product * -coefficient : sum + product * coefficient;
  }
  return sum;
}

int64_t Polynomial::takeConstant() {
  auto term = terms.extract(Product());
  return term ? term.mapped() : 0;
}

int64_t Polynomial::takeFactor() {
  if (terms.empty())
    return 1;
  int64_t factor = 0;
  for (int64_t coefficient : llvm::make_second_range(terms))
    factor = std::gcd(factor, coefficient);
  factor *= terms.begin()->second < 0 ? -1 : 1;
  for (int64_t &coefficient : llvm::make_second_range(terms))
    coefficient /= factor;
  return factor;
}

Polynomial Polynomial::takeMultiples(int64_t divisor) {
  Polynomial quotient;
  for (const auto &[factors, coefficient] : terms)
    if (coefficient % divisor == 0)
      quotient.terms[factors] = coefficient / divisor;
  std::erase_if(terms, [&](const auto &term) { return quotient.terms.contains(term.first); });
  return quotient;
}

std::optional<Polynomial> Polynomial::divide(const Polynomial &divisor) const {
  if (divisor.terms.empty())
    return std::nullopt;
  const auto &[leading, scale] = *divisor.terms.begin();
  Polynomial rest = *this;
  Polynomial quotient;
  while (!rest.terms.empty()) {
    auto [factors, coefficient] = *rest.terms.begin();
    Product others;
    std::ranges::set_difference(factors, leading, std::back_inserter(others), precedes);
    if (others.size() + leading.size() != factors.size() || coefficient % scale != 0 ||
        !rest.add(divisor, others, -coefficient / scale) || quotient.terms.size() == maxTerms)
      return std::nullopt;
    quotient.terms[others] = coefficient / scale;
  }
  return quotient;
}

std::vector<std::pair<unsigned, int64_t>> Polynomial::getUnitTerms() const {
  std::vector<std::pair<unsigned, int64_t>> found;
  for (const auto &[factors, coefficient] : terms)
    if (factors.size() == 1 && factors[0].kind() == Kind::Argument && std::abs(coefficient) == 1)
      found.emplace_back(factors[0].value(), coefficient);
  return found;
}

} // namespace tritonc::frontend
