// What the files for the `tcgen05` instructions share.

#ifndef TRITONC_NVIDIA_EMULATION_TCGEN05_H
#define TRITONC_NVIDIA_EMULATION_TCGEN05_H

#include "State.h"

namespace tritonc::nvidia::emulation {

/// The blocks that an instruction with a `cta_group` of `size` works on, the even one first.
llvm::SmallVector<emulator::Block *, 2> blocksOfGroup(Thread &thread, unsigned size);

inline TensorMemory &tensorMemoryOf(emulator::Block &block) {
  return block.state<State>().tensorMemory;
}

inline TensorAddress tensorAddress(const uint64_t *slots, const ptx::Operand &operand) {
  return TensorAddress::fromBits(slots[operand.slot] + operand.offset);
}

/// Fails unless the warp's threads all have the same 32 bits in `slot`.
void requireUniform(Thread::Group warp, Slot slot);

// These take the statement from after its first modifier and its `cta_group`.
Action decodeTensorProduct(Statement &statement, unsigned groupSize);
Action decodeSharedToTensor(Statement &statement, unsigned groupSize);
Action decodeRegisterTransfer(Statement &statement, bool loads);
Action decodeTransferWait(Statement &statement, bool loads);

} // namespace tritonc::nvidia::emulation

#endif
