#ifndef TRITONC_AMD_EMULATION_DECODERS_H
#define TRITONC_AMD_EMULATION_DECODERS_H

#include "AMD/Emulation/Architecture.h"
#include "Emulator/Memory.h"
#include "Numerics/FloatFormat.h"

#include "llvm/IR/Instructions.h"

namespace tritonc::amd::emulation {

using emulator::Handler;
using emulator::Thread;

/// A call to decode.
struct Intrinsic {
  /// Whether the name is `stem`, perhaps followed by types.
  bool is(llvm::StringRef stem) const {
    llvm::StringRef rest = name;
    return rest.consume_front(stem) && (rest.empty() || rest.front() == '.');
  }
  unsigned argument(unsigned index) const { return slots.arguments[index]; }
  /// The size of an argument's type, or of the result's.
  unsigned bytesOf(std::optional<unsigned> index = std::nullopt) const;

  /// Without `llvm.amdgcn.`.
  llvm::StringRef name;
  const llvm::CallInst &call;
  emulator::SlotMap slots;
  Architecture architecture;
};

// One decoder per family. Each returns an empty handler for the others.
Handler decodeAccess(const Intrinsic &intrinsic);
Handler decodeArithmetic(const Intrinsic &intrinsic);
Handler decodeDirectLoad(const Intrinsic &intrinsic);
Handler decodeLaneExchange(const Intrinsic &intrinsic);
Handler decodeMatrix(const Intrinsic &intrinsic);
Handler decodeMbarrier(const Intrinsic &intrinsic);
Handler decodeRuntime(const Intrinsic &intrinsic);
Handler decodeTdm(const Intrinsic &intrinsic);

// What intrinsics and inline assembly share.
/// `rcp`, `exp2` and their kin, from slot 1 to slot 0. Empty for another name.
Handler decodeApproximate(llvm::StringRef name, numerics::FloatFormat format);
/// Each selector picks a byte of the two words, the sign of one of their halves, 0 or 255.
uint32_t permuteBytes(uint32_t high, uint32_t low, uint32_t selectors);
/// The lane that a DPP control reads, if there is one.
std::optional<unsigned> dppSource(Thread &thread, unsigned control, bool isRdna);

inline uint32_t word(const uint64_t *slots, unsigned slot) {
  return static_cast<uint32_t>(slots[slot]);
}

} // namespace tritonc::amd::emulation

#endif
