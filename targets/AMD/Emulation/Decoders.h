#ifndef TRITONC_AMD_EMULATION_DECODERS_H
#define TRITONC_AMD_EMULATION_DECODERS_H

#include "AMD/Emulation/Architecture.h"
#include "Emulator/Memory.h"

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

inline uint32_t word(const uint64_t *slots, unsigned slot) {
  return static_cast<uint32_t>(slots[slot]);
}

} // namespace tritonc::amd::emulation

#endif
