// The blocks of a cluster reach into each other's shared memory, and each goes at its own pace. An
// author orders what they do with the data. That the memory is there is left to the compiler: an
// mbarrier is set up in all blocks before any uses it, what others can reach is never reused, and
// no block ends before the rest.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Transforms/Explicit/RequiredPass.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// An exchange between two barriers, which allocates with a source, keeps its own memory.
static bool isReachedByOthers(AllocOp alloc) {
  return !alloc.getSource() && llvm::any_of(usersThroughViews(alloc), [](Operation *user) {
    return !isa<SubviewOp, KeepAliveOp, LocalLoadOp, LocalStoreOp, LocalScatterOp, TmaLoadOp,
                TmaWriteOp, TmaScatterOp, WarpGroupMmaOp>(user);
  });
}

static void publishMbarriers(OpBuilder builder, Location location) {
  auto elect = ElectOp::create(builder, location);
  ClusterBarrierOp::create(builder, location, Value());
  builder.createBlock(&elect.getRegion());
  MbarrierFenceOp::create(builder, location);
}

/// Whether `op` could depend on an mbarrier of another block, or let workers do so. Authors
/// also count on that barrier to order their stores before a pair's first product.
static bool mayUseMbarriers(Operation *op) {
  WalkResult walk = op->walk([](Operation *inner) {
    bool uses =
        isa<BlockBarrierOp, ClusterBarrierOp, TmemMmaOp, TmemScaledMmaOp, TmemCopyOp>(inner) ||
        (!isa<MbarrierInitOp, SubviewOp>(inner) &&
         llvm::is_contained(inner->getOperandTypes(),
                            MemDescType::getPlain(inner->getContext(), 64, 1, 0)));
    return uses ? WalkResult::interrupt() : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

/// One barrier serves a run of `init`s. That keeps it out of the branches that only some blocks
/// take.
static void publishInits(Block &block) {
  Operation *init = nullptr;
  for (Operation &op : block) {
    if (!mayUseMbarriers(&op) && !op.hasTrait<OpTrait::IsTerminator>()) {
      init = contains<MbarrierInitOp>(&op) ? &op : init;
      continue;
    }
    if (init)
      publishMbarriers(OpBuilder(&op), std::exchange(init, nullptr)->getLoc());
    for (Region &region : op.getRegions())
      if (!region.empty() && !isa<ElectOp>(op))
        publishInits(region.front());
  }
  if (init)
    publishMbarriers(OpBuilder::atBlockEnd(&block), init->getLoc());
}

static void giveMbarriersToPartitions(WarpSpecializeOp split) {
  for (Region &partition : split.getPartitions()) {
    Value mbarrier;
    partition.walk([&](ClusterBarrierOp barrier) {
      if (!mbarrier) {
        OpBuilder builder(split);
        mbarrier = AllocOp::create(builder, split.getLoc(),
                                   MemDescType::getPlain(split.getContext(), 64, 1, 0),
                                   /*synchronized=*/true, /*alignment=*/8);
        builder.createBlock(&ElectOp::create(builder, split.getLoc()).getRegion());
        MbarrierInitOp::create(builder, split.getLoc(), mbarrier, programBlocksOf(split));
        MbarrierFenceOp::create(builder, split.getLoc());
      }
      barrier.getBarrierMutable().assign(mbarrier);
    });
  }
}

/// One block's product writes the other's tensor memory, so both take and free it together.
static LogicalResult formPairs(Kernel &kernel) {
  std::optional<bool> isPaired;
  WalkResult walk = kernel.function.walk([&](Operation *op) -> WalkResult {
    if (!isa<TmemMmaOp, TmemScaledMmaOp>(op))
      return success();
    bool own = op->hasAttr("paired");
    if (std::exchange(isPaired, own).value_or(own) == own)
      return success();
    return emitError(op->getLoc(), "either all products of a kernel have `two_ctas`, or none");
  });
  if (walk.wasInterrupted() || !isPaired.value_or(false))
    return failure(walk.wasInterrupted());
  kernel.function->setAttr(kPairsAttr, UnitAttr::get(kernel.function.getContext()));
  Block &body = kernel.function.front();
  WarpSpecializeOp split = kernel.warpSpecialization();
  OpBuilder builder =
      split ? OpBuilder::atBlockEnd(&split.getConsumer().front()) : OpBuilder(body.getTerminator());
  // Without partitions, the kernel ends with a barrier anyway.
  if (split)
    ClusterBarrierOp::create(builder, split.getLoc(), Value());
  for (TmemAllocOp alloc : collect<TmemAllocOp>(kernel.function)) {
    alloc->moveBefore(&body, body.begin());
    KeepAliveOp::create(builder, alloc.getLoc(), alloc);
  }
  return success();
}

/// If blocks share factors along rows and along columns, one in the row can end the next step
/// before one in the column ends this, and its commit would count for the wrong phase. Under Triton
/// such loops work, because the barrier after the `init`s lands in their first block.
static void keepBlocksInStep(func::FuncOp function) {
  llvm::SetVector<Operation *> loops;
  function.walk([&](TmemCommitOp commit) {
    ArrayRef<int32_t> peers = commit.getPeers();
    bool hasTwoAxes = llvm::any_of(peers, [&](int32_t one) {
      return llvm::any_of(peers, [&](int32_t other) { return (one & ~other) && (other & ~one); });
    });
    if (hasTwoAxes && loopAround(commit))
      loops.insert(loopAround(commit));
  });
  for (Operation *loop : loops) {
    auto builder = OpBuilder::atBlockBegin(&loop->getRegions().back().front());
    ClusterBarrierOp::create(builder, loop->getLoc(), Value());
  }
}

static LogicalResult orderCluster(Kernel &kernel) {
  if (programBlocksOf(kernel.function) == 1)
    return success();
  if (failed(formPairs(kernel)))
    return failure();
  Block &body = kernel.function.front();
  publishInits(body);
  SmallVector<AllocOp> reached =
      llvm::filter_to_vector(collect<AllocOp>(kernel.function), isReachedByOthers);
  for (AllocOp alloc : llvm::reverse(reached))
    alloc->moveBefore(&body, body.begin());
  // The cluster meets before and after its partitions, and what lies outside them is never reused.
  if (WarpSpecializeOp split = kernel.warpSpecialization())
    return giveMbarriersToPartitions(split), success();
  keepBlocksInStep(kernel.function);
  OpBuilder builder(body.getTerminator());
  if (!reached.empty())
    ClusterBarrierOp::create(builder, kernel.function.getLoc(), Value());
  for (AllocOp alloc : reached)
    KeepAliveOp::create(builder, alloc.getLoc(), alloc);
  return success();
}

#define GEN_PASS_DEF_ORDERCLUSTER
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct OrderCluster : RequiredPass<impl::OrderClusterBase<OrderCluster>, orderCluster> {};
} // namespace

} // namespace tritonc::tilegpu
