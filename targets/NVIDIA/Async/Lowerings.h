#ifndef TRITONC_NVIDIA_ASYNC_LOWERINGS_H
#define TRITONC_NVIDIA_ASYNC_LOWERINGS_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::nvidia {

void addAsyncCopyLowerings(tilegpu::ThreadEmitter &emitter);
void addMbarrierLowerings(tilegpu::ThreadEmitter &emitter);
void addTmaLowerings(tilegpu::ThreadEmitter &emitter);

/// True in one lane of the warp, always the same one.
llvm::Value *electLane(llvm::IRBuilderBase &builder);
void emitAsyncFence(llvm::IRBuilderBase &builder);

} // namespace tritonc::nvidia

#endif
