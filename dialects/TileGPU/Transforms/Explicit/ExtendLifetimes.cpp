// The allocator reuses memory after its last use, but an asynchronous access goes on until a wait.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Whether `access` has surely ended after `op`, if at least `commits` groups of copies have been
/// closed between them.
static bool awaits(Operation *op, Operation *access, unsigned commits = 0) {
  if (auto elect = dyn_cast<ElectOp>(op))
    return llvm::any_of(elect.getRegion().getOps(),
                        [&](Operation &inner) { return awaits(&inner, access); });
  if (isa<scf::IfOp>(op))
    return llvm::all_of(op->getRegions(), [&](Region &side) {
      return llvm::any_of(side.getOps(),
                          [&](Operation &inner) { return awaits(&inner, access, commits); });
    });
  if (auto wait = dyn_cast<MmaWaitOp>(op))
    return isa<WarpGroupMmaOp>(access) && wait.getPending() == 0;
  if (auto wait = dyn_cast<AsyncWaitOp>(op))
    return isa<AsyncCopyOp>(access) && wait.getPending() < std::max(commits, 1U);
  if (auto wait = dyn_cast<TdmWaitOp>(op))
    return isa<TdmLoadOp, TdmStoreOp>(access) && wait.getPending() == 0;
  auto wait = dyn_cast<TmaWriteWaitOp>(op);
  return wait && isa<TmaWriteOp, TmaScatterOp>(access) && wait.getPending() == 0;
}

/// The first wait on every path from `access`. Without one, a copy into memory is taken to end
/// before its last reader, and a copy out of it with its partition.
static Operation *endOf(Operation *access) {
  unsigned commits = 0;
  for (Operation *from = access;; from = from->getParentOp()) {
    for (Operation *op = from->getNextNode(); op; op = op->getNextNode()) {
      commits += isa<AsyncCommitOp>(op) ? 1 : 0;
      if (awaits(op, access, commits))
        return op;
    }
    if (isa<func::FuncOp, WarpSpecializeOp>(from->getParentOp()))
      return isa<TmaWriteOp, TmaScatterOp, TdmStoreOp>(access) ? &from->getBlock()->back()
                                                               : nullptr;
  }
}

/// The ops of one kind that may run after `access` on its own warps, in the order of the text.
template <typename Op>
static SmallVector<Op> listLater(Operation *access) {
  Region *partition = access->getParentRegion();
  while (!isa<func::FuncOp, WarpSpecializeOp>(partition->getParentOp()))
    partition = partition->getParentRegion();
  SmallVector<Op> later;
  partition->walk([&](Op op) {
    if (mayPrecede(access, op, partition->getParentOp()))
      later.push_back(op);
  });
  return later;
}

/// The mbarriers at which the end of `access` may show.
static SmallVector<Value> signalsOf(Operation *access) {
  auto barriersOf = [](auto ops) {
    return llvm::map_to_vector(ops, [](auto op) -> Value { return op.getBarrier(); });
  };
  return TypeSwitch<Operation *, SmallVector<Value>>(access)
      .Case<TmaLoadOp, TmaReadOp, TdmLoadOp>([](auto load) {
        return SmallVector<Value>(load.getBarrier() ? 1 : 0, load.getBarrier());
      })
      .Case<TmemMmaOp, TmemScaledMmaOp, TmemCopyOp>(
          [&](Operation *) { return barriersOf(listLater<TmemCommitOp>(access)); })
      .Case([&](AsyncCopyOp) { return barriersOf(listLater<AsyncArriveOp>(access)); })
      .Default({});
}

/// The wait at an mbarrier that ends `access`: the next one for its first signal if that always
/// follows, and else the last one that may be for any.
static Operation *mbarrierEndOf(Operation *access) {
  SmallVector<Value> signals = signalsOf(access);
  Operation *last = nullptr, *from = access;
  while (isa<ElectOp>(from->getParentOp()))
    from = from->getParentOp();
  for (MbarrierWaitOp wait : listLater<MbarrierWaitOp>(access)) {
    if (llvm::all_equal(signals) && llvm::is_contained(signals, wait.getBarrier()) &&
        wait->getBlock() == from->getBlock() && from->isBeforeInBlock(wait))
      return wait;
    if (llvm::is_contained(llvm::map_range(signals, storageOf), storageOf(wait.getBarrier())))
      last = wait;
  }
  // Out of what the access is not in. A wait that stands before it is for its loop's next
  // iteration.
  auto follows = [&](Operation *op) {
    Operation *beside = op->getBlock()->findAncestorOpInBlock(*access);
    return beside && !op->isBeforeInBlock(beside);
  };
  while (last && !follows(last))
    last = last->getParentOp();
  return last;
}

