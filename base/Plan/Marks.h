#ifndef TRITONC_PLAN_MARKS_H
#define TRITONC_PLAN_MARKS_H

// The places that a profiled kernel can be in. They form a tree, such as
//
//   kernel > consumer > loop, line 36 > wait for loads, line 38
//
// and a warp writes a record whenever it moves in that tree.

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace tritonc {

struct Mark {
  /// Recordings hold these numbers.
  enum class Kind : uint8_t {
    Kernel,
    Partition,
    Scope,
    /// It lies outside the tree, and may overlap anything.
    Event,
    Loop,
    Line,
    /// The rest are waits.
    Loads,
    Product,
    Turn,
    Barrier,
    Slot,
    Stores,
  };

  /// An earlier mark. The kernel, which is mark 0, is its own.
  unsigned parent = 0;
  Kind kind = Kind::Kernel;
  std::string name = {};
  std::string file = {};
  unsigned line = 0;
  /// Of that line.
  std::string text = {};
};

struct KernelMarks {
  std::string symbol;
  std::vector<Mark> marks;

  /// As one line of JSON.
  std::string str() const;
  static std::optional<KernelMarks> parse(llvm::StringRef text);
};

/// What a record says besides its time.
struct Move {
  /// Values of `kept` that are no depth.
  static constexpr unsigned kAwaitsOperand = 253, kStartsEvent = 254, kEndsEvent = 255;
  static constexpr unsigned kMaxDepth = 252;

  /// Where the warp now is.
  unsigned mark = 0;
  /// How many of the marks that it was in go on, the kernel not counted. It enters the others anew.
  unsigned kept = 0;

  uint32_t encode() const { return mark << 8 | kept; }
  static Move decode(uint32_t word) { return {word >> 8, word & 255}; }
};

} // namespace tritonc

#endif
