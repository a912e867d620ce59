#ifndef TRITONC_FRONTEND_BUDGET_H
#define TRITONC_FRONTEND_BUDGET_H

// Compile-time code may loop for ever, or double a value until memory runs out. So whatever takes
// time or space is counted, and past `maxOperations` the task fails. A task has a thread to itself,
// which is where the count is kept.

#include <cstdint>

namespace tritonc::frontend {

void resetBudget();
/// A statement, an operator or a call.
void spendOperations(uint64_t count);
/// The items of a container that are made, copied or visited. Several count as one operation.
void spendItems(uint64_t count);
void spendCharacters(uint64_t count);

/// While it lives, nothing is counted.
class NoBudget {
public:
  NoBudget();
  ~NoBudget();

private:
  bool wasCounting;
};

/// While it lives, a module's statement has a budget of its own, as one that costs too much may
/// have no bearing on any kernel. `spentByModules` sums these up, and past a few whole budgets a
/// statement gets only a small one.
class StatementBudget {
public:
  explicit StatementBudget(uint64_t &spentByModules);
  ~StatementBudget();

private:
  uint64_t &spentByModules;
  uint64_t outer;
  uint64_t start;
};

} // namespace tritonc::frontend

#endif
