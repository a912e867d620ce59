// Two groups of warps that run one loop tend to stay in step, so both want the matrix unit at once,
// and then both want the unit for exponentials. Letting only one at a time into the stretch that
// loads the busier unit puts them half an iteration apart.

#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Stretch {
  Operation *first = nullptr;
  Operation *last = nullptr;
};

} // namespace

/// Whether the threads of the whole role meet inside `loop`. A group that held the turn while it
/// waited for the other there would never get on.
static bool meetsInside(Operation *loop) {
  return llvm::any_of(collect<Operation *>(loop), [](Operation *op) {
    return isa<BarrierOp, tile::AtomicRMWOp>(op) || isSynchronizing(op) || op->hasAttr(kOffsetAttr);
  });
}

/// The first run of products.
static Stretch productsOf(Block &body) {
  Stretch stretch;
  stretch.first = *body.getOps<GroupDotOp>().begin();
  for (Operation *op = stretch.first; isa<GroupDotOp, GetOp, AsyncFenceOp>(op);
       op = op->getNextNode())
    if (isa<GroupDotOp>(op))
      stretch.last = op;
  return stretch;
}

static int64_t specialFunctionsIn(Operation &op) {
  bool isSpecial = isa<math::ExpOp, math::Exp2Op, math::TanhOp, tile::LibraryCallOp>(op);
  return isSpecial ? tile::elementCount(op.getResult(0).getType()) : 0;
}

/// The largest special function, with the arithmetic since the reduction or wait before it.
static Stretch specialFunctionsOf(Block &body) {
  Operation *largest = &*llvm::max_element(body, [](Operation &a, Operation &b) {
    return specialFunctionsIn(a) < specialFunctionsIn(b);
  });
  if (specialFunctionsIn(*largest) == 0)
    return {};
  auto mayBlock = [](Operation *op) {
    return !op || isa<GroupDotOp, GetOp>(op) || isControlFlow(op);
  };
  Stretch stretch{largest, largest};
  while (!mayBlock(stretch.first->getPrevNode()) &&
         !isa<tile::ReduceOp, DotWaitOp, ReleaseOp>(stretch.first->getPrevNode()))
    stretch.first = stretch.first->getPrevNode();
  // What follows fills the gaps between the functions, unless a product is waiting for them.
  Operation *end = largest;
  while (!mayBlock(end->getNextNode()))
    end = end->getNextNode();
  if (!end->getNextNode())
    stretch.last = end->getPrevNode();
  return stretch;
}

/// A multiprocessor does 128 16-bit multiply-adds in the time of one special function.
static Turns busierUnit(Block &body) {
  constexpr int64_t kProductsPerFunction = 128;
  int64_t products = 0;
  int64_t functions = 0;
  for (Operation &op : body) {
    functions += specialFunctionsIn(op);
    if (auto dot = dyn_cast<GroupDotOp>(op)) {
      BufferType rhs = dot.getRhs().getType();
      products += dot.getType().getNumElements() *
                  rhs.getTile().getDimSize(dot.getRhsTransposed()) * rhs.getElementBytes() / 2;
    }
  }
  return functions * kProductsPerFunction >= products ? Turns::SpecialFunctions : Turns::Products;
}

void addTurns(GpuKernel &kernel) {
  if (!kernel.roles() || kernel.strategy.warps != 2 * kernel.chip.matrixGroupWarps ||
      kernel.strategy.turns == Turns::None)
    return;
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function)) {
    // Turns pay when a group leaves the matrix unit idle, which it does by waiting for everything.
    Block &body = *loop.getBody();
    auto drains = [](DotWaitOp wait) { return wait.getPending() == 0; };
    if (body.getOps<GroupDotOp>().empty() || llvm::none_of(body.getOps<DotWaitOp>(), drains) ||
        meetsInside(loop))
      continue;
    Stretch stretch = specialFunctionsOf(body);
    // Functions that a product of the same iteration waits for hold up the matrix unit as well.
    bool delaysProduct = stretch.last && specialFunctionsIn(*stretch.last);
    Turns unit = delaysProduct ? Turns::SpecialFunctions : busierUnit(body);
    if (kernel.strategy.turns.value_or(unit) != Turns::SpecialFunctions)
      stretch = {};
    kernel.note(Twine("the two groups of warps take turns on the ") +
                (stretch.first ? "special functions" : "matrix unit"));
    if (!stretch.first)
      stretch = productsOf(body);
    OpBuilder builder(stretch.first);
    TakeTurnOp::create(builder, stretch.first->getLoc());
    builder.setInsertionPointAfter(stretch.last);
    PassTurnOp::create(builder, stretch.last->getLoc());
  }
}

} // namespace tritonc::tilegpu
