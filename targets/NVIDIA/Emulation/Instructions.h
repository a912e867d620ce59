#ifndef TRITONC_NVIDIA_EMULATION_INSTRUCTIONS_H
#define TRITONC_NVIDIA_EMULATION_INSTRUCTIONS_H

#include "Emulator/Emulator.h"

namespace tritonc::nvidia {

/// The NVVM intrinsics and inline PTX that `emulator::run` can execute.
const emulator::InstructionSet &emulatedInstructions();

} // namespace tritonc::nvidia

#endif
