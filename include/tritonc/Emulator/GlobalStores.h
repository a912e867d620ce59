#ifndef TRITONC_EMULATOR_GLOBALSTORES_H
#define TRITONC_EMULATOR_GLOBALSTORES_H

#include "tritonc/Emulator/Ordering.h"

#include "llvm/ADT/DenseMap.h"

namespace tritonc::emulator {

class Thread;
struct Site;

/// The last store by which a block changed each byte of global memory, to find the loads that race
/// with it. Loads are not recorded: one whose value reaches a later store through a shuffle is
/// ordered before that store, with no barrier to show it.
class GlobalStores {
public:
  struct Store {
    const Site *site;
    const Thread *thread;
    Stamp stamp;
    /// A bit for each byte of the cell.
    uint16_t bytes;
  };

  void record(const Thread &thread, uint64_t address, uint32_t bytes);
  /// Null if the thread is ordered after every store to these bytes.
  const Store *findUnordered(const Thread &thread, uint64_t address, uint32_t bytes) const;

private:
  llvm::DenseMap<uint64_t, llvm::SmallVector<Store, 1>> cells;
  /// Most loads are from other arrays, and lie outside this range.
  uint64_t lowest = UINT64_MAX, highest = 0;
};

} // namespace tritonc::emulator

#endif
