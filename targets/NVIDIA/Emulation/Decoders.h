#ifndef TRITONC_NVIDIA_EMULATION_DECODERS_H
#define TRITONC_NVIDIA_EMULATION_DECODERS_H

#include "Emulator/Memory.h"
#include "InlineAsm/Program.h"

namespace tritonc::nvidia::emulation {

using emulator::Space;
using emulator::Thread;
using ptx::Action;
using ptx::Slot;
using ptx::Statement;

constexpr unsigned warpSize = 32;
constexpr unsigned groupWarps = 4;
/// The unit of asynchronous copies, of swizzles, and of matrices in shared memory.
constexpr unsigned chunkBytes = 16;
using Chunk = std::array<char, chunkBytes>;

// One decoder per family of instructions. Each returns an empty action for the others.
Action decodeAccess(Statement &statement);
Action decodeBarrier(Statement &statement);
Action decodeCopy(Statement &statement);
Action decodeLaunchControl(Statement &statement);
Action decodeMbarrier(Statement &statement);
Action decodeMma(Statement &statement);
Action decodeSpecial(Statement &statement);
Action decodeTcgen05(Statement &statement);
Action decodeTensorCopy(Statement &statement);
Action decodeWarpExchange(Statement &statement);
/// A wait delivers results to the first `outputs` slots.
Action decodeWgmma(Statement &statement, unsigned outputs);

/// The PTX that does what an NVVM intrinsic does, on `operands` results and arguments.
std::optional<std::string> intrinsicAsPtx(llvm::StringRef name, unsigned operands);

void rejectWgmmaPlaceholder(Thread &thread, uint32_t word);
llvm::Error verifyTensorMap(const emulator::BoundTensorMap &map);

inline uint32_t word(const uint64_t *slots, Slot slot) {
  return static_cast<uint32_t>(slots[slot]);
}

/// An operand such as `[r + 16]`.
struct Address {
  Address(const ptx::Operand &operand, Space space)
      : slot(operand.slot), offset(operand.offset), space(space) {}

  emulator::Range range(const uint64_t *slots, uint32_t bytes) const {
    return {space, slots[slot] + offset, bytes};
  }

  Slot slot;
  int64_t offset;
  Space space;
};

/// Removes a state space, if the statement names one.
Space takeSpace(Statement &statement);
/// Removes the modifiers for memory order and scope. With none it is relaxed, for the whole GPU.
emulator::Order takeOrdering(Statement &statement);
/// Removes `.L2::cache_hint` with its operand, and any prefetch size.
void takeCacheHints(Statement &statement);
/// Whether it gives the value of a volatile or atomic access that may be to global memory.
bool readsFlag(const Statement &statement);

/// Where the swizzle mode whose rows have `spanBytes` puts a shared address: the number of its
/// 16-byte chunk in the row is XORed with the number of its 128-byte line.
constexpr uint32_t swizzle(uint32_t address, unsigned spanBytes) {
  return spanBytes <= 16 ? address : address ^ ((address >> 7) % (spanBytes / 16)) << 4;
}

} // namespace tritonc::nvidia::emulation

#endif
