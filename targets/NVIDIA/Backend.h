#ifndef TRITONC_NVIDIA_BACKEND_H
#define TRITONC_NVIDIA_BACKEND_H

#include "Support/LlvmBackend.h"
#include "Target.h"

namespace tritonc::nvidia {

/// LLVM's NVPTX back end.
class Backend : public LlvmBackend {
public:
  explicit Backend(const Chip &chip);

  /// Inlines the math library and cleans up. Fails if the module is not valid.
  llvm::Error optimize(llvm::Module &module) const;
};

} // namespace tritonc::nvidia

#endif
