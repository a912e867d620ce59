#include "tritonc/Emulator/GlobalStores.h"
#include "tritonc/Emulator/Machine.h"

namespace tritonc::emulator {

constexpr uint64_t cellBytes = 16;

/// The bits of the cell's bytes that lie in the range.
static uint16_t overlap(uint64_t cell, uint64_t address, uint32_t bytes) {
  uint64_t start = cell * cellBytes;
  uint64_t first = std::max(address, start) - start;
  uint64_t end = std::min(address + bytes - start, cellBytes);
  return (1U << end) - (1U << first);
}

void GlobalStores::record(const Thread &thread, uint64_t address, uint32_t bytes) {
  lowest = std::min(lowest, address);
  highest = std::max(highest, address + bytes);
  for (uint64_t cell = address / cellBytes; cell * cellBytes < address + bytes; ++cell) {
    Store store{&thread.site(), &thread, thread.history.now(), overlap(cell, address, bytes)};
    llvm::SmallVectorImpl<Store> &stores = cells[cell];
    for (Store &earlier : stores)
      earlier.bytes &= ~store.bytes;
    llvm::erase_if(stores, [](const Store &earlier) { return earlier.bytes == 0; });
    stores.push_back(store);
  }
}

const GlobalStores::Store *GlobalStores::findUnordered(const Thread &thread, uint64_t address,
                                                       uint32_t bytes) const {
  if (address >= highest || address + bytes <= lowest)
    return nullptr;
  for (uint64_t cell = address / cellBytes; cell * cellBytes < address + bytes; ++cell)
    if (auto found = cells.find(cell); found != cells.end())
      for (const Store &store : found->second)
        if ((store.bytes & overlap(cell, address, bytes)) && !thread.history.follows(store.stamp))
          return &store;
  return nullptr;
}

} // namespace tritonc::emulator
