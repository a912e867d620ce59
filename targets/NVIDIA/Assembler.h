#ifndef TRITONC_NVIDIA_ASSEMBLER_H
#define TRITONC_NVIDIA_ASSEMBLER_H

#include "Target.h"

namespace tritonc::nvidia {

/// The name that LLVM and ptxas know a chip by. From `sm_90` on, that is the one which allows the
/// instructions peculiar to the chip: `sm_90a`.
std::string architectureOf(const Chip &chip);

/// Joins PTX modules, whose symbols differ, and runs ptxas on them.
llvm::Expected<DeviceImage> assemblePtx(const Chip &chip, llvm::ArrayRef<std::string> modules,
                                        const CodegenOptions &options);

} // namespace tritonc::nvidia

#endif
