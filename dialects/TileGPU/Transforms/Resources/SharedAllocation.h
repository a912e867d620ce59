#ifndef TRITONC_TILEGPU_TRANSFORMS_RESOURCES_SHAREDALLOCATION_H
#define TRITONC_TILEGPU_TRANSFORMS_RESOURCES_SHAREDALLOCATION_H

// Where things lie in a block's shared memory: allocations, rings, and the scratch of ops that
// exchange data between warps.

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

inline constexpr unsigned kMaxSlots = 8;
/// The answers of launch control that a block can hold, and the bytes of one.
inline constexpr unsigned kAnswerSlots = 2, kAnswerBytes = 16;

inline constexpr unsigned kMbarrierBytes = 8;
/// Where a block learns the address of its tensor memory.
inline constexpr unsigned kTmemMailboxBytes = 4;

/// What each of `blocks` on one multiprocessor may spend on its tiles and rings.
unsigned sharedBudget(const Kernel &kernel, unsigned blocks);

/// Where the members lie in one slot of a ring.
struct SlotLayout {
  explicit SlotLayout(RingType ring);

  llvm::SmallVector<unsigned> offsets;
  unsigned bytes = 0;
  unsigned alignment = 1;
};

/// From one op to another, in the order of a walk.
struct Lifetime {
  unsigned first = 0;
  unsigned last = std::numeric_limits<unsigned>::max();

  bool overlaps(const Lifetime &other) const { return first <= other.last && other.first <= last; }
};

struct Allocation {
  mlir::Operation *owner;
  unsigned bytes = 0;
  unsigned alignment = 0;
  Lifetime lifetime;
  unsigned offset = 0;
};

/// What a kernel needs, with no offsets yet. A ring counts as what it will be lowered to.
llvm::SmallVector<Allocation> collectAllocations(mlir::func::FuncOp kernel);
/// Sets the offsets, and gives the bytes needed.
unsigned placeAllocations(llvm::MutableArrayRef<Allocation> allocations);
inline unsigned sharedBytesNeeded(mlir::func::FuncOp kernel) {
  llvm::SmallVector<Allocation> allocations = collectAllocations(kernel);
  return placeAllocations(allocations);
}

/// The same for tensor memory, in columns.
llvm::SmallVector<Allocation> collectTmemAllocations(mlir::func::FuncOp kernel);
/// What a block must reserve for them: a power of two, or 0.
unsigned tmemColumnsNeeded(mlir::func::FuncOp kernel);

/// The size of an `alloc`, or of any other op's scratch.
unsigned ownedBytes(mlir::Operation *op);
/// Where that starts, once it is placed.
std::optional<unsigned> offsetOf(mlir::Operation *op);

/// Gives all TMA stores one staging memory, with room for `depth` pieces of each warp.
void reserveStaging(mlir::func::FuncOp kernel, unsigned depth);

} // namespace tritonc::tilegpu

#endif
