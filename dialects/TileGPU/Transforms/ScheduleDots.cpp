#include "TileGPU/IR/Rings.h"
#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/DotSchedule.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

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
    for (GetOp get : collect<GetOp>(kernel.function))
      releaseAfterLastUse(get);
    if (overlap == Overlap::AcrossIterations)
      for (scf::ForOp loop : llvm::reverse(loops))
        if (deferLastDot(loop))
          kernel.note("a loop's last product runs under the next iteration's arithmetic");
    eraseDeadCode(kernel.function);
  }
  placeDotWaits(kernel.function);
}

/// Whether the threads of the whole role meet inside `loop`. A group that held the turn while it
/// waited for the other there would never get on.
static bool meetsInside(Operation *loop) {
  return loop
      ->walk([](Operation *op) {
        bool meets = isa<BarrierOp, tile::AtomicRMWOp>(op) || isSynchronizing(op) ||
                     op->hasAttr(kOffsetAttr);
        return meets ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

void addTurns(GpuKernel &kernel) {
  if (!kernel.roles() || kernel.strategy.warps != 2 * kernel.chip.matrixGroupWarps ||
      kernel.strategy.turns == false)
    return;
  kernel.function.walk([&](scf::ForOp loop) {
    // Turns pay when a group leaves the matrix unit idle, which it does by waiting for everything.
    Block *body = loop.getBody();
    if (llvm::none_of(body->getOps<DotWaitOp>(),
                      [](DotWaitOp wait) { return wait.getPending() == 0; }) ||
        meetsInside(loop))
      return;
    bool hasFirstRun = false;
    for (Operation *op = &body->front(); op && !hasFirstRun; op = op->getNextNode()) {
      if (!isa<GroupDotOp>(op))
        continue;
      Operation *last = op;
      for (Operation *next = op; isa<GroupDotOp, GetOp, AsyncFenceOp>(next);
           next = next->getNextNode())
        if (isa<GroupDotOp>(next))
          last = next;
      OpBuilder builder(op);
      TakeTurnOp::create(builder, op->getLoc());
      builder.setInsertionPointAfter(last);
      PassTurnOp::create(builder, last->getLoc());
      kernel.note("the two groups of warps take turns on the matrix unit");
      hasFirstRun = true;
    }
  });
}

} // namespace tritonc::tilegpu
