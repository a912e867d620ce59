#ifndef TRITONC_AMD_OFFLOADBUNDLE_H
#define TRITONC_AMD_OFFLOADBUNDLE_H

#include "llvm/Support/Error.h"

namespace tritonc::amd {

/// Wraps a code object as `hipcc --offload-compress` does. HIP loads that from ROCm 6.2 on.
llvm::Expected<std::string> makeCompressedBundle(llvm::StringRef chip, llvm::StringRef codeObject);

} // namespace tritonc::amd

#endif
