// Partitions take a block's warps in order. They part at a barrier, before which the mbarriers are
// set up, and `setmaxnreg` then moves registers from some to the others.

#include "NVIDIA/Async/Async.h"
#include "NVIDIA/Async/Lowerings.h"
#include "NVIDIA/Ptx/InlinePtx.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"

#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>

#include <numeric>

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::nvidia {

namespace {

/// What the lowerings of one kernel share.
struct SharedState {
  std::function<void()> afterSetUp;
  /// In a partition: whether this is the thread that runs its `elect` ops.
  llvm::Value *isElected = nullptr;
};

} // namespace

llvm::Value *electLane(llvm::IRBuilderBase &builder) {
  InlinePtx ptx(builder);
  return ptx
      .emit(fmt::format("elect.sync _|{}, 0xffffffff;", ptx.output(builder.getInt1Ty())),
            InlinePtx::Effects::Ordered)
      .front();
}

template <typename Op>
static bool hasOp(Region &region) {
  return region.walk([](Op) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// Each of the two groups waits on a barrier of its own, at which the other only arrives. Hardware
/// barrier 0 is the block's, and each partition has one of the next.
static void meetForTurn(ThreadEmitter &emitter, Operation *op, bool passes) {
  llvm::IRBuilder<> &builder = emitter.builder;
  auto split = isa<WarpSpecializeOp>(op) ? op : op->getParentOfType<WarpSpecializeOp>();
  llvm::Value *group =
      builder.CreateUDiv(emitter.uniformWarpId(), builder.getInt32(emitter.chip.mmaGroupWarps()));
  InlinePtx ptx(builder);
  std::string id = ptx.input(builder.CreateAdd(builder.CreateXor(group, passes ? 1 : 0),
                                               builder.getInt32(1 + split->getNumRegions())));
  ptx.emit(fmt::format("bar.{} {}, {};", passes ? "arrive" : "sync", id,
                       emitter.partition().warps * emitter.chip.warpSize));
}

/// ptxas moves arithmetic across a barrier, but not across a profiler event, which is otherwise
/// idle.
static void endSchedulingRegion(llvm::IRBuilderBase &builder) {
  InlinePtx(builder).emit("pmevent 0;");
}

static void lowerPingPongWait(ThreadEmitter &emitter, PingPongWaitOp op) {
  meetForTurn(emitter, op, /*passes=*/false);
  if (op.getPinsArithmetic())
    endSchedulingRegion(emitter.builder);
}

/// After a tile of special functions the turn is passed a little early. The last of them then run
/// among the arithmetic that follows, and while the other group wakes up.
static void lowerPingPongPass(ThreadEmitter &emitter, PingPongPassOp op) {
  if (!op.getDuring())
    return meetForTurn(emitter, op, /*passes=*/true);
  llvm::IRBuilderBase::InsertPointGuard guard(emitter.builder);
  Registers results = emitter.get(op.getDuring());
  auto *most = dyn_cast<llvm::Instruction>(results[results.size() * 3 / 4]);
  if (most && most->getParent() == emitter.builder.GetInsertBlock())
    emitter.builder.SetInsertPoint(most);
  endSchedulingRegion(emitter.builder);
  meetForTurn(emitter, op, /*passes=*/true);
  endSchedulingRegion(emitter.builder);
}

static void tradeRegisters(ThreadEmitter &emitter, WarpSpecializeOp op, unsigned number) {
  unsigned registers = op.getRegisters()[number];
  InlinePtx(emitter.builder)
      .emit(fmt::format("setmaxnreg.{}.sync.aligned.u32 {};",
                        registers < launchOf(op).registers ? "dec" : "inc", registers));
}

static void emitPartition(ThreadEmitter &emitter, WarpSpecializeOp op, unsigned number,
                          SharedState &state) {
  llvm::IRBuilder<> &builder = emitter.builder;
  Region &region = op.getPartitions()[number];
  llvm::SaveAndRestore<llvm::Value *> elected(state.isElected, builder.getTrue());
  auto isFirstWarp = [&] { return builder.CreateIsNull(emitter.uniformWarpId()); };
  if (runsOnOneThread(region))
    return emitter.ifThen(isFirstWarp(), [&] {
      emitter.onOneLane(electLane(builder), [&] { emitter.emitOps(region.front()); });
    });
  if (hasOp<ElectOp>(region)) {
    llvm::Value *isFirst = isFirstWarp();
    state.isElected = builder.CreateAnd(isFirst, electLane(builder));
  }
  if (!hasOp<PingPongWaitOp>(region))
    return emitter.emitOps(region.front());
  // The first group gets the first turn, and takes the one that is left over at the end.
  llvm::Value *isSecond = builder.CreateICmpUGE(emitter.uniformWarpId(),
                                                builder.getInt32(emitter.chip.mmaGroupWarps()));
  emitter.ifThen(isSecond, [&] { meetForTurn(emitter, op, /*passes=*/true); });
  emitter.emitOps(region.front());
  emitter.ifThen(builder.CreateNot(isSecond), [&] { meetForTurn(emitter, op, /*passes=*/false); });
}

/// Branches to the partitions from `begin` up to `end`. If they trade registers, the warps of a
/// group must do so at one instruction, and so part only after it.
static void emitPartitions(ThreadEmitter &emitter, WarpSpecializeOp op, unsigned begin,
                           unsigned end, bool trades, SharedState &state) {
  auto firstWarpOf = [&](unsigned number) -> unsigned {
    return std::reduce(op.getWarps().begin(), op.getWarps().begin() + number);
  };
  unsigned last = end - 1;
  while (trades && firstWarpOf(last) % emitter.chip.warpGroupSize)
    --last;
  auto emitLast = [&] {
    if (last + 1 < end) {
      tradeRegisters(emitter, op, last);
      emitPartitions(emitter, op, last, end, /*trades=*/false, state);
      return Registers();
    }
    unsigned warps = op.getWarps()[last];
    emitter.inPartition({firstWarpOf(last), warps, /*barrierId=*/end}, [&] {
      if (trades)
        tradeRegisters(emitter, op, last);
      emitPartition(emitter, op, last, state);
    });
    return Registers();
  };
  if (last == begin) {
    emitLast();
    return;
  }
  llvm::Value *isInLast = emitter.builder.CreateICmpUGE(
      emitter.uniformWarpId(), emitter.builder.getInt32(firstWarpOf(last)));
  emitter.ifThenElse(isInLast, emitLast, [&] {
    emitPartitions(emitter, op, begin, last, trades, state);
    return Registers();
  });
}

static void lowerWarpSpecialize(ThreadEmitter &emitter, WarpSpecializeOp op, SharedState &state) {
  LaunchShape launch = launchOf(op);
  auto meet = [&] {
    if (launch.clusterBlocks == 1)
      return emitter.barrier();
    emitClusterBarrier(emitter.builder);
  };
  meet();
  bool followsAccess = llvm::any_of(
      llvm::make_range(op->getBlock()->begin(), op->getIterator()), [](Operation &earlier) {
        // The previous kernel may yet need the tensor memory that this one would wait with.
        return isa<TmemReserveOp>(earlier) ||
               (!isa<TileGPUDialect>(earlier.getDialect()) && !isMemoryEffectFree(&earlier));
      });
  if (!followsAccess)
    state.afterSetUp();
  emitPartitions(emitter, op, 0, op.getPartitions().size(), !op.getRegisters().empty(), state);
  // Neither block of a cluster may end while the other can still arrive at its mbarriers.
  if (launch.clusterBlocks > 1 || !isa<func::ReturnOp>(op->getNextNode()))
    meet();
}

/// After an `elect.sync`, ptxas knows that one lane runs, and keeps the operands of a TMA copy in
/// uniform registers. Without tensor memory, the automatic path only sets up mbarriers outside its
/// partitions.
static llvm::Value *electInBlock(ThreadEmitter &emitter, ElectOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  if (!emitter.chip.hasTma || !(isExplicit(op) || emitter.chip.tensorMemoryColumns))
    return builder.CreateIsNull(emitter.threadId());
  llvm::Value *isFirst = builder.CreateIsNull(emitter.uniformWarpId());
  return builder.CreateAnd(isFirst, electLane(builder));
}

void addAsyncLowerings(ThreadEmitter &emitter, std::function<void()> afterSetUp) {
  addAsyncCopyLowerings(emitter);
  addClusterLowerings(emitter);
  addMbarrierLowerings(emitter);
  addTmaLowerings(emitter);
  auto state = std::make_shared<SharedState>(SharedState{std::move(afterSetUp)});
  emitter.on<WarpSpecializeOp>(
      [state](ThreadEmitter &self, WarpSpecializeOp op) { lowerWarpSpecialize(self, op, *state); });
  emitter.on<ElectOp>([state](ThreadEmitter &self, ElectOp op) {
    self.ifThen(state->isElected ? state->isElected : electInBlock(self, op),
                [&] { self.emitOps(op.getRegion().front()); });
  });
  emitter.on<BlockBarrierOp>([](ThreadEmitter &self, BlockBarrierOp op) {
    self.primitives.barrier({.warps = launchOf(op).warps});
  });
  emitter.on<PingPongWaitOp>(lowerPingPongWait);
  emitter.on<PingPongPassOp>(lowerPingPongPass);
}

} // namespace tritonc::nvidia
