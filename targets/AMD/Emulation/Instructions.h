#ifndef TRITONC_AMD_EMULATION_INSTRUCTIONS_H
#define TRITONC_AMD_EMULATION_INSTRUCTIONS_H

#include "Emulator/Emulator.h"

namespace tritonc::amd {

/// The AMDGCN intrinsics that `emulator::run` can execute for a chip such as `gfx942`; null if the
/// chip is unknown.
const emulator::InstructionSet *emulatedInstructions(llvm::StringRef chip);

} // namespace tritonc::amd

#endif
