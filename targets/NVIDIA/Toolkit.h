#ifndef TRITONC_NVIDIA_TOOLKIT_H
#define TRITONC_NVIDIA_TOOLKIT_H

// Finds the parts of a CUDA toolkit that tritonc needs.

#include "Target.h"

namespace tritonc::nvidia {

/// The path of `ptxas` or `fatbinary`.
llvm::Expected<std::string> findTool(llvm::StringRef name, const CodegenOptions &options);
llvm::Expected<std::string> findLibdevice(const CodegenOptions &options);

} // namespace tritonc::nvidia

#endif
