#include "TileGPU/IR/Choices.h"

#include "llvm/ADT/Sequence.h"

#include <fmt/ranges.h>

namespace tritonc::tilegpu {

template <typename Type>
static void assign(Type &member, unsigned value) {
  member = static_cast<Type>(value);
}

template <typename Type>
static void assign(std::optional<Type> &member, unsigned value) {
  member = static_cast<Type>(value);
}

template <typename Type>
static unsigned numberOf(Type member) {
  return static_cast<unsigned>(member);
}

template <typename Type>
static unsigned numberOf(std::optional<Type> member) {
  return static_cast<unsigned>(*member);
}

Choices::Choices(const Chip &chip) : target(&chip) {
#define CHOICE(Type, member, initial, name, taker, applies, ...)                                   \
  if (applies)                                                                                     \
    member = initial;
#include "TileGPU/IR/Choices.def"
}

void Choices::set(llvm::StringRef wanted, unsigned value) {
  const Chip &chip = *target;
#define CHOICE(Type, member, initial, name, taker, applies, ...)                                   \
  if (wanted == (name) && (applies))                                                               \
    assign(member, value);
#include "TileGPU/IR/Choices.def"
}

std::vector<std::pair<llvm::StringRef, unsigned>> Choices::departures() const {
  Choices defaults(*target);
  std::vector<std::pair<llvm::StringRef, unsigned>> found;
#define CHOICE(Type, member, initial, name, ...)                                                   \
  if (member != defaults.member)                                                                   \
    found.emplace_back(name, numberOf(member));
#include "TileGPU/IR/Choices.def"
  return found;
}

llvm::ArrayRef<Choice> allChoices() {
  static const std::vector<Choice> table = {
#define LIST(...) {__VA_ARGS__}
#define CHOICE(Type, member, initial, name, taker, applies, values, meaning)                       \
  {name, meaning, Choice::Taker::taker,                                                            \
   [](const Chip &chip) { return static_cast<bool>(applies); }, LIST values},
#include "TileGPU/IR/Choices.def"
#undef LIST
  };
  return table;
}

static bool isRange(const Choice &choice) {
  return choice.taker == Choice::Taker::User && choice.values.back() > choice.values.front() + 1;
}

std::vector<int> Choice::allowedValues() const {
  if (!isRange(*this))
    return values;
  auto all = llvm::seq_inclusive(values.front(), values.back());
  return {all.begin(), all.end()};
}

std::string Choice::describeValues(const char *comma) const {
  return fmt::format("{}", fmt::join(values, isRange(*this) ? ".." : comma));
}

const Choice *findChoice(llvm::StringRef name) {
  const auto *found =
      llvm::find_if(allChoices(), [&](const Choice &choice) { return choice.name == name; });
  return found == allChoices().end() ? nullptr : found;
}

} // namespace tritonc::tilegpu
