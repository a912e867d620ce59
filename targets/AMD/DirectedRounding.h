#ifndef TRITONC_AMD_DIRECTEDROUNDING_H
#define TRITONC_AMD_DIRECTEDROUNDING_H

#include "llvm/IR/IRBuilder.h"

namespace tritonc::amd {

/// libdevice's functions that round a float down, up or toward zero, such as `fadd_rd` and
/// `ll2float_rz`. Null for any other.
llvm::Value *emitDirectedRounding(llvm::IRBuilderBase &builder, llvm::StringRef name,
                                  llvm::Type *result, llvm::ArrayRef<llvm::Value *> operands);

} // namespace tritonc::amd

#endif
