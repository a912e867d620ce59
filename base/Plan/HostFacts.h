#ifndef TRITONC_PLAN_HOSTFACTS_H
#define TRITONC_PLAN_HOSTFACTS_H

#include "Plan/HostExpr.h"

#include "llvm/ADT/ArrayRef.h"

#include <set>

namespace tritonc {

HostExpr logicalNot(const HostExpr &condition);
HostExpr either(const HostExpr &a, const HostExpr &b);
/// `a` where the condition holds, and else `b`.
HostExpr choose(const HostExpr &condition, const HostExpr &a, const HostExpr &b);

/// What is known of some launches, as ranges of expressions. After `assume(n <= 64)`, it answers
/// that `n < 256` holds. It may miss what follows from the facts, but claims nothing that does not.
class HostFacts {
public:
  struct Range {
    int64_t min = INT64_MIN;
    int64_t max = INT64_MAX;
  };

  /// The range of an operator's result.
  static Range apply(HostExpr::Kind kind, llvm::ArrayRef<Range> operands);

  void bound(const HostExpr &expr, Range range);
  void assume(const HostExpr &condition, bool truth = true);

  Range getRange(const HostExpr &expr) const;
  std::optional<bool> findTruth(const HostExpr &condition) const;
  /// The first comparison in an undecided condition that is itself undecided.
  HostExpr findOpenTest(const HostExpr &condition) const;
  /// False only if no launch meets the condition.
  bool canHold(const HostExpr &condition) const;
  /// Replaces each part that has only one value.
  HostExpr simplify(const HostExpr &expr) const;
  /// Every value that an expression can have, and perhaps others. Empty if they are too many.
  std::set<int64_t> listValues(const HostExpr &expr) const;

private:
  Range deriveRange(const HostExpr &expr) const;
  void exclude(const HostExpr &expr, int64_t value);
  bool search(const HostExpr &condition, unsigned &budget) const;

  std::vector<std::pair<HostExpr, Range>> bounds;
};

} // namespace tritonc

#endif
