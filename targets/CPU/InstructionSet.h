#ifndef TRITONC_CPU_INSTRUCTIONSET_H
#define TRITONC_CPU_INSTRUCTIONSET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tritonc::cpu {

/// A level of an architecture. An object holds each kernel once per level.
struct InstructionSet {
  /// As LLVM's `-mcpu` spells it.
  llvm::StringRef name;
  /// The f32 elements in a vector register.
  unsigned lanes;
  /// The block of sums that a dot keeps in registers.
  unsigned dotRows;
  unsigned dotVectors;
  /// The longest line that is worth keeping in registers. That takes quick masked accesses.
  unsigned registerLine = 0;
};

/// In the order in which `detectInstructionSet` numbers them, the most widely available first.
inline llvm::ArrayRef<InstructionSet> instructionSets() {
  static constexpr InstructionSet table[] = {
      {.name = "x86-64", .lanes = 4, .dotRows = 4, .dotVectors = 2},
      {.name = "x86-64-v3", .lanes = 8, .dotRows = 6, .dotVectors = 2},
      {.name = "x86-64-v4", .lanes = 16, .dotRows = 6, .dotVectors = 4, .registerLine = 128},
  };
  return table;
}

} // namespace tritonc::cpu

#endif
