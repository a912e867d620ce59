// An mbarrier of gfx1250 is 64 bits of LDS. The low 29 count down the arrivals that are still due,
// less one. When they pass zero, the phase above them is decremented, and they are refilled from
// the high word.

#include "AMD/Async.h"
#include "AMD/LateFunctions.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"

using namespace mlir;
using namespace llvm::Intrinsic;
using namespace tritonc::tilegpu;

namespace tritonc::amd {

static llvm::Value *parityOf(llvm::IRBuilderBase &builder, llvm::Value *state) {
  constexpr unsigned kPhaseShift = 29;
  return builder.CreateAnd(
      builder.CreateLShr(builder.CreateTrunc(state, builder.getInt32Ty()), kPhaseShift), 1);
}

static void fence(llvm::IRBuilderBase &builder, llvm::AtomicOrdering ordering) {
  builder.CreateFence(ordering, builder.getContext().getOrInsertSyncScopeID("workgroup"));
}

static void lowerInit(ThreadEmitter &emitter, MbarrierInitOp op) {
  uint64_t due = op.getCount() - 1;
  emitter.builder.CreateStore(emitter.builder.getInt64(due << 32 | due),
                              emitter.getScalar(op.getBarrier()));
}

static void lowerCountDown(ThreadEmitter &emitter, MbarrierCountDownOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  fence(builder, llvm::AtomicOrdering::Release);
  llvm::Value *before = builder.CreateIntrinsic(
      amdgcn_ds_atomic_barrier_arrive_rtn_b64,
      {emitter.getScalar(op.getBarrier()), builder.getInt64(op.getCount())});
  emitter.setScalar(op, parityOf(builder, before));
}

static void lowerWait(ThreadEmitter &emitter, MbarrierWaitOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::BasicBlock *look = emitter.createBlock("await"), *rest = emitter.createBlock("sleep");
  llvm::BasicBlock *done = emitter.createBlock("arrived");
  builder.CreateBr(look);
  builder.SetInsertPoint(look);
  llvm::Value *parity =
      parityOf(builder, readMbarrier(builder, emitter.getScalar(op.getBarrier())));
  builder.CreateCondBr(builder.CreateICmpEQ(parity, emitter.getScalar(op.getPhase())), rest, done);
  builder.SetInsertPoint(rest);
  builder.CreateIntrinsic(amdgcn_s_sleep, {builder.getInt32(1)});
  builder.CreateBr(look);
  builder.SetInsertPoint(done);
  fence(builder, llvm::AtomicOrdering::Acquire);
}

void addMbarrierLowerings(ThreadEmitter &emitter) {
  emitter.on<ElectOp>([](ThreadEmitter &self, ElectOp op) {
    self.ifThen(self.builder.CreateIsNull(self.threadId()),
                [&] { self.emitOps(op.getRegion().front()); });
  });
  emitter.on<MbarrierInitOp>(lowerInit);
  emitter.on<MbarrierCountDownOp>(lowerCountDown);
  emitter.on<MbarrierWaitOp>(lowerWait);
  // A copy that went through registers is an ordinary store, which the fence covers.
  emitter.on<AsyncArriveOp>([](ThreadEmitter &self, AsyncArriveOp op) {
    fence(self.builder, llvm::AtomicOrdering::Release);
    self.builder.CreateIntrinsic(amdgcn_ds_atomic_async_barrier_arrive_b64,
                                 {self.getScalar(op.getBarrier())});
  });
}

} // namespace tritonc::amd
