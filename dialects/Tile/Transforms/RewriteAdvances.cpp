// A loop that carries a tile of pointers hides where they point, and pins them to one layout:
//
//   for k in range(0, K, 64):         for i in range(cdiv(K, 64)):
//       x = load(p, k + r < K)   ->       x = load(p + i * 64 * s, i * 64 + r < K)
//       p += 64 * s
//
// A loop with a constant step is renumbered from 0, so that masks and addresses speak of one
// variable. Pointers advance in 64 bits, so their total distance is an i64.

#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_REWRITEADVANCES
#include "Tile/Transforms/Passes.h.inc"

namespace {

/// One addition to a carried value.
struct Step {
  /// A scalar, or a constant tile that repeats one.
  Value amount;
  bool subtracts = false;
};

/// A carried value that each iteration moves by the sum of `steps`.
struct Advance {
  unsigned index = 0;
  SmallVector<Step, 2> steps;
};

Value uniformAmount(Value value) {
  if (auto splat = value.getDefiningOp<SplatOp>())
    return splat.getSource();
  APInt constant;
  bool isUniform =
      !isa<TensorType>(value.getType()) || matchPattern(value, m_ConstantInt(&constant));
  return isUniform ? value : Value();
}

/// Collects the uniform amounts that lead from `carried` to `value`.
bool collectSteps(Value value, Value carried, SmallVectorImpl<Step> &steps, unsigned depth = 0) {
  constexpr unsigned longestChain = 8;
  if (value == carried)
    return true;
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<AddPtrOp, arith::AddIOp, arith::SubIOp>(op) || depth == longestChain)
    return false;
  for (unsigned side = 0; side < (isa<arith::AddIOp>(op) ? 2 : 1); ++side) {
    Value amount = uniformAmount(op->getOperand(1 - side));
    if (amount && collectSteps(op->getOperand(side), carried, steps, depth + 1)) {
      steps.push_back({amount, isa<arith::SubIOp>(op)});
      return true;
    }
  }
  return false;
}

bool isInvariant(const Advance &advance, scf::ForOp loop) {
  return llvm::all_of(advance.steps,
                      [&](const Step &step) { return loop.isDefinedOutsideOfLoop(step.amount); });
}

class AdvanceRewriter {
public:
  explicit AdvanceRewriter(scf::ForOp loop)
      : loop(loop), location(loop.getLoc()), rewriter(loop.getContext()) {}

  void run() {
    SmallVector<Advance> invariant;
    for (unsigned index : llvm::seq(loop.getNumRegionIterArgs())) {
      Value carried = loop.getRegionIterArg(index);
      Advance advance{.index = index, .steps = {}};
      if (!collectSteps(loop.getYieldedValues()[index], carried, advance.steps) ||
          advance.steps.empty())
        continue;
      if (isInvariant(advance, loop))
        invariant.push_back(advance);
      else if (isa<TensorType>(carried.getType()))
        carryDistance(advance);
    }
    if (invariant.empty())
      return;
    Value trips = buildTripCount();
    // A second counter, such as `tile += programs`, needs no renumbering.
    bool onlyCounters = llvm::all_of(invariant, [&](const Advance &a) { return keepsPace(a); });
    Value iteration = onlyCounters ? Value() : numberIterations(trips);
    for (const Advance &advance : invariant)
      computeDistance(advance, iteration, trips);
  }

private:
  Value constant(Type type, int64_t value) {
    return arith::ConstantOp::create(rewriter, location, rewriter.getIntegerAttr(type, value));
  }

  Value resize(Value value, Type type) {
    if (value.getType() == type)
      return value;
    if (elementBits(value.getType()) > elementBits(type))
      return rewriter.createOrFold<arith::TruncIOp>(location, type, value);
    return rewriter.createOrFold<arith::ExtSIOp>(location, type, value);
  }

  Value widen(Value value) { return resize(value, rewriter.getI64Type()); }

  template <typename Op>
  Value apply(Value a, Value b) {
    return rewriter.createOrFold<Op>(location, a, b);
  }

  Type distanceType(const Advance &advance) {
    Type element = getElementTypeOrSelf(loop.getResult(advance.index));
    return isa<PointerType>(element) ? rewriter.getI64Type() : element;
  }

  Value addSteps(Value total, const Advance &advance) {
    for (auto [amount, subtracts] : advance.steps) {
      if (APInt value; matchPattern(amount, m_ConstantInt(&value)))
        amount = constant(getElementTypeOrSelf(amount), value.getSExtValue());
      amount = resize(amount, total.getType());
      total = subtracts ? apply<arith::SubIOp>(total, amount) : apply<arith::AddIOp>(total, amount);
    }
    return total;
  }

