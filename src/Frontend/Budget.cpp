#include "Budget.h"

#include "Error.h"

#include "llvm/Support/MathExtras.h"

namespace tritonc::frontend {

static constexpr uint64_t charactersPerItem = 16;
static constexpr uint64_t itemsPerOperation = 8;

static thread_local uint64_t spentCharacters = 0;

void resetBudget() { spentCharacters = 0; }

void spendCharacters(uint64_t count) {
  spentCharacters = llvm::SaturatingAdd(spentCharacters, count);
  if (spentCharacters > maxOperations * itemsPerOperation * charactersPerItem)
    throwError(Error::Kind::Fatal,
               "this needs more than the limit of 1,000,000 operations at compile time");
}

void spendItems(uint64_t count) {
  spendCharacters(llvm::SaturatingMultiply(count, charactersPerItem));
}

void spendOperations(uint64_t count) {
  spendItems(llvm::SaturatingMultiply(count, itemsPerOperation));
}

} // namespace tritonc::frontend
