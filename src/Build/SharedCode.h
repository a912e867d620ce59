#ifndef TRITONC_BUILD_SHAREDCODE_H
#define TRITONC_BUILD_SHAREDCODE_H

#include "Build/CodeGenerator.h"

#include "llvm/ADT/StringMap.h"

namespace tritonc {

/// Keeps one copy of a kernel's GPU variants that differ only in name, as those of a constant or a
/// guard that changed nothing do.
class SharedCode {
public:
  /// If an earlier entry point of the kernel has this one's code, this one takes its symbol and
  /// gives up its own code.
  void share(llvm::StringRef target, llvm::StringRef kernel, CompiledEntry &compiled);

private:
  llvm::StringMap<std::string> symbols;
};

} // namespace tritonc

#endif
