// Functions that stay declarations, which the emulator knows, until instructions are selected.

#ifndef TRITONC_AMD_LATEFUNCTIONS_H
#define TRITONC_AMD_LATEFUNCTIONS_H

#include "llvm/IR/IRBuilder.h"

namespace tritonc::amd {

/// A global pointer to 16 aligned bytes of zeros.
llvm::Value *addressOfZeros(llvm::IRBuilderBase &builder);
/// The 64 bits of an mbarrier, as they are now.
llvm::Value *readMbarrier(llvm::IRBuilderBase &builder, llvm::Value *barrier);

void replaceLateFunctions(llvm::Module &module);

} // namespace tritonc::amd

#endif
