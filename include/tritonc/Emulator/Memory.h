// Checked accesses to the emulated GPU's memory. Each fails the thread if it is out of bounds or
// misaligned.

#ifndef TRITONC_EMULATOR_MEMORY_H
#define TRITONC_EMULATOR_MEMORY_H

#include "tritonc/Emulator/Machine.h"

namespace tritonc::emulator {

/// A global address is the host's. A shared one has 32 bits, and a generic one may be either.
enum class Space : uint8_t { Generic, Global, Shared };

/// The shared address of a block's first byte, which leaves null out of bounds.
constexpr uint32_t sharedBase = 1024;
/// From this bit up, a shared address holds 0 for the thread's own block, or else 1 + a rank.
constexpr unsigned sharedRankShift = 24;
/// The generic address of shared address 0. No host address is this high.
constexpr uint64_t sharedWindow = uint64_t{0x5ade} << 48;

/// The same place as `address` in the block of the cluster that has `rank`.
constexpr uint32_t inBlock(uint32_t address, unsigned rank) {
  return (rank + 1) << sharedRankShift | address % (1U << sharedRankShift);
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

char *locateGlobal(Thread &thread, const Range &range);
SharedPlace locateShared(Thread &thread, const Range &range);

/// The result is valid until the thread yields.
const char *load(const Accessor &accessor, const Range &range);
void store(const Accessor &accessor, const Range &range, const void *from);
/// A volatile or atomic load, with which a thread may be waiting for another.
const char *loadFlag(Thread &thread, const Range &range);
/// The bytes for an atomic update.
char *update(Thread &thread, const Range &range);

} // namespace tritonc::emulator

#endif