/// A block's memory goes to another when it ends, and published kernels leave out their last wait.
static void awaitLastWrites(func::FuncOp function) {
  for (Operation *write : collect<Operation *>(function)) {
    Operation *end = isa<TmaWriteOp, TmaScatterOp>(write) ? endOf(write) : nullptr;
    if (!end || awaits(end, write))
      continue;
    ImplicitLocOpBuilder builder(write->getLoc(), end);
    if (!end->hasTrait<OpTrait::IsTerminator>())
      builder.setInsertionPointAfter(end);
    builder.createBlock(&ElectOp::create(builder).getRegion());
    TmaWriteWaitOp::create(builder, /*pending=*/0, /*landed=*/false);
  }
}

/// Where a worker hands back to the kernel's own warps, or else where those end.
static OpBuilder::InsertPoint endOfWork(Operation *op) {
  auto split = op->getParentOfType<WarpSpecializeOp>();
  if (!split) {
    Block &body = op->getParentOfType<func::FuncOp>().front();
    return {&body, body.getTerminator()->getIterator()};
  }
  Region &own = split.getPartitions().front();
  for (Operation *from = op; !own.findAncestorOpInRegion(*op); from = from->getParentOp())
    for (Operation *next = from; next; next = next->getNextNode())
      if (isa<BlockBarrierOp>(next))
        return {next->getBlock(), next->getIterator()};
  return {&own.front(), own.front().end()};
}

/// Tensor memory goes to another block too. A pipeline that is cut off by predicates often leaves a
/// last copy or product running, whose result nobody wants.
static void awaitLastProducts(func::FuncOp function) {
  if (programBlocksOf(function) > 1)
    return;
  DenseSet<Block *> awaited;
  for (Operation *op : collect<Operation *>(function)) {
    if (!isa<TmemMmaOp, TmemScaledMmaOp, TmemCopyOp>(op))
      continue;
    OpBuilder::InsertPoint end = endOfWork(op);
    if (!awaited.insert(end.getBlock()).second)
      continue;
    auto builder = ImplicitLocOpBuilder::atBlockBegin(op->getLoc(), &function.front());
    Value ended = AllocOp::create(builder, MemDescType::getPlain(builder.getContext(), 64, 1, 0),
                                  /*synchronized=*/true, /*alignment=*/8);
    builder.restoreInsertionPoint(end);
    Value phase = arith::ConstantIntOp::create(builder, 0, 32);
    builder.createBlock(&ElectOp::create(builder).getRegion());
    MbarrierInitOp::create(builder, ended, 1);
    TmemCommitOp::create(builder, ended);
    MbarrierWaitOp::create(builder, ended, phase);
    MbarrierInvalidateOp::create(builder, ended);
  }
}

static void extendLifetimes(Kernel &kernel) {
  awaitLastWrites(kernel.function);
  for (AllocOp alloc : collect<AllocOp>(kernel.function)) {
    llvm::SetVector<Operation *> ends;
    for (Operation *user : usersThroughViews(alloc)) {
      if (Operation *end = alloc.getSynchronized() ? nullptr : mbarrierEndOf(user))
        ends.insert(end);
      if (Operation *end =
              isa<WarpGroupMmaOp, AsyncCopyOp, TmaWriteOp, TmaScatterOp, TdmLoadOp, TdmStoreOp>(
                  user)
                  ? endOf(user)
                  : nullptr)
        ends.insert(end);
    }
    for (Operation *end : ends) {
      if (Operation *around = end->getBlock()->findAncestorOpInBlock(*alloc);
          around && around != alloc)
        alloc->moveBefore(around);
      OpBuilder builder(end);
      if (!end->hasTrait<OpTrait::IsTerminator>())
        builder.setInsertionPointAfter(end);
      KeepAliveOp::create(builder, end->getLoc(), alloc);
    }
  }
  // Last, or its wait would keep every operand's memory to the end.
  awaitLastProducts(kernel.function);
}

#define GEN_PASS_DEF_EXTENDLIFETIMES
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct ExtendLifetimes : KernelPass<impl::ExtendLifetimesBase<ExtendLifetimes>, extendLifetimes> {};
} // namespace

} // namespace tritonc::tilegpu
