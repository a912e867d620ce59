#ifndef TRITONC_TILE_LOWERING_PLAINFUNCTIONS_H
#define TRITONC_TILE_LOWERING_PLAINFUNCTIONS_H

#include "llvm/IR/IRBuilder.h"

namespace tritonc::tile {

/// Emits a function of `tile.library_call` that is a few of LLVM's own instructions, such as `clz`,
/// `fdiv_rn` or `float2int_rd`, on scalars. Null for any other function, or the wrong operands.
llvm::Value *emitPlainFunction(llvm::IRBuilderBase &builder, llvm::StringRef name,
                               llvm::Type *result, llvm::ArrayRef<llvm::Value *> operands);

} // namespace tritonc::tile

#endif
