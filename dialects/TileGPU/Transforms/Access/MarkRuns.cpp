// With `n` a multiple of 16, `offsets < n` is the same for 16 neighbours, and so is `offsets //
// 16`. The lowering computes a marked op once for each such run, and the ops that use it then see
// equal operands and do the same.

#include "Tile/Analysis/IndexAnalysis.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {

static uint32_t repeatsOf(Value value, const tile::IndexAnalysis &indices) {
  Shape shape = tile::shapeOf(value.getType());
  tile::IndexFacts facts = indices.factsOf(value);
  uint32_t bits = 0;
  for (auto [axis, along] : llvm::enumerate(facts.axes))
    bits |= AxisBits(shape, axis).index(along.constancy - 1);
  return bits;
}

/// The index bits along which `counter` counts and `bound` does not change, on the last such axis.
static uint32_t stepsOf(Value counter, Value bound, const tile::IndexAnalysis &indices) {
  Shape shape = tile::shapeOf(counter.getType());
  tile::IndexFacts counts = indices.factsOf(counter), stays = indices.factsOf(bound);
  for (unsigned axis = counts.axes.size(); axis-- > 0;) {
    // A run that starts at a multiple of its length cannot wrap.
    const tile::AxisFacts &along = counts.axes[axis];
    int64_t run = std::min({along.contiguity, along.divisibility, stays.axes[axis].constancy});
    if (run > 1)
      return AxisBits(shape, axis).index(run - 1);
  }
  return 0;
}

static arith::CmpIPredicate mirrored(arith::CmpIPredicate predicate) {
  using enum arith::CmpIPredicate;
  constexpr std::array inOrder = {eq, ne, sgt, sge, slt, sle, ugt, uge, ult, ule};
  return inOrder[static_cast<unsigned>(predicate)];
}

static void markSteps(arith::CmpIOp compare, const tile::IndexAnalysis &indices) {
  Value lhs = compare.getLhs(), rhs = compare.getRhs();
  if (tile::elementBits(lhs.getType()) < 32)
    return;
  uint32_t steps = stepsOf(lhs, rhs, indices);
  if (uint32_t other = stepsOf(rhs, lhs, indices); other && (!steps || other < steps)) {
    compare->setOperands({rhs, lhs});
    compare.setPredicate(mirrored(compare.getPredicate()));
    steps = other;
  }
  if (steps)
    setNumberOn(compare, kStepsAttr, steps);
}

static void markTrips(scf::ForOp loop, const tile::IndexAnalysis &indices) {
  constexpr unsigned kLongest = 1024;
  auto rangeOf = [&](Value value) { return indices.factsOf(value).range; };
  APInt step = rangeOf(loop.getStep()).getSignedMin();
  if (loop.getUnsignedCmp() || !step.isStrictlyPositive())
    return;
  unsigned bits = step.getBitWidth() + 1;
  APInt span = rangeOf(loop.getUpperBound()).getSignedMax().sext(bits) -
               rangeOf(loop.getLowerBound()).getSignedMin().sext(bits);
  APInt trips = llvm::APIntOps::RoundingSDiv(span, step.sext(bits), APInt::Rounding::UP);
  if (trips.isStrictlyPositive() && trips.ule(kLongest))
    setNumberOn(loop, kMostTripsAttr, trips.getZExtValue());
}

static void markRuns(Kernel &kernel) {
  tile::IndexAnalysis indices(kernel.function);
  kernel.function.walk([&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      markTrips(loop, indices);
    if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1)
      return;
    if (auto compare = dyn_cast<arith::CmpIOp>(op))
      markSteps(compare, indices);
    uint32_t repeats = repeatsOf(op->getResult(0), indices);
    auto repeatsLess = [&](Value operand) {
      return isa<RankedTensorType>(operand.getType()) && (repeats & ~repeatsOf(operand, indices));
    };
    if (repeats && llvm::any_of(op->getOperands(), repeatsLess))
      setNumberOn(op, kRepeatsAttr, repeats);
  });
}

#define GEN_PASS_DEF_MARKRUNS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct MarkRuns : KernelPass<impl::MarkRunsBase<MarkRuns>, markRuns> {};
} // namespace

} // namespace tritonc::tilegpu