  /// Replaces `value`, the carried value inside or after the loop, by its first value moved.
  void replace(Value value, const Advance &advance, Value distance) {
    Value first = loop.getInitArgs()[advance.index];
    if (isa<TensorType>(first.getType()))
      distance = SplatOp::create(rewriter, location,
                                 withElementType(first.getType(), distance.getType()), distance);
    if (isa<PointerType>(getElementTypeOrSelf(first)))
      value.replaceAllUsesWith(
          AddPtrOp::create(rewriter, location, first.getType(), first, distance));
    else
      value.replaceAllUsesWith(apply<arith::AddIOp>(first, distance));
  }

  /// Leaves the carried value unchanged and unused, for the canonicalizer to remove.
  void retire(const Advance &advance) {
    loop.getBody()->getTerminator()->setOperand(advance.index,
                                                loop.getRegionIterArg(advance.index));
  }

  void carryDistance(const Advance &advance) {
    rewriter.setInsertionPoint(loop);
    Value zero = constant(distanceType(advance), 0);
    loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
        rewriter, zero, /*replaceInitOperandUsesInLoop=*/false,
        [&](OpBuilder &, Location, ArrayRef<BlockArgument> distance) {
          return SmallVector<Value>{addSteps(distance[0], advance)};
        }));
    rewriter.setInsertionPointToStart(loop.getBody());
    replace(loop.getRegionIterArg(advance.index), advance, loop.getRegionIterArgs().back());
    rewriter.setInsertionPointAfter(loop);
    replace(loop.getResult(advance.index), advance, loop.getResults().back());
    retire(advance);
  }

  /// An i64, built before the loop.
  Value buildTripCount() {
    rewriter.setInsertionPoint(loop);
    Value lower = widen(loop.getLowerBound()), upper = widen(loop.getUpperBound());
    if (upper == loop.getUpperBound()) // The difference of two i64 may overflow.
      upper = apply<arith::MaxSIOp>(upper, lower);
    Value step = widen(loop.getStep());
    Value slack = apply<arith::SubIOp>(step, constant(step.getType(), 1));
    Value span = apply<arith::AddIOp>(apply<arith::SubIOp>(upper, lower), slack);
    return apply<arith::MaxSIOp>(apply<arith::DivSIOp>(span, step), constant(step.getType(), 0));
  }

  /// The number of earlier iterations, as an i64 at the top of the body.
  Value numberIterations(Value trips) {
    Value index = loop.getInductionVar(), lower = loop.getLowerBound(), step = loop.getStep();
    Type type = index.getType();
    // With a step of 1 or 2, the trip count may not fit the variable's type.
    if (getConstantIntValue(step).value_or(0) <= 2) {
      rewriter.setInsertionPointToStart(loop.getBody());
      return apply<arith::DivSIOp>(apply<arith::SubIOp>(widen(index), widen(lower)), widen(step));
    }
    rewriter.setInsertionPoint(loop);
    loop.setLowerBound(constant(type, 0));
    loop.setUpperBound(resize(trips, type));
    loop.setStep(constant(type, 1));
    rewriter.setInsertionPointToStart(loop.getBody());
    auto scaled = arith::MulIOp::create(rewriter, location, index, step);
    index.replaceAllUsesExcept(apply<arith::AddIOp>(scaled, lower), scaled);
    return widen(index);
  }

  /// Whether it moves as the induction variable does.
  bool keepsPace(const Advance &advance) {
    return advance.steps.size() == 1 && !advance.steps[0].subtracts &&
           advance.steps[0].amount == loop.getStep() &&
           loop.getResult(advance.index).getType() == loop.getStep().getType();
  }

  /// `iteration` may be null if the value keeps pace.
  void computeDistance(const Advance &advance, Value iteration, Value trips) {
    Type type = distanceType(advance);
    rewriter.setInsertionPoint(loop);
    Value stride = addSteps(constant(type, 0), advance);
    Value carried = loop.getRegionIterArg(advance.index);
    if (iteration) {
      rewriter.setInsertionPointAfterValue(iteration);
      replace(carried, advance, apply<arith::MulIOp>(resize(iteration, type), stride));
    } else {
      Value lead = apply<arith::SubIOp>(loop.getInitArgs()[advance.index], loop.getLowerBound());
      rewriter.setInsertionPointToStart(loop.getBody());
      carried.replaceAllUsesWith(apply<arith::AddIOp>(loop.getInductionVar(), lead));
    }
    rewriter.setInsertionPointAfter(loop);
    replace(loop.getResult(advance.index), advance,
            apply<arith::MulIOp>(resize(trips, type), stride));
    retire(advance);
  }

  scf::ForOp loop;
  Location location;
  IRRewriter rewriter;
};

struct RewriteAdvances : impl::RewriteAdvancesBase<RewriteAdvances> {
  void runOnOperation() override {
    // Inner loops go first, and what they add up to becomes a step of the outer one.
    getOperation()->walk([](scf::ForOp loop) {
      moveLoopInvariantCode(loop);
      if (!loop.getUnsignedCmp())
        AdvanceRewriter(loop).run();
    });
  }
};

} // namespace

} // namespace tritonc::tile
