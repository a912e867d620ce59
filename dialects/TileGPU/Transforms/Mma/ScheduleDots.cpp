#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotSchedule.h"

using namespace mlir;

namespace tritonc::tilegpu {

bool readsRing(WarpGroupMmaOp dot, Value ring) {
  return llvm::any_of(dot->getOperands(), [&](Value operand) {
    return isa<MemDescType>(operand.getType()) && storageOf(operand) == ring.getDefiningOp();
  });
}

/// The element type of a product's block scales; null if it has none.
static Type scaleTypeOf(Operation *product) {
  if (auto scaled = dyn_cast<TmemScaledMmaOp>(product))
    return tileIn(scaled.getLhsScales()).getElementType();
  auto dot = dyn_cast<WarpGroupMmaOp>(product);
  return dot && dot.getScaleViews() ? scaleViewOf(dot, 0).getTile().getElementType() : Type();
}

bool isSameKind(Operation *product, Operation *other) {
  auto kindOf = [](Operation *op) {
    Type element = tileIn(op->getOperand(1)).getElementType();
    return std::tuple(element.getIntOrFloatBitWidth(), element.isInteger(), scaleTypeOf(op));
  };
  return kindOf(product) == kindOf(other);
}

/// Whether `dot` needs nothing that comes after `point`, apart from slots that it can get there.
static bool canFollow(WarpGroupMmaOp dot, Operation *point) {
  for (Operation *between = point; between != dot; between = between->getNextNode())
    if (isControlFlow(between) && contains<GetOp, WarpGroupMmaOp>(between))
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
  for (WarpGroupMmaOp dot : llvm::to_vector(block.getOps<WarpGroupMmaOp>())) {
    if (!point) {
      point = dot;
      continue;
    }
    if (!isa<MemDescType>(dot.getLhs().getType()) || !canFollow(dot, point))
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
    if (isa<WarpGroupMmaOp, GetOp, AllocOp>(op) || isControlFlow(&op))
      point = isControlFlow(&op) ? nullptr : &op;
    auto read = dyn_cast<LocalLoadOp>(op);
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

static void scheduleDots(Kernel &kernel) {
  Overlap overlap = kernel.choices.overlap;
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  if (overlap != Overlap::None)
    for (scf::ForOp loop : loops)
      hoistReadyDots(*loop.getBody());
  if (kernel.warpSpecialization()) {
    if (overlap == Overlap::AcrossIterations)
      for (scf::ForOp loop : loops)
        if (!loop.getOps<WarpGroupMmaOp>().empty())
          hoistReads(*loop.getBody());
    for (GetOp get : collect<GetOp>(kernel.function))
      releaseAfterLastUse(get);
    if (overlap == Overlap::AcrossIterations)
      for (scf::ForOp loop : llvm::reverse(loops))
        if (deferLastDot(loop))
          kernel.remark("a loop's last product runs under the next iteration's arithmetic");
    // A first iteration that now stands alone need not clear its sums.
    for (WarpGroupMmaOp dot : collect<WarpGroupMmaOp>(kernel.function))
      if (dot.getAccumulator() && tile::isZero(dot.getAccumulator()))
        dot.getAccumulatorMutable().clear();
    eraseDeadCode(kernel.function);
  }
  placeMmaWaits(kernel.function);
}

#define GEN_PASS_DEF_SCHEDULEDOTS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct ScheduleDots : KernelPass<impl::ScheduleDotsBase<ScheduleDots>, scheduleDots> {};
} // namespace

} // namespace tritonc::tilegpu
