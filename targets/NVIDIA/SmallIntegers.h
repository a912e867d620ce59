#ifndef TRITONC_NVIDIA_SMALLINTEGERS_H
#define TRITONC_NVIDIA_SMALLINTEGERS_H

#include "llvm/IR/IRBuilder.h"

namespace tritonc::nvidia {

/// Converts one integer to f32, or a pair to f16 or bf16, without the conversion unit. Null unless
/// the integers are known to have few bits.
llvm::Value *convertSmallIntegers(llvm::IRBuilderBase &builder,
                                  llvm::ArrayRef<llvm::Value *> integers, llvm::Type *real,
                                  bool isSigned);

/// A word with the i8 `first` in byte 0 and `second` in byte `distance`. The rest is unspecified.
llvm::Value *gatherBytes(llvm::IRBuilderBase &builder, llvm::Value *first, llvm::Value *second,
                         unsigned distance);

} // namespace tritonc::nvidia

#endif
