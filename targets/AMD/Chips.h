#ifndef TRITONC_AMD_CHIPS_H
#define TRITONC_AMD_CHIPS_H

#include "TileGPU/IR/Chip.h"

#include <array>
#include <deque>
#include <vector>

namespace tritonc::amd {

/// CDNA has waves of 64 lanes and MFMA. RDNA has waves of 32 and WMMA. CDNA5 descends from RDNA4,
/// and counts as RDNA here.
enum class Generation : uint8_t { Cdna2, Cdna3, Cdna4, Rdna3, Rdna4, Cdna5 };

/// A matrix instruction of the hardware: `[side, depth] x [depth, side]`.
struct MatrixUnit {
  MatrixInput input;
  unsigned side;
  unsigned depth;
  /// Without `llvm.amdgcn.`, and without the operands' types or fp8 formats.
  llvm::StringRef intrinsic;
};

/// What tells one chip from the others.
struct ChipFacts {
  llvm::StringRef name;
  Generation generation;
  unsigned sharedBytes = 64 * 1024;
  ReadBanks readBanks = {};
  unsigned matrixFlopsPerCycle;
  /// Faster instructions come first.
  std::array<llvm::ArrayRef<MatrixUnit>, 2> units;
};

class AmdChip : public Chip {
public:
  explicit AmdChip(const ChipFacts &facts);
  AmdChip(const AmdChip &) = delete;

  bool isRdna() const { return generation >= Generation::Rdna3; }
  /// The hardware instruction that carries out one of `warpMmaShapes`, perhaps in two steps.
  const MatrixUnit &unitOf(unsigned instruction) const { return *units[instruction]; }
  /// How many elements of each factor a lane gives to `unit`.
  unsigned factorElements(const MatrixUnit &unit) const;

  Generation generation;

private:
  void offer(const MatrixUnit &unit);

  std::vector<MatrixInstruction> instructions;
  std::vector<const MatrixUnit *> units;
  std::deque<std::vector<FragmentStep>> fragments;
};

const std::deque<AmdChip> &chips();

} // namespace tritonc::amd

#endif
