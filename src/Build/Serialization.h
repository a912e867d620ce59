#ifndef TRITONC_BUILD_SERIALIZATION_H
#define TRITONC_BUILD_SERIALIZATION_H

// The contents of cache entries. Only the executable that wrote them reads them.

#include "Build/CodeGenerator.h"

namespace tritonc {

std::string serialize(const CompiledKernel &kernel);
std::string serialize(const Image &image);
CompiledKernel deserializeKernel(llvm::StringRef bytes);
Image deserializeImage(llvm::StringRef bytes);

} // namespace tritonc

#endif
