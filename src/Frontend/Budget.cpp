#include "Budget.h"

#include "Error.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <utility>

namespace tritonc::frontend {

static constexpr uint64_t charactersPerItem = 16;
static constexpr uint64_t itemsPerOperation = 8;

static thread_local uint64_t spentCharacters = 0;

static thread_local bool isCounting = true;

void resetBudget() { spentCharacters = 0; }

NoBudget::NoBudget() : wasCounting(std::exchange(isCounting, false)) {}
NoBudget::~NoBudget() { isCounting = wasCounting; }

void spendCharacters(uint64_t count) {
  if (!isCounting)
    return;
  spentCharacters = llvm::SaturatingAdd(spentCharacters, count);
  if (spentCharacters > maxOperations * itemsPerOperation * charactersPerItem)
    throwError(Error::Kind::Fatal,
               "this needs more than the limit of 1,000,000 operations at compile time");
}

StatementBudget::StatementBudget(uint64_t &spentByModules)
    : spentByModules(spentByModules), outer(spentCharacters) {
  constexpr uint64_t perOperation = itemsPerOperation * charactersPerItem;
  constexpr uint64_t wholeBudgets = 8;
  constexpr uint64_t smallBudget = 1000;
  bool isLow = spentByModules > wholeBudgets * maxOperations * perOperation;
  spentCharacters = start = isLow ? (maxOperations - smallBudget) * perOperation : 0;
}

StatementBudget::~StatementBudget() {
  constexpr uint64_t limit = maxOperations * itemsPerOperation * charactersPerItem;
  spentByModules += std::clamp(spentCharacters, start, limit) - start;
  spentCharacters = outer;
}

void spendItems(uint64_t count) {
  spendCharacters(llvm::SaturatingMultiply(count, charactersPerItem));
}

void spendOperations(uint64_t count) {
  spendItems(llvm::SaturatingMultiply(count, itemsPerOperation));
}

} // namespace tritonc::frontend
