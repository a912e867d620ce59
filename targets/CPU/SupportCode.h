#ifndef TRITONC_CPU_SUPPORTCODE_H
#define TRITONC_CPU_SUPPORTCODE_H

// The sources in Support/ are compiled to LLVM bitcode when tritonc is built. What a kernel needs
// of them is linked into its object. The same bitcode serves both architectures, which lay out data
// alike, so it must not use `long double`, nor pass a struct by value to the C library.

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace tritonc::cpu {

/// For the architecture of `user`. Bodies are read when they are linked.
llvm::Expected<std::unique_ptr<llvm::Module>> loadSupport(const llvm::Module &user);

/// Brings in the vector math functions that `module` calls, marked for inlining.
llvm::Error linkVectorMath(llvm::Module &module, std::unique_ptr<llvm::Module> support);

/// Defines everything that `module` calls but the C library and OpenMP.
llvm::Error linkSupport(llvm::Module &module);

} // namespace tritonc::cpu

#endif
