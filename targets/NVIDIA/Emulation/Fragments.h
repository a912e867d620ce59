// Which thread holds which element of a matrix, as the PTX ISA's "matrix fragments" sections give
// it. Lane `4 * g + t` is in group `g`. With `e` elements to a register:
//
//   A  register r holds row g + 8 * (r % 2), columns 4 * e * (r / 2) + e * t + (0 .. e - 1)
//   B  register r holds column g, rows 4 * e * r + e * t + (0 .. e - 1)
//   C  element i is at row g + 8 * (i / 2 % 2), column 8 * (i / 4) + 2 * t + i % 2
//
// In a warp group, warp `w` holds the 16 rows of A and C from `16 * w`.

#ifndef TRITONC_NVIDIA_EMULATION_FRAGMENTS_H
#define TRITONC_NVIDIA_EMULATION_FRAGMENTS_H

#include "Decoders.h"

#include "Emulator/Matrix.h"

namespace tritonc::nvidia::emulation {

struct ProductShape {
  unsigned m = 0, n = 0, k = 0;
};

/// Removes a modifier such as `m16n8k16`.
std::optional<ProductShape> takeProductShape(Statement &statement);
/// Removes the first type of a matrix operand.
std::optional<emulator::ElementType> takeElementType(Statement &statement);

/// A matrix operand in registers.
struct Fragment {
  enum class Role : uint8_t { A, B, C };

  /// Whether the registers of `threads` threads hold that many elements.
  bool holds(unsigned elements, unsigned threads) const;
  void gather(Thread::Group threads, emulator::Matrix &matrix) const;
  void scatter(Thread::Group threads, emulator::Matrix &matrix) const;

  Role role;
  emulator::ElementType type;
  llvm::SmallVector<Slot, 4> registers;
};

/// `mma.sync` with `.block_scale`, from the modifier for its shape on.
Action decodeScaledMma(Statement &statement);

} // namespace tritonc::nvidia::emulation

#endif
