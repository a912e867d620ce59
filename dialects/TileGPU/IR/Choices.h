#ifndef TRITONC_TILEGPU_IR_CHOICES_H
#define TRITONC_TILEGPU_IR_CHOICES_H

#include "TileGPU/IR/Chip.h"

#include <optional>
#include <string>
#include <vector>

namespace tritonc::tilegpu {

enum class TmaUse : uint8_t { None, Loads, LoadsAndStores };

/// How much of a loop's arithmetic runs while the matrix unit works.
enum class Overlap : uint8_t {
  /// Each product starts where the source has it.
  None,
  /// Products that need nothing from registers start together.
  WithinIteration,
  /// Besides, an iteration's last product runs under the next one's arithmetic.
  AcrossIterations,
};

/// The unit that two groups of warps take turns on.
enum class PingPong : uint8_t { None, Products, SpecialFunctions };

/// Who starts the products that sum in tensor memory.
enum class TmemUse : uint8_t { None, Consumers, OwnWarp };

/// Which rows TMA gathers and scatters: none, those whose mask has a lower bound, or all.
enum class Gathers : uint8_t { None, Bounded, All };

/// Which odd rows get vectors: none, those with an aligned start, or all.
enum class Ragged : uint8_t { None, Ends, Rotated };

/// The decisions that shape one variant, as Choices.def lists them.
struct Choices {
  using Flag = std::optional<bool>;
  using Count = std::optional<unsigned>;

  /// The defaults.
  explicit Choices(const Chip &chip);

  /// Does nothing if the choice does not apply to the chip.
  void set(llvm::StringRef name, unsigned value);
  /// Those that differ from their defaults.
  std::vector<std::pair<llvm::StringRef, unsigned>> departures() const;

#define CHOICE(Type, member, ...) Type member = {};
#include "TileGPU/IR/Choices.def"

private:
  const Chip *target;
};

/// A row of the table.
struct Choice {
  /// Who may take it, besides those further down this list.
  enum class Taker : uint8_t { Tuner, User, Search };

  llvm::StringRef name;
  llvm::StringRef meaning;
  Taker taker;
  bool (*appliesTo)(const Chip &);
  /// What the tuner tries. A user may also give the numbers between those of a `User` choice.
  std::vector<int> values;

  bool isForUsers() const { return taker != Taker::Search; }
  /// All that a user may give.
  std::vector<int> allowedValues() const;
  /// The same as text: `0,1,2` or `16..256`.
  std::string describeValues(const char *comma) const;
};

llvm::ArrayRef<Choice> allChoices();
/// Null if there is none.
const Choice *findChoice(llvm::StringRef name);

/// What a `tilegpu.require` names if no choice caused it, but an assumption about the arguments.
inline constexpr llvm::StringLiteral kSpecializationGuard = "arguments";

} // namespace tritonc::tilegpu

#endif
