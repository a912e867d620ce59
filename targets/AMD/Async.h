#ifndef TRITONC_AMD_ASYNC_H
#define TRITONC_AMD_ASYNC_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::amd {

// Each adds the lowerings of the file of its name.
void addDirectLoadLowerings(tilegpu::ThreadEmitter &emitter, mlir::func::FuncOp kernel);
void addMbarrierLowerings(tilegpu::ThreadEmitter &emitter);
void addTdmLowerings(tilegpu::ThreadEmitter &emitter, mlir::func::FuncOp kernel);

/// Keeps LLVM from waiting for all direct loads before each access to LDS. The kernel's own waits
/// and barriers order the two.
void separateDirectLoads(llvm::Function &function);

/// An i32 offset into shared memory, in bytes, with the padding of `memory` added.
llvm::Value *withPadding(llvm::IRBuilderBase &builder, llvm::Value *bytes,
                         tilegpu::MemDescType memory);

} // namespace tritonc::amd

#endif
