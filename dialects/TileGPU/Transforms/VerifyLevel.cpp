// What the passes may assume of a whole kernel. Passes.td lists the rules of each level.

#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {

static LogicalResult verifyLayout(Operation *op, Type type, Threads threads) {
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile)
    return success();
  if (!isa_and_nonnull<LayoutAttr>(tile.getEncoding()))
    return op->emitOpError("has a tile with no layout");
  Layout layout = layoutOf(tile);
  if (1U << layout.lanes.size() != threads.warpSize || 1U << layout.warps.size() != threads.warps ||
      !layout.isValid())
    return op->emitOpError("has a layout that does not fit its shape, or its ")
           << threads.warps << " warp(s) of " << threads.warpSize << " lanes";
  if (!layout.blocks.size())
    return success();
  if (unsigned blocks = launchOf(op).clusterBlocks; 1U << layout.blocks.size() != blocks)
    return op->emitOpError("has a layout that does not fit a cluster of ") << blocks;
  bool isPrivate = isPointwise(op) || isa<scf::SCFDialect>(op->getDialect()) ||
                   isa<tile::JoinOp, tile::SplitOp, tile::LoadOp, tile::StoreOp, tile::InlineAsmOp,
                       tile::MapOp, tile::HintOp, tile::PrintOp, tile::AssertOp, MmaWaitOp,
                       ClusterPartOp, ClusterWholeOp, ClusterLoadOp>(op);
  if (!isPrivate || (isSynchronizing(op) && !isa<tile::InlineAsmOp>(op)))
    return op->emitOpError("cannot take a tile that the blocks of a cluster share");
  return success();
}

/// Products retire in the order of their starts.
static LogicalResult verifyRetires(MmaWaitOp wait) {
  unsigned later = 0;
  for (Operation *op = wait->getPrevNode(); op && later < wait.getPending();
       op = op->getPrevNode()) {
    if (auto product = dyn_cast<WarpGroupMmaOp>(op);
        product && llvm::is_contained(wait.getInputs(), product.getResult()))
      return wait.emitOpError("passes on a product that is among its last ") << wait.getPending();
    if (isa<MmaWaitOp>(op))
      break;
    later += collect<WarpGroupMmaOp>(op).size();
  }
  return success();
}

template <typename Op>
static LogicalResult verifyFragments(Op product, const Chip &chip) {
  if (!holdsFragments(product, chip))
    return product.emitOpError("has a layout that is not its instruction's");
  return success();
}

static LogicalResult verifyRing(RingOp ring) {
  auto stepsOf = [&](auto isStep) { return llvm::filter_to_vector(ring->getUsers(), isStep); };
  auto acquires = stepsOf(llvm::IsaPred<AcquireOp>), gets = stepsOf(llvm::IsaPred<GetOp>);
  if (acquires.size() != stepsOf(llvm::IsaPred<PublishOp>).size() ||
      acquires.empty() != gets.empty())
    return ring.emitOpError("needs a publish for each acquire, and a get if it has any");
  if (stepsOf(llvm::IsaPred<ReleaseOp>).empty() == (ring.getAcrossPartitions() && !gets.empty()))
    return ring.emitOpError("must be released if, and only if, it is across partitions");
  return success();
}

static bool isReset(Operation *op) {
  return isa<arith::SelectOp>(op) && llvm::all_of(op->getUsers(), [&](Operation *user) {
           auto product = dyn_cast<WarpGroupMmaOp>(user);
           return product && resetOf(product) == op;
         });
}

static LogicalResult verifyAwaited(WarpGroupMmaOp product) {
  llvm::SetVector<Value> names;
  names.insert(product);
  for (unsigned number = 0; number < names.size(); ++number)
    for (OpOperand &use : names[number].getUses()) {
      auto next = dyn_cast<WarpGroupMmaOp>(use.getOwner());
      if (Value merge = mergeFedBy(use))
        names.insert_range(namesOf(merge));
      else if (isReset(use.getOwner()) || isa<ClusterPartOp, ClusterWholeOp>(use.getOwner()))
        names.insert(use.getOwner()->getResult(0));
      else if (next ? next.getAccumulator() != use.get() : !isa<MmaWaitOp>(use.getOwner()))
        return isExplicit(product)
                   ? emitError(use.getOwner()->getLoc(),
                               "this uses a `warpgroup_mma` that may still be running; first pass "
                               "it through a `warpgroup_mma_wait` that retires it")
                   : use.getOwner()->emitOpError("uses a product that may still be running");
    }
  return success();
}

static bool hidesStorage(Operation *op) {
  if (!isControlFlow(op) && !isa<TileGPUDialect>(op->getDialect()) &&
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<MemDescType>))
    return true;
  return llvm::any_of(op->getOpOperands(), [](OpOperand &input) {
    Value merge = isa<MemDescType>(input.get().getType()) ? mergeFedBy(input) : Value();
    return merge && storageOf(merge) != storageOf(input.get());
  });
}

