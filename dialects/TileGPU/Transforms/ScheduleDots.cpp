#include "TileGPU/IR/Rings.h"
#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/DotSchedule.h"
#include "TileGPU/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tilegpu {

bool readsRing(GroupDotOp dot, Value ring) {
  return llvm::any_of(dot->getOperands(), [&](Value operand) {
    return isa<BufferType>(operand.getType()) && storageOf(operand) == ring.getDefiningOp();
  });
}

/// Whether `dot` needs nothing that comes after `point`, apart from slots that it can get there.
static bool canFollow(GroupDotOp dot, Operation *point) {
  for (Operation *between = point; between != dot; between = between->getNextNode())
    if (isControlFlow(between) && contains<GetOp, GroupDotOp>(between))
      return false;
  return llvm::all_of(dot->getOperands(), [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return !source || source->getBlock() != dot->getBlock() || !point->isBeforeInBlock(source) ||
           isa<GetOp>(source);
  });
}

/// Starts the products that need only buffers right after the block's first one.
static void hoistReadyDots(Block &block) {
  Operation *point = nullptr;
  for (GroupDotOp dot : llvm::to_vector(block.getOps<GroupDotOp>())) {
    if (!point) {
      point = dot;
      continue;
    }
    if (!isa<BufferType>(dot.getLhs().getType()) || !canFollow(dot, point))
      continue;
    for (Value operand : dot->getOperands()) {
      auto get = operand.getDefiningOp<GetOp>();
      if (get && get->getBlock() == &block && point->isBeforeInBlock(get)) {
        get->moveAfter(point);
        point = get;
      }
    }
    dot->moveAfter(point);
    point = dot;
  }
}

/// Moves each small read up to the product before it, so that it does not start after the wait.
static void hoistReads(Block &block) {
  constexpr unsigned kMaxBits = 32 * 32;
  Operation *point = nullptr;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<GroupDotOp, GetOp, ShareOp>(op) || isControlFlow(&op))
      point = isControlFlow(&op) ? nullptr : &op;
    auto read = dyn_cast<ReadOp>(op);
    if (read && point &&
        layoutOf(read.getType()).registerCount() * tile::elementBits(read.getType()) <= kMaxBits)
      read->moveAfter(std::exchange(point, read));
  }
}

static void releaseAfterLastUse(GetOp get) {
  Operation *last = get;
  for (Operation *user : get->getUsers())
    if (Operation *here = get->getBlock()->findAncestorOpInBlock(*user);
        last->isBeforeInBlock(here))
      last = here;
  OpBuilder builder(get.getContext());
  builder.setInsertionPointAfter(last);
  ReleaseOp::create(builder, get.getLoc(), get.getRing());
}

void scheduleDots(GpuKernel &kernel) {
  Overlap overlap = kernel.strategy.overlap;
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  if (overlap != Overlap::None)
    for (scf::ForOp loop : loops)
      hoistReadyDots(*loop.getBody());
  if (kernel.roles()) {
    if (overlap == Overlap::AcrossIterations)
      for (scf::ForOp loop : loops)
        if (!loop.getOps<GroupDotOp>().empty())
          hoistReads(*loop.getBody());
    for (GetOp get : collect<GetOp>(kernel.function))
      releaseAfterLastUse(get);
    if (overlap == Overlap::AcrossIterations)
      for (scf::ForOp loop : llvm::reverse(loops))
        if (deferLastDot(loop))
          kernel.note("a loop's last product runs under the next iteration's arithmetic");
    // A first iteration that now stands alone need not clear its sums.
    for (GroupDotOp dot : collect<GroupDotOp>(kernel.function))
      if (dot.getAccumulator() && tile::isZero(dot.getAccumulator()))
        dot.getAccumulatorMutable().clear();
    eraseDeadCode(kernel.function);
  }
  placeDotWaits(kernel.function);
}

} // namespace tritonc::tilegpu
