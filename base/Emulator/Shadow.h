#ifndef TRITONC_EMULATOR_SHADOW_H
#define TRITONC_EMULATOR_SHADOW_H

#include "Emulator/Memory.h"

#include "llvm/ADT/DenseMap.h"

namespace tritonc::emulator {

/// Global memory is watched in cells, with a mask that has a bit for each byte.
constexpr uint64_t cellBytes = 16;
using ByteMask = uint16_t;

/// Calls `visit` with the address of each cell that the range touches, and the bytes that it does.
template <typename Visit>
void forEachCell(const Range &range, Visit visit) {
  uint64_t end = range.address + range.bytes;
  for (uint64_t cell = llvm::alignDown(range.address, cellBytes); cell < end; cell += cellBytes)
    visit(cell, static_cast<ByteMask>((1U << std::min(end - cell, cellBytes)) -
                                      (1U << (std::max(range.address, cell) - cell))));
}

/// A `Cell` for each cell of global memory, made a page at a time.
template <typename Cell>
class Shadow {
public:
  /// Null if nothing was ever kept near that address.
  Cell *find(uint64_t address) {
    auto page = pages.find(address / pageBytes);
    return page == pages.end() ? nullptr : &(*page->second)[address % pageBytes / cellBytes];
  }

  Cell &operator[](uint64_t address) {
    std::unique_ptr<Page> &page = pages[address / pageBytes];
    if (!page)
      page = std::make_unique<Page>();
    return (*page)[address % pageBytes / cellBytes];
  }

private:
  static constexpr uint64_t pageBytes = 1024;
  using Page = std::array<Cell, pageBytes / cellBytes>;

  llvm::DenseMap<uint64_t, std::unique_ptr<Page>> pages;
};

} // namespace tritonc::emulator

#endif
