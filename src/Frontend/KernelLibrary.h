#ifndef TRITONC_FRONTEND_KERNELLIBRARY_H
#define TRITONC_FRONTEND_KERNELLIBRARY_H

// The files of `tritonc.kernels` are built in, so that a lone executable has them too. Imports see
// them in a folder that is on no disk.

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tritonc::frontend {

/// The folder that holds the package `tritonc`.
constexpr llvm::StringLiteral builtInRoot = "/<built-in>";
constexpr llvm::StringLiteral kernelLibraryFolder = "/<built-in>/tritonc/kernels";

struct LibraryFile {
  llvm::StringRef name, text;
};

/// CMake writes this, from kernels/.
llvm::ArrayRef<LibraryFile> getKernelLibraryFiles();

} // namespace tritonc::frontend

#endif
