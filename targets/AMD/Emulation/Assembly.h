// Inline AMDGCN. Each thread runs the statements on its own slots, where it also keeps a copy of
// the scalar registers, and meets its wave for those that read other lanes.

#ifndef TRITONC_AMD_EMULATION_ASSEMBLY_H
#define TRITONC_AMD_EMULATION_ASSEMBLY_H

#include "Decoders.h"

#include "llvm/ADT/StringMap.h"

namespace tritonc::amd::emulation {

/// One instruction. Its decoder takes each modifier that it understands, and one that is left over
/// makes the instruction an error.
struct Statement {
  /// Removes a modifier and gives its value, in which a list has `bits` bits for each item.
  std::optional<unsigned> take(llvm::StringRef name, unsigned bits = 1);

  /// Without `_e32` or `_e64`.
  llvm::StringRef mnemonic;
  /// The slot of each register or literal, the result's first.
  llvm::SmallVector<unsigned, 4> operands;
  llvm::StringMap<llvm::SmallVector<unsigned, 4>> modifiers;
  /// The slot of the scalar condition code.
  unsigned condition;
  Architecture architecture;
};

llvm::Expected<emulator::Semantics> decodeAssembly(llvm::StringRef text, const Intrinsic &call);

// Each returns an empty handler for an instruction that it does not know.
Handler decodeLaneStatement(Statement &statement);
Handler decodeWaveStatement(Statement &statement);

} // namespace tritonc::amd::emulation

#endif
