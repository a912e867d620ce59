#ifndef TRITONC_NVIDIA_BACKEND_H
#define TRITONC_NVIDIA_BACKEND_H

#include "Target.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace tritonc::nvidia {

/// LLVM's NVPTX back end, set up for one chip. Not to be shared between threads.
class Backend {
public:
  explicit Backend(const Chip &chip);
  ~Backend();

  std::unique_ptr<llvm::Module> createModule(llvm::StringRef name,
                                             llvm::LLVMContext &context) const;
  /// Inlines the math library and cleans up. Fails if the module is not valid.
  llvm::Error optimize(llvm::Module &module) const;
  llvm::Expected<std::string> emitPtx(llvm::Module &module) const;

private:
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace tritonc::nvidia

#endif
