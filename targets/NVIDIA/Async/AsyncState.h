#ifndef TRITONC_NVIDIA_ASYNC_ASYNCSTATE_H
#define TRITONC_NVIDIA_ASYNC_ASYNCSTATE_H

#include "TileGPU/IR/Rings.h"
#include "TileGPU/Lowering/ThreadEmitter.h"

namespace tritonc::nvidia {

/// A thread's place in a ring: two i32 variables.
struct Cursor {
  llvm::AllocaInst *slot = nullptr;
  /// Flips on each lap. A barrier tells its laps apart by this alone.
  llvm::AllocaInst *phase = nullptr;
};

struct RingState {
  explicit RingState(tilegpu::RingOp op) : op(op), layout(op.getType()), traffic(op) {}

  tilegpu::RingOp op;
  tilegpu::SlotLayout layout;
  tilegpu::RingTraffic traffic;
  Cursor filling, getting, releasing;
  /// The number of the slot that was acquired last.
  llvm::Value *acquired = nullptr;
};

/// What the lowerings of one kernel share.
struct AsyncState {
  RingState &ringOf(mlir::Value ring) { return rings.at(ring.getDefiningOp()); }

  std::function<void()> afterSetUp;
  std::map<mlir::Operation *, RingState> rings;
  /// In the producer: whether this is the one thread that drives the copy engine.
  llvm::Value *isLeader = nullptr;
  /// In a cluster: this block's place, 0 or 1.
  llvm::Value *clusterRank = nullptr;
};

llvm::Value *memberAddress(tilegpu::ThreadEmitter &emitter, const RingState &ring,
                           llvm::Value *slot, unsigned member);
llvm::Value *fullBarrier(tilegpu::ThreadEmitter &emitter, const RingState &ring, llvm::Value *slot);
/// Sets up a ring's barriers, on one thread.
void initializeBarriers(tilegpu::ThreadEmitter &emitter, RingState &ring, tilegpu::RolesOp roles);

/// True in one lane of the warp, always the same one.
llvm::Value *electLane(llvm::IRBuilderBase &builder);
void emitAsyncFence(llvm::IRBuilderBase &builder);

void addRingLowerings(tilegpu::ThreadEmitter &emitter, const std::shared_ptr<AsyncState> &state);
void lowerPutBox(tilegpu::ThreadEmitter &emitter, tilegpu::PutBoxOp op, AsyncState &state);
void lowerStoreBox(tilegpu::ThreadEmitter &emitter, tilegpu::StoreBoxOp op);
/// Waits until the engine has read all that this warp staged, but for its last `pending` pieces.
void awaitBoxStores(tilegpu::ThreadEmitter &emitter, unsigned pending);

} // namespace tritonc::nvidia

#endif
