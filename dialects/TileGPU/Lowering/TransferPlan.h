#ifndef TRITONC_TILEGPU_LOWERING_TRANSFERPLAN_H
#define TRITONC_TILEGPU_LOWERING_TRANSFERPLAN_H

#include "TileGPU/IR/Chip.h"
#include "TileGPU/Lowering/RegisterOrder.h"

namespace tritonc::tilegpu {

/// One side of a move between registers and shared memory.
struct Transfer {
  Layout layout;
  unsigned elementBytes = 0;
  /// Whether `GpuPrimitives` has the matrix instruction for this direction.
  bool allowsMatrices = false;
  /// As for `readShared`.
  llvm::ArrayRef<uint32_t> neighbours = {};
  /// Whether this is a read that may use `GpuPrimitives::loadColumn`.
  bool allowsColumns = false;
  /// A write leaves the default.
  ReadBanks banks = {};
  /// As `Chip::columnLoadRows`.
  unsigned columnRows = 4;
};

/// The instruction that a transfer repeats.
struct TransferPlan {
  enum class Kind : uint8_t { Vector, Matrices, TransposedMatrices, Columns };

  Kind kind = Kind::Vector;
  /// The register bits that one instruction covers, in the order of its data.
  IndexBits covered;
  /// What each lane bit adds to the index of the element whose address the lane gives.
  BitMatrix lanes;
  /// How many of the low lane bits tell apart the addresses that the banks serve together.
  unsigned phaseBits = 0;
  /// Instructions issued plus cycles spent in the banks.
  unsigned cost = 0;
};

/// The cheapest plan for a tile at `offsets`, which are in elements.
TransferPlan planTransfer(const Transfer &transfer, const BitMatrix &offsets);

/// The offsets that make a write and a read cheapest together: wide instructions where the layouts
/// allow them, and a swizzle against bank conflicts. Only the index bits `stored` get an address.
BitMatrix chooseOffsets(const Transfer &write, const Transfer &read, uint32_t stored);

} // namespace tritonc::tilegpu

#endif
