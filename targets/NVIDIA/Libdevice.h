#ifndef TRITONC_NVIDIA_LIBDEVICE_H
#define TRITONC_NVIDIA_LIBDEVICE_H

#include "Target.h"

#include "llvm/IR/Module.h"

namespace tritonc::nvidia {

/// NVIDIA's math library, for one module. Its file is opened at the first call, and only the
/// functions called are parsed.
class Libdevice {
public:
  Libdevice(llvm::Module &module, const CodegenOptions &options)
      : module(module), options(options) {}

  /// Declares `__nv_NAME` in the module. Null if there is no such function, or no library.
  llvm::Function *declare(llvm::StringRef name);
  /// Defines what was declared, to be inlined. Fails if the library could not be read.
  llvm::Error link();

private:
  llvm::Error open();

  llvm::Module &module;
  const CodegenOptions &options;
  std::unique_ptr<llvm::Module> library;
  std::string failure;
};

} // namespace tritonc::nvidia

#endif