static LogicalResult verifyScheduled(Operation *op, const Kernel &kernel) {
  for (TypeRange types : {TypeRange(op->getResultTypes()), TypeRange(op->getOperandTypes())})
    for (Type type : types)
      if (failed(verifyLayout(op, type, kernel.threadsOf(op))))
        return failure();
  if (hidesStorage(op))
    return op->emitOpError("hides which shared memory its result is");
  if (auto store = dyn_cast<TmaStoreOp>(op); store && !store.getPiece())
    return op->emitOpError("is not cut into pieces");
  if (isa<FetchOp, FetchTmaOp>(op))
    return op->emitOpError("is in no ring");
  if (auto ring = dyn_cast<RingOp>(op))
    return verifyRing(ring);
  if (auto product = dyn_cast<MmaOp>(op))
    return verifyFragments(product, kernel.chip);
  if (auto product = dyn_cast<WarpGroupMmaOp>(op); product && kernel.chip.hasWgmma())
    return success(succeeded(verifyAwaited(product)) &&
                   succeeded(verifyFragments(product, kernel.chip)));
  if (auto wait = dyn_cast<MmaWaitOp>(op))
    return verifyRetires(wait);
  return success();
}

static bool isOnChip(Operation *op, const Chip &chip) {
  if (isa<WarpGroupMmaOp, MmaWaitOp, PingPongWaitOp, PingPongPassOp>(op))
    return chip.hasWgmma();
  if (isa<TmemAllocOp, TmemCommitOp>(op))
    return chip.tensorMemoryColumns;
  if (isa<TdmLoadOp, TdmStoreOp, TdmWaitOp, MbarrierCountDownOp>(op))
    return chip.hasTdm;
  if ((chip.hasDirectLoads && isa<AsyncCopyOp, AsyncCommitOp, AsyncWaitOp>(op)) ||
      (chip.hasTdm && isa<AsyncArriveOp, ElectOp, MbarrierInitOp, MbarrierWaitOp>(op)))
    return true;
  if (isa<AsyncCopyOp, AsyncCommitOp, AsyncWaitOp, AsyncArriveOp, ElectOp, MbarrierInitOp,
          MbarrierSignalOp, MbarrierWaitOp, MbarrierInvalidateOp>(op))
    return chip.hasAsyncCopy;
  if (isa<TmaLoadOp, TmaStoreOp, TmaStoreWaitOp, TmaWriteOp, TmaWriteWaitOp, TmaPrefetchOp,
          MbarrierExpectOp>(op))
    return chip.hasTma;
  if (isa<TmaReadOp, TmaScatterOp, MbarrierCompleteOp, ClusterLoadOp, ClusterBarrierOp, PeerViewOp,
          CancelProgramOp, CanceledProgramOp>(op))
    return chip.hasTma;
  if (auto split = dyn_cast<WarpSpecializeOp>(op))
    return chip.hasWarpSpecialization && (chip.tradesRegisters || split.getRegisters().empty());
  if (isa<MbarrierFenceOp, MbarrierArriveOp, BlockBarrierOp>(op))
    return chip.hasWarpSpecialization;
  return !isa<PrefetchOp>(op) || chip.prefetchBytes;
}

static LogicalResult verifyExplicit(Operation *op, const Chip &chip) {
  if (isa<RingOp, DescribeOp, StartWorkersOp, AwaitWorkersOp>(op))
    return op->emitOpError("should have been lowered");
  if (isa<ClusterBarrierOp>(op) && !op->getNumOperands() && op->getParentOfType<WarpSpecializeOp>())
    return op->emitOpError("needs an mbarrier within a partition");
  if (!isOnChip(op, chip))
    return op->emitOpError("is not available on ") << chip.name;
  return success();
}

static LogicalResult verifyPlaced(func::FuncOp kernel) {
  for (TmemAllocOp alloc : collect<TmemAllocOp>(kernel)) {
    auto reserve = alloc.getBase() ? alloc.getBase().getDefiningOp<TmemReserveOp>() : nullptr;
    if (!reserve || !alloc.getOffset() ||
        *alloc.getOffset() + alloc.getWidth() > reserve.getColumns())
      return alloc.emitOpError("needs an offset within the columns that are reserved");
  }
  SmallVector<Allocation> allocations = collectAllocations(kernel);
  for (Allocation &allocation : allocations) {
    std::optional<unsigned> offset = offsetOf(allocation.owner);
    if (!offset || *offset % allocation.alignment ||
        *offset + allocation.bytes > launchOf(kernel).sharedBytes)
      return allocation.owner->emitOpError("needs an aligned offset within the shared memory");
    allocation.offset = *offset;
  }
  llvm::sort(allocations, [](auto &a, auto &b) { return a.offset < b.offset; });
  for (auto [number, low] : llvm::enumerate(allocations))
    for (const Allocation &high : llvm::drop_begin(allocations, number + 1)) {
      if (high.offset >= low.offset + low.bytes)
        break;
      if (high.lifetime.overlaps(low.lifetime))
        return high.owner->emitOpError("overlaps shared memory that is in use");
    }
  return success();
}

#define GEN_PASS_DEF_VERIFYLEVEL
#include "TileGPU/Transforms/Passes.h.inc"

namespace {

struct VerifyLevel : impl::VerifyLevelBase<VerifyLevel> {
  using Base::Base;

  LogicalResult verify(func::FuncOp function) {
    if (!chipOf(function))
      return function.emitOpError("names no chip; run tilegpu-configure first");
    Kernel kernel(function);
    WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
      return success(succeeded(verifyScheduled(op, kernel)) &&
                     (level == Level::Scheduled || succeeded(verifyExplicit(op, kernel.chip))));
    });
    if (walk.wasInterrupted())
      return failure();
    return level == Level::Placed ? verifyPlaced(function) : success();
  }

  void runOnOperation() override {
    if (failed(verify(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace tritonc::tilegpu
