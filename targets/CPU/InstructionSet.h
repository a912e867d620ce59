#ifndef TRITONC_CPU_INSTRUCTIONSET_H
#define TRITONC_CPU_INSTRUCTIONSET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tritonc::cpu {

/// A level of an architecture. An object holds each kernel once per level.
struct InstructionSet {
  /// As LLVM's `-mcpu` spells it, unless there are `features`.
  llvm::StringRef name;
  /// The f32 elements in a vector.
  unsigned lanes;
  /// The block of sums that a dot keeps in registers.
  unsigned dotRows;
  unsigned dotVectors;
  /// The longest line that is worth keeping in registers. That takes quick masked accesses.
  unsigned registerLine = 0;
  /// The widest pair of vectors that one instruction interleaves.
  unsigned shuffleBytes = 16;
  /// What it has beyond a generic processor, as `-mattr` spells it.
  llvm::StringRef features = "";
  /// Whether it has AArch64's `sdot`, which adds four products of bytes to each 32-bit lane.
  bool hasByteDot = false;

  llvm::StringRef processor() const { return features.empty() ? name : "generic"; }
};

struct Architecture {
  /// As `--target` spells it.
  llvm::StringRef target;
  llvm::StringRef triple;
  /// The most widely available first.
  llvm::ArrayRef<InstructionSet> levels;
  /// The function of the support code that gives the number of the processor's best level.
  llvm::StringRef detector;
};

// clang-format off
inline constexpr InstructionSet kX86Levels[] = {
    {.name = "x86-64", .lanes = 4, .dotRows = 4, .dotVectors = 2},
    {.name = "x86-64-v3", .lanes = 8, .dotRows = 6, .dotVectors = 2},
    {.name = "x86-64-v4", .lanes = 16, .dotRows = 6, .dotVectors = 4, .registerLine = 128,
     .shuffleBytes = 64}};

/// A vector of f32 is two of NEON's 32 registers, so that one of f16 fills a register.
inline constexpr InstructionSet kArmLevels[] = {
    {.name = "armv8-a", .lanes = 8, .dotRows = 5, .dotVectors = 2, .features = "+neon"},
    {.name = "armv8.2-a", .lanes = 8, .dotRows = 5, .dotVectors = 2,
     .features = "+neon,+lse,+fullfp16,+dotprod", .hasByteDot = true}};
// clang-format on

/// The one that tritonc itself runs on.
inline constexpr Architecture kX86 = {"cpu", "x86_64-pc-linux-gnu", kX86Levels, "tritoncDetectX86"};
inline constexpr Architecture kAArch64 = {"aarch64", "aarch64-unknown-linux-gnu", kArmLevels,
                                          "tritoncDetectAArch64"};

} // namespace tritonc::cpu

#endif
