#ifndef TRITONC_TILEGPU_LOWERING_SHAREDTRANSFER_H
#define TRITONC_TILEGPU_LOWERING_SHAREDTRANSFER_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::tilegpu {

/// A tile in shared memory.
struct SharedTile {
  /// Aligned to 16 bytes.
  llvm::Value *base = nullptr;
  /// From flat index to offset, in elements. Index bits with a zero column do not move the address.
  BitMatrix offsets;
  /// If not null, it gives the offsets an origin and padding.
  PlacementAttr placement = nullptr;
};

/// Writes a thread's registers with the widest instructions that fit. Of several threads that hold
/// an element, the first one writes it.
void writeShared(ThreadEmitter &emitter, const SharedTile &tile, const Layout &layout,
                 llvm::ArrayRef<llvm::Value *> registers);

/// Reads a thread's registers. A matrix load fills consecutive hardware registers; `neighbours`
/// lists the index bits that should tell those apart, most wanted first.
Registers readShared(ThreadEmitter &emitter, const SharedTile &tile, const Layout &layout,
                     llvm::Type *element, llvm::ArrayRef<uint32_t> neighbours = {});

/// Where a thread's registers lie in a shared tile. Addresses that differ only in bits which no
/// thread sets share one pointer and differ by a constant, which the instruction holds.
class SharedAddresses {
public:
  /// `lanes` and `warps` give each thread's offset from `base`, in bytes.
  SharedAddresses(ThreadEmitter &emitter, llvm::Value *base, const BitMatrix &lanes,
                  const BitMatrix &warps, PlacementAttr placement = nullptr,
                  unsigned elementBytes = 1);
  /// The address at the thread's offset XOR `bytes`.
  llvm::Value *at(uint32_t bytes);

private:
  ThreadEmitter &emitter;
  llvm::Value *base;
  llvm::Value *threadOffset;
  uint32_t threadBits;
  uint32_t origin = 0;
  /// Pairs of an interval and of the padding after it, in bytes.
  llvm::SmallVector<std::pair<uint32_t, uint32_t>, 2> padding;
  llvm::SmallDenseMap<uint32_t, llvm::Value *> pointers;
};

} // namespace tritonc::tilegpu

#endif
