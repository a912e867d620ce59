#ifndef TRITONC_NVIDIA_ASYNC_LOWERINGS_H
#define TRITONC_NVIDIA_ASYNC_LOWERINGS_H

#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::nvidia {

void addAsyncCopyLowerings(tilegpu::ThreadEmitter &emitter);
void addClusterLowerings(tilegpu::ThreadEmitter &emitter);
void addMbarrierLowerings(tilegpu::ThreadEmitter &emitter);
void addTmaLowerings(tilegpu::ThreadEmitter &emitter);

/// True in one lane of the warp, always the same one.
llvm::Value *electLane(llvm::IRBuilderBase &builder);
void emitAsyncFence(llvm::IRBuilderBase &builder);
/// Waits for the phase of an mbarrier that has the i32 `parity`. `ordering` goes into the opcode.
void emitMbarrierWait(tilegpu::ThreadEmitter &emitter, llvm::Value *barrier, llvm::Value *parity,
                      llvm::StringRef ordering = "");
/// Waits for every thread of the cluster.
void emitClusterBarrier(llvm::IRBuilderBase &builder);

} // namespace tritonc::nvidia

#endif
