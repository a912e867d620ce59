// An mbarrier counts arrivals and bytes in shared memory. When both are in, its phase flips.

#include "NVIDIA/Async/Lowerings.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/IR/Cluster.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

void emitAsyncFence(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("fence.proxy.async.shared::cta;");
}

static void lowerInit(ThreadEmitter &emitter, MbarrierInitOp op) {
  InlinePtx ptx(emitter.builder);
  ptx.emit(fmt::format("mbarrier.init.shared::cta.b64 [{}], {};",
                       ptx.input(emitter.getScalar(op.getBarrier())), op.getCount()));
}

static void lowerFence(ThreadEmitter &emitter, MbarrierFenceOp op) {
  if (launchOf(op).clusterBlocks > 1)
    InlinePtx(emitter.builder).emit("fence.mbarrier_init.release.cluster;");
  emitAsyncFence(emitter.builder);
}

static const char *spaceOf(Value barrier) {
  return barrier.getDefiningOp<PeerViewOp>() ? "cluster" : "cta";
}

static void lowerExpect(ThreadEmitter &emitter, MbarrierExpectOp op) {
  InlinePtx ptx(emitter.builder);
  ptx.emit(fmt::format("mbarrier.arrive.expect_tx.shared::{}.b64 _, [{}], {};",
                       spaceOf(op.getBarrier()), ptx.input(emitter.getScalar(op.getBarrier())),
                       op.getBytes()));
}

/// One lane arrives for its warp; in a cluster, one lane for each block.
static void lowerArrive(ThreadEmitter &emitter, MbarrierArriveOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *barrier = emitter.getScalar(op.getBarrier());
  emitter.primitives.warpBarrier();
  InlinePtx ptx(builder);
  std::string guard =
      ptx.guard(builder.CreateICmpULT(emitter.laneId(), builder.getInt32(op.getCluster() ? 2 : 1)));
  if (op.getCluster()) {
    InlinePtx map(builder);
    std::string remote = map.output(builder.getInt32Ty());
    std::string local = map.input(barrier);
    barrier = map.emit(fmt::format("mapa.shared::cluster.u32 {}, {}, {};", remote, local,
                                   map.input(builder.CreateAnd(emitter.laneId(), 1))),
                       InlinePtx::Effects::None)
                  .front();
  }
  ptx.emit(fmt::format("{}mbarrier.arrive.shared::{}.b64 _, [{}];", guard,
                       op.getCluster() ? "cluster" : "cta", ptx.input(barrier)));
}

static void lowerSignal(ThreadEmitter &emitter, MbarrierSignalOp op) {
  InlinePtx ptx(emitter.builder);
  ptx.emit(fmt::format("mbarrier.arrive.shared::{}.b64 _, [{}]{};", spaceOf(op.getBarrier()),
                       ptx.input(emitter.getScalar(op.getBarrier())),
                       op.getCount() == 1 ? "" : fmt::format(", {}", op.getCount())));
}

static void lowerComplete(ThreadEmitter &emitter, MbarrierCompleteOp op) {
  emitter.primitives.fence(tile::Scope::Block);
  InlinePtx ptx(emitter.builder);
  ptx.emit(fmt::format("mbarrier.complete_tx.relaxed.cta.shared::cta.b64 [{}], {};",
                       ptx.input(emitter.getScalar(op.getBarrier())), op.getBytes()));
}

static void lowerInvalidate(ThreadEmitter &emitter, MbarrierInvalidateOp op) {
  InlinePtx ptx(emitter.builder);
  ptx.emit(fmt::format("mbarrier.inval.shared::cta.b64 [{}];",
                       ptx.input(emitter.getScalar(op.getBarrier()))));
}

// Before Hopper, a thread cannot sleep on an mbarrier.
void emitMbarrierWait(ThreadEmitter &emitter, llvm::Value *barrier, llvm::Value *parity,
                      StringRef ordering) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::BasicBlock *again = emitter.createBlock("await");
  llvm::BasicBlock *done = emitter.createBlock("arrived");
  builder.CreateBr(again);
  builder.SetInsertPoint(again);
  InlinePtx ptx(builder);
  std::string result = ptx.output(builder.getInt1Ty());
  std::string address = ptx.input(barrier);
  llvm::Value *isComplete =
      ptx.emit(fmt::format("mbarrier.{}_wait.parity{}.shared::cta.b64 {}, [{}], {};",
                           emitter.chip.hasWarpSpecialization ? "try" : "test", ordering.str(),
                           result, address, ptx.input(parity)))
          .front();
  builder.CreateCondBr(isComplete, done, again);
  builder.SetInsertPoint(done);
}

static void lowerWait(ThreadEmitter &emitter, MbarrierWaitOp op) {
  emitMbarrierWait(emitter, emitter.getScalar(op.getBarrier()), emitter.getScalar(op.getPhase()));
}

/// In a program of several blocks, another block may start the asynchronous access.
static void lowerAsyncFence(ThreadEmitter &emitter, AsyncFenceOp op) {
  if (programBlocksOf(op) == 1)
    return emitAsyncFence(emitter.builder);
  InlinePtx(emitter.builder).emit("fence.proxy.async.shared::cluster;");
}

void addMbarrierLowerings(ThreadEmitter &emitter) {
  emitter.on<MbarrierInitOp>(lowerInit);
  emitter.on<MbarrierFenceOp>(lowerFence);
  emitter.on<MbarrierExpectOp>(lowerExpect);
  emitter.on<MbarrierArriveOp>(lowerArrive);
  emitter.on<MbarrierSignalOp>(lowerSignal);
  emitter.on<MbarrierCompleteOp>(lowerComplete);
  emitter.on<MbarrierInvalidateOp>(lowerInvalidate);
  emitter.on<MbarrierWaitOp>(lowerWait);
  emitter.on<AsyncFenceOp>(lowerAsyncFence);
}

} // namespace tritonc::nvidia
