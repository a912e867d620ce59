// The consumer has a block's first warps, and the producer one group of warps after them. They part
// once the rings' barriers are set up, and `setmaxnreg` moves registers from one to the other.

#include "NVIDIA/Async/Async.h"
#include "NVIDIA/Async/AsyncState.h"
#include "NVIDIA/Ptx/InlinePtx.h"

#include <fmt/format.h>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

/// The hardware barriers, after the whole block's.
enum BarrierId : uint8_t { ConsumerBarrier = 1, ProducerBarrier, FirstTurnBarrier };

llvm::Value *electLane(llvm::IRBuilderBase &builder) {
  InlinePtx ptx(builder);
  return ptx
      .emit(fmt::format("elect.sync _|{}, 0xffffffff;", ptx.output(builder.getInt1Ty())),
            InlinePtx::Effects::Ordered)
      .front();
}

void emitAsyncFence(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("fence.proxy.async.shared::cta;");
}

static bool hasOp(Region &region, function_ref<bool(Operation *)> matches) {
  return region
      .walk([&](Operation *op) {
        return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Each of the two groups waits on a barrier of its own, at which the other only arrives.
static void meetForTurn(ThreadEmitter &emitter, bool passes) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *group =
      builder.CreateUDiv(emitter.uniformWarpId(), builder.getInt32(emitter.chip.matrixGroupWarps));
  InlinePtx ptx(builder);
  std::string id = ptx.input(builder.CreateAdd(builder.CreateXor(group, passes ? 1 : 0),
                                               builder.getInt32(FirstTurnBarrier)));
  ptx.emit(fmt::format("bar.{} {}, {};", passes ? "arrive" : "sync", id,
                       emitter.role().warps * emitter.chip.warpSize));
}

/// ptxas moves arithmetic across a barrier, but not across a profiler event, which is otherwise
/// idle.
static void endSchedulingRegion(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("pmevent 0;");
}

static void lowerTakeTurn(ThreadEmitter &emitter, TakeTurnOp op) {
  meetForTurn(emitter, /*passes=*/false);
  if (!isa<GroupDotOp>(op->getNextNode()))
    endSchedulingRegion(emitter.builder);
}

/// After a tile of special functions the turn is passed a little early. The last of them then run
/// among the arithmetic that follows, and while the other group wakes up.
static void lowerPassTurn(ThreadEmitter &emitter, PassTurnOp op) {
  Operation *last = op->getPrevNode();
  if (isa<GroupDotOp>(last) || isa<scf::YieldOp>(op->getNextNode()))
    return meetForTurn(emitter, /*passes=*/true);
  llvm::IRBuilderBase::InsertPointGuard guard(emitter.builder);
  Registers results = emitter.get(last->getResult(0));
  auto *most = dyn_cast<llvm::Instruction>(results[results.size() * 3 / 4]);
  if (most && most->getParent() == emitter.builder.GetInsertBlock())
    emitter.builder.SetInsertPoint(most);
  endSchedulingRegion(emitter.builder);
  meetForTurn(emitter, /*passes=*/true);
  endSchedulingRegion(emitter.builder);
}

static void emitProducer(ThreadEmitter &emitter, RolesOp op, AsyncState &state) {
  llvm::IRBuilder<> &builder = emitter.builder;
  if (op.getProducerRegisters())
    InlinePtx(builder).emit(
        fmt::format("setmaxnreg.dec.sync.aligned.u32 {};", op.getProducerRegisters()));
  bool needsAllThreads = hasOp(op.getProducer(), [](Operation *inner) {
    return isa<BarrierOp>(inner) ||
           llvm::any_of(inner->getResultTypes(), llvm::IsaPred<RankedTensorType>);
  });
  llvm::Value *isFirstWarp = builder.CreateIsNull(emitter.uniformWarpId());
  if (needsAllThreads) {
    state.isLeader = builder.CreateAnd(isFirstWarp, electLane(builder));
    emitter.emitOps(op.getProducer().front());
    InlinePtx(builder).emit("cp.async.wait_all;");
    return;
  }
  state.isLeader = builder.getTrue();
  emitter.ifThen(isFirstWarp, [&] {
    emitter.ifThen(electLane(builder), [&] { emitter.emitOps(op.getProducer().front()); });
  });
}

static void emitConsumer(ThreadEmitter &emitter, RolesOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  if (op.getConsumerRegisters())
    InlinePtx(builder).emit(
        fmt::format("setmaxnreg.inc.sync.aligned.u32 {};", op.getConsumerRegisters()));
  bool takesTurns = hasOp(op.getConsumer(), llvm::IsaPred<TakeTurnOp>);
  llvm::Value *isSecond = builder.CreateICmpUGE(emitter.uniformWarpId(),
                                                builder.getInt32(emitter.chip.matrixGroupWarps));
  if (takesTurns)
    emitter.ifThen(isSecond, [&] { meetForTurn(emitter, /*passes=*/true); });
  emitter.emitOps(op.getConsumer().front());
  if (takesTurns)
    emitter.ifThen(builder.CreateNot(isSecond), [&] { meetForTurn(emitter, /*passes=*/false); });
  // The block's shared memory must outlive the engine's reads.
  if (hasOp(op.getConsumer(), llvm::IsaPred<StoreBoxOp>))
    awaitBoxStores(emitter, 0);
}

static void prepareRings(ThreadEmitter &emitter, RolesOp op, AsyncState &state, bool hasCluster) {
  auto kernel = op->getParentOfType<func::FuncOp>();
  for (Value parameter : kernel.getArguments())
    if (isa<TensorMapType>(parameter.getType())) {
      InlinePtx ptx(emitter.builder);
      ptx.emit(fmt::format("prefetch.tensormap [{}];", ptx.input(emitter.getScalar(parameter))));
    }
  for (RingOp ring : kernel.getOps<RingOp>())
    initializeBarriers(emitter, state.ringOf(ring), op);
  if (hasCluster)
    InlinePtx(emitter.builder).emit("fence.mbarrier_init.release.cluster;");
  emitAsyncFence(emitter.builder);
}

static void meetCluster(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("barrier.cluster.arrive;");
  InlinePtx(builder).emit("barrier.cluster.wait;");
}

static void lowerRoles(ThreadEmitter &emitter, RolesOp op, AsyncState &state) {
  llvm::IRBuilder<> &builder = emitter.builder;
  unsigned warps = numberOn(op->getParentOp(), kWarpsAttr);
  bool hasCluster = op->getParentOp()->hasAttr(kClusterAttr);
  llvm::Value *warp = emitter.uniformWarpId();
  emitter.ifThen(builder.CreateIsNull(emitter.threadId()),
                 [&] { prepareRings(emitter, op, state, hasCluster); });
  if (hasCluster) {
    // The grid has one axis, so a block's rank is the low bit of its number.
    state.clusterRank = builder.CreateAnd(emitter.primitives.blockId(0), 1);
    meetCluster(builder);
  } else {
    emitter.primitives.barrier({0, warps + op.getProducerWarps(), 0});
  }
  state.afterSetUp();
  emitter.ifThenElse(
      builder.CreateICmpUGE(warp, builder.getInt32(warps)),
      [&] {
        emitter.inRole({warps, op.getProducerWarps(), ProducerBarrier},
                       [&] { emitProducer(emitter, op, state); });
        return Registers();
      },
      [&] {
        emitter.inRole({0, warps, ConsumerBarrier}, [&] { emitConsumer(emitter, op); });
        return Registers();
      });
  // Neither block may end while the other can still arrive at its barriers.
  if (hasCluster)
    meetCluster(builder);
}

void addAsyncLowerings(ThreadEmitter &emitter, std::function<void()> afterSetUp) {
  auto state = std::make_shared<AsyncState>();
  state->afterSetUp = std::move(afterSetUp);
  addRingLowerings(emitter, state);
  emitter.on<RolesOp>([state](ThreadEmitter &self, RolesOp op) { lowerRoles(self, op, *state); });
  emitter.on<StoreBoxOp>(lowerStoreBox);
  emitter.on<AsyncFenceOp>([](ThreadEmitter &self, AsyncFenceOp) { emitAsyncFence(self.builder); });
  emitter.on<TakeTurnOp>(lowerTakeTurn);
  emitter.on<PassTurnOp>(lowerPassTurn);
}

} // namespace tritonc::nvidia
