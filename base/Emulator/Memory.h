// Checked accesses to the emulated GPU's memory. Each fails the thread if it is out of bounds or
// misaligned.

#ifndef TRITONC_EMULATOR_MEMORY_H
#define TRITONC_EMULATOR_MEMORY_H

#include "Emulator/Machine.h"

namespace tritonc::emulator {

/// A global address is the host's. A shared one has 32 bits, and a generic one may be either.
enum class Space : uint8_t { Generic, Global, Shared };

/// The shared address of a block's first byte, which leaves null out of bounds.
constexpr uint32_t sharedBase = 1024;
/// From this bit up, a shared address holds its block's rank in the cluster, as on the hardware.
/// Code for pairs of blocks relies on that: it clears a bit to reach the even one.
constexpr unsigned sharedRankShift = 24;
/// The generic address of shared address 0. No host address is this high.
constexpr uint64_t sharedWindow = uint64_t{0x5ade} << 48;

/// The same place as `address` in the block of the cluster that has `rank`.
constexpr uint32_t inBlock(uint32_t address, unsigned rank) {
  return rank << sharedRankShift | address % (1U << sharedRankShift);
}

struct Range {
  Space space = Space::Generic;
  uint64_t address = 0;
  uint32_t bytes = 0;
  uint32_t alignment = bytes;
};

struct SharedPlace {
  Block &block;
  uint32_t offset;
};

/// What an atomic access or a fence orders. The default is that of a volatile access.
struct Order {
  bool acquires = false;
  bool releases = false;
  /// Its scope has every block of the grid.
  bool spansDevice = true;
};

/// What an atomic update does with the value that it replaces. One that is not read acquires
/// nothing, even through a fence.
enum class OldValue : uint8_t { NotRead, Unused, Used };

char *locateGlobal(Thread &thread, const Range &range);
SharedPlace locateShared(Thread &thread, const Range &range);

/// The result is valid until the thread yields.
const char *load(const Accessor &accessor, const Range &range);
void store(const Accessor &accessor, const Range &range, const void *from);
/// An asynchronous store to global memory, in two parts. The first gives the second its `to`.
char *beginStore(const Accessor &accessor, const Range &range, const void *from);
void finishStore(Thread &thread, char *to, llvm::ArrayRef<char> bytes);

/// Volatile or atomic accesses, with which a thread may wait for another or let it go on.
const char *loadFlag(Thread &thread, const Range &range, Order order);
void storeFlag(Thread &thread, const Range &range, const void *from, Order order);
/// Gives the bytes for an atomic update. The thread must not yield before it finishes that.
char *beginUpdate(Thread &thread, const Range &range);
void finishUpdate(Thread &thread, const Range &range, const void *old, Order order,
                  OldValue oldValue);
void fence(Thread &thread, Order order);

} // namespace tritonc::emulator

#endif
