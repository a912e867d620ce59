#ifndef TRITONC_FRONTEND_HOST_FACTS_H
#define TRITONC_FRONTEND_HOST_FACTS_H

// What is known about a call's slots on one path through a host function: their declared limits,
// and the outcome of each branch so far. After `if n <= 512`, say, `next_power_of_2(n)` has eleven
// values and `n < 1024` is true.
//
// The reasoning is sound but not complete. What it misses costs a check at run time, or a case
// that no call reaches. `HostFacts` knows ranges too, but no algebra, which shapes need.

#include "Plan/HostFacts.h"
#include "Plan/HostPlan.h"

#include "llvm/ADT/SetVector.h"

namespace tritonc::frontend {

/// PyTorch's allocations have at least this alignment, and a function may test for it.
constexpr unsigned freshAlignment = 16;

/// Whether an expression is 0 or 1 by its form.
bool isTruth(const HostExpr &expr);
/// The slots that an expression reads.
llvm::SmallSetVector<unsigned, 4> collectSlots(const HostExpr &expr);

class Facts {
public:
  using Interval = HostFacts::Range;

  /// `slots` may grow meanwhile. One past their end is the address of a new allocation.
  explicit Facts(const std::vector<HostSlot> &slots) : slots(slots) {}

  /// An equal expression in normal form: sums are polynomials, a comparison has a constant on one
  /// side, and whatever has only one possible value is that constant.
  HostExpr simplify(const HostExpr &expr) const;
  /// The same for one operator, whose operands are in normal form.
  HostExpr make(HostExpr::Kind kind, std::vector<HostExpr> operands) const;
  /// `expr != 0`, and `expr == 0`.
  HostExpr toTruth(const HostExpr &expr) const;
  HostExpr negate(const HostExpr &expr) const;

  Interval getRange(const HostExpr &expr) const { return getRange(expr, {}); }
  /// A number that divides every value. It is 0 for the constant 0.
  int64_t getDivisor(const HostExpr &expr) const;
  /// Whether a truth value in normal form always holds, or never.
  std::optional<bool> prove(const HostExpr &condition) const;
  /// Takes a condition to hold from now on. False if that is found to be impossible.
  bool learn(const HostExpr &condition);

private:
  /// A slot that is tried on a part of its range.
  using Trial = std::optional<std::pair<unsigned, Interval>>;

  const HostSlot &getSlot(unsigned slot) const;
  Interval getRange(const HostExpr &expr, const Trial &trial) const;
  HostExpr rewrite(HostExpr::Kind kind, const std::vector<HostExpr> &operands) const;
  HostExpr compare(HostExpr::Kind kind, const HostExpr &a, const HostExpr &b) const;
  HostExpr divide(HostExpr::Kind kind, const HostExpr &a, const HostExpr &b) const;
  std::optional<int64_t> search(const HostExpr &condition, unsigned slot, Interval range,
                                bool isRising, int &budget) const;
  std::optional<HostSlot> narrow(const HostExpr &condition, unsigned slot) const;
  bool add(const HostExpr &condition);
  bool substitute(const HostExpr &difference);
  HostExpr floorOfRatio(const HostExpr &real) const;

  const std::vector<HostSlot> &slots;
  std::map<unsigned, HostSlot> narrowed;
  std::map<unsigned, HostExpr> substitutes;
  /// What the two above do not say.
  std::vector<HostExpr> truths;
};

} // namespace tritonc::frontend

#endif
