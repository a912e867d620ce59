// Two groups of warps that run one loop tend to stay in step, so both want the matrix unit at once,
// and then both want the unit for exponentials. Letting only one at a time into the stretch that
// loads the busier unit puts them half an iteration apart.

#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Stretch {
  Operation *first = nullptr;
  Operation *last = nullptr;
};

} // namespace

/// Whether the threads of the whole partition meet inside `loop`. A group that held the turn while
/// it waited for the other there would never get on.
static bool meetsInside(Operation *loop) {
  return llvm::any_of(collect<Operation *>(loop), [](Operation *op) {
    return isa<AllocOp, BarrierOp, ScratchOp, TmaStoreOp, tile::AtomicRMWOp>(op) ||
           isSynchronizing(op);
  });
}

/// Whether `op` only finds a slot of a ring.
static bool isBookkeeping(Operation *op) {
  return isPure(op) && op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         !isa<RankedTensorType>(op->getResult(0).getType());
}

/// The first run of products.
static Stretch productsOf(Block &body) {
  Stretch stretch;
  stretch.first = *body.getOps<WarpGroupMmaOp>().begin();
  for (Operation *op = stretch.first;
       isa<WarpGroupMmaOp, MbarrierWaitOp, AsyncFenceOp>(op) || isBookkeeping(op);
       op = op->getNextNode())
    if (isa<WarpGroupMmaOp>(op))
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
    return !op || isa<WarpGroupMmaOp, MbarrierWaitOp>(op) || isControlFlow(op);
  };
  Stretch stretch{largest, largest};
  while (!mayBlock(stretch.first->getPrevNode()) &&
         !isa<tile::ReduceOp, MmaWaitOp, MbarrierArriveOp>(stretch.first->getPrevNode()))
    stretch.first = stretch.first->getPrevNode();
  // What follows fills the gaps between the functions, unless a product is waiting for them.
  Operation *end = largest;
  while (!mayBlock(end->getNextNode()))
    end = end->getNextNode();
  if (!end->getNextNode())
    stretch.last = end->getPrevNode();
  return stretch;
}

static PingPong busierUnit(Block &body, const Chip &chip) {
  int64_t products = 0;
  int64_t functions = 0;
  for (Operation &op : body) {
    functions += specialFunctionsIn(op);
    if (auto dot = dyn_cast<WarpGroupMmaOp>(op)) {
      MemDescType rhs = dot.getRhs().getType();
      products += dot.getType().getNumElements() *
                  rhs.getTile().getDimSize(dot.getRhsTransposed()) * rhs.getElementBytes() / 2;
    }
  }
  return functions * chip.productsPerSpecialFunction >= products ? PingPong::SpecialFunctions
                                                                 : PingPong::Products;
}

static void addPingPong(Kernel &kernel) {
  if (!kernel.warpSpecialization() || kernel.choices.warps != 2 * kernel.chip.mmaGroupWarps() ||
      kernel.choices.pingPong == PingPong::None)
    return;
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function)) {
    // PingPong pay when a group leaves the matrix unit idle, which it does by waiting for
    // everything.
    Block &body = *loop.getBody();
    auto drains = [](MmaWaitOp wait) { return wait.getPending() == 0; };
    if (body.getOps<WarpGroupMmaOp>().empty() || llvm::none_of(body.getOps<MmaWaitOp>(), drains) ||
        meetsInside(loop))
      continue;
    Stretch stretch = specialFunctionsOf(body);
    // Functions that a product of the same iteration waits for hold up the matrix unit as well.
    bool delaysProduct = stretch.last && specialFunctionsIn(*stretch.last);
    PingPong unit = delaysProduct ? PingPong::SpecialFunctions : busierUnit(body, kernel.chip);
    if (kernel.choices.pingPong.value_or(unit) != PingPong::SpecialFunctions)
      stretch = {};
    kernel.remark(Twine("the two groups of warps ping-pong on the ") +
                  (stretch.first ? "special functions" : "matrix unit"));
    bool isArithmetic = stretch.first;
    if (!isArithmetic)
      stretch = productsOf(body);
    OpBuilder builder(stretch.first);
    PingPongWaitOp::create(builder, stretch.first->getLoc(), isArithmetic);
    bool endsEarly = isArithmetic && stretch.last->getNextNode() != body.getTerminator();
    builder.setInsertionPointAfter(stretch.last);
    PingPongPassOp::create(builder, stretch.last->getLoc(),
                           endsEarly ? stretch.last->getResult(0) : Value());
  }
}

#define GEN_PASS_DEF_ADDPINGPONG
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct AddPingPong : KernelPass<impl::AddPingPongBase<AddPingPong>, addPingPong> {};
} // namespace

} // namespace tritonc::tilegpu
