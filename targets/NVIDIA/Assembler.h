#ifndef TRITONC_NVIDIA_ASSEMBLER_H
#define TRITONC_NVIDIA_ASSEMBLER_H

#include "Target.h"

namespace tritonc::nvidia {

/// Joins PTX modules, whose symbols differ, and runs ptxas on them. The image gets the widest reach
/// that its instructions allow.
llvm::Expected<DeviceImage> assemblePtx(const Chip &chip, llvm::ArrayRef<std::string> modules,
                                        const CodegenOptions &options);

} // namespace tritonc::nvidia

#endif
