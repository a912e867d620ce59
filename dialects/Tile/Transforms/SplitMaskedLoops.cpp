// A select on a tile of scores costs two instructions per element, yet under a causal or a padding
// mask it changes nothing in most iterations. Those get a loop of their own:
//
//   for k in range(0, end, 64):                  for k in range(0, middle, 64):
//       s = where(k + j <= rows, s, -inf)   ->       ...
//       ...                                      for k in range(middle, end, 64):
//                                                    s = where(k + j <= rows, s, -inf)
//                                                    ...
//
// The program works out `middle` itself, in 64 bits, from linear conditions under which the whole
// mask is true and no index overflows. A sliding window adds a third loop in front.

#include "Tile/Analysis/SymbolicValues.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_SPLITMASKEDLOOPS
#include "Tile/Transforms/Passes.h.inc"

namespace {

/// A smaller select, or a shorter loop, does not pay for a second copy of the loop.
constexpr int64_t kSmallestSelect = 4096;
constexpr int64_t kShortLoop = 8;
/// These keep every sum far inside 64 bits.
constexpr int64_t kLargestScale = int64_t{1} << 16;
constexpr unsigned kMostParts = 64;

/// A sum of scaled i32 scalars, and of a part that differs between elements but is in [low, high].
struct Linear {
  llvm::SmallMapVector<Value, int64_t, 4> scalars;
  int64_t low = 0;
  int64_t high = 0;

  void addRange(int64_t first, int64_t last, int64_t scale) {
    low += std::min(first * scale, last * scale);
    high += std::max(first * scale, last * scale);
  }

  void add(const Linear &other, int64_t scale) {
    for (auto [value, factor] : other.scalars)
      scalars[value] += factor * scale;
    addRange(other.low, other.high, scale);
  }
};

bool onlyRearranges(Operation *op) {
  return isa_and_nonnull<SplatOp, BroadcastOp, ReshapeOp, TransposeOp, HintOp>(op);
}

/// `value`, modulo 2^32, in the induction variable and scalars from outside the loop.
std::optional<Linear> linearize(Value value, scf::ForOp loop) {
  Linear sum;
  SmallVector<std::pair<Value, int64_t>> parts = {{value, 1}};
  for (unsigned next = 0; next < parts.size(); ++next) {
    auto [part, scale] = parts[next];
    Operation *op = part.getDefiningOp();
    APInt constant;
    if (next == kMostParts || std::abs(scale) > kLargestScale)
      return std::nullopt;
    if (matchPattern(part, m_ConstantInt(&constant)))
      sum.addRange(constant.getSExtValue(), constant.getSExtValue(), scale);
    else if (auto range = dyn_cast_or_null<RangeOp>(op))
      sum.addRange(range.getStart(), range.getStart() + elementCount(range.getType()) - 1, scale);
    else if (part == loop.getInductionVar() ||
             (part.getType().isInteger() && loop.isDefinedOutsideOfLoop(part)))
      sum.scalars[part] += scale;
    else if (onlyRearranges(op))
      parts.emplace_back(op->getOperand(0), scale);
    else if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
      parts.append({{op->getOperand(0), scale},
                    {op->getOperand(1), isa<arith::SubIOp>(op) ? -scale : scale}});
    else if (isa_and_nonnull<arith::MulIOp>(op) &&
             matchPattern(op->getOperand(1), m_ConstantInt(&constant)))
      parts.emplace_back(op->getOperand(0), scale * constant.getSExtValue());
    else
      return std::nullopt;
  }
  return sum;
}

/// Sums whose `low` end must not be negative.
struct Conditions {
  std::vector<Linear> ofMask;
  std::vector<Linear> ofOverflow;
};

bool addComparison(arith::CmpIOp comparison, bool outcome, scf::ForOp loop,
                   Conditions &conditions) {
  using P = arith::CmpIPredicate;
  P predicate = comparison.getPredicate();
  predicate = outcome ? predicate : arith::invertPredicate(predicate);
  if (!getElementTypeOrSelf(comparison.getLhs()).isInteger(32) ||
      !llvm::is_contained({P::slt, P::sle, P::sgt, P::sge}, predicate))
    return false;
  int64_t margin = predicate == P::slt || predicate == P::sgt ? 1 : 0;
  int64_t scale = predicate == P::slt || predicate == P::sle ? -1 : 1;
  Linear gap{.scalars = {}, .low = -margin};
  for (Value operand : comparison->getOperands()) {
    std::optional<Linear> side = linearize(operand, loop);
    if (!side)
      return false;
    gap.add(*side, std::exchange(scale, -scale));
    for (auto [sign, limit] : {std::pair(1, -llvm::minIntN(32)), {-1, llvm::maxIntN(32)}})
      conditions.ofOverflow.emplace_back(Linear{.scalars = {}, .low = limit}).add(*side, sign);
  }
  conditions.ofMask.push_back(gap);
  return true;
}

/// Adds conditions under which every element of `mask` is `outcome`.
bool addMask(Value mask, bool outcome, scf::ForOp loop, Conditions &conditions) {
  SetVector<Value> parts;
  parts.insert(mask);
  for (unsigned next = 0; next < parts.size(); ++next) {
    Operation *op = parts[next].getDefiningOp();
    if (onlyRearranges(op) ||
        (outcome ? isa_and_nonnull<arith::AndIOp>(op) : isa_and_nonnull<arith::OrIOp>(op)))
      parts.insert_range(op->getOperands());
    else if (!isa_and_nonnull<arith::CmpIOp>(op) ||
             !addComparison(cast<arith::CmpIOp>(op), outcome, loop, conditions))
      return false;
  }
  return true;
}

/// The condition's value in most iterations: the one that does not pick a filler such as -inf.
bool usualOutcome(arith::SelectOp select) {
  if (!matchPattern(select.getTrueValue(), m_Constant()))
    return true;
  return matchPattern(select.getFalseValue(), m_Constant()) && !isZero(select.getFalseValue());
}

bool isShort(scf::ForOp loop, int64_t step, const IndexAnalysis &indices) {
  SymbolicValues values(indices);
  Polynomial span = values.formulaOf(loop.getUpperBound(), {})->value -
                    values.formulaOf(loop.getLowerBound(), {})->value;
  std::optional<Polynomial> most = values.bounds().bound(span, Side::Upper);
  return most && most->asConstant() && *most->asConstant() <= kShortLoop * step;
}

class LoopSplitter {
public:
  LoopSplitter(scf::ForOp loop, int64_t step)
      : loop(loop), step(step), builder(loop.getLoc(), loop) {}

  void run() {
    for (auto select : loop.getBody()->getOps<arith::SelectOp>())
      consider(select);
    if (selects.empty())
      return;
    Value lower = widen(loop.getLowerBound());
    Value from = lower, until = widen(loop.getUpperBound());
    for (const Linear &condition : conditions.ofMask)
      narrow(condition, from, until, /*mayDelay=*/true);
    for (const Linear &condition : conditions.ofOverflow)
      narrow(condition, from, until, /*mayDelay=*/false);

    // Saying this last gives the new bounds a short proof of their range.
    until = apply<arith::MinSIOp>(widen(loop.getUpperBound()), until);
    if (from != lower) {
      from = apply<arith::AddIOp>(from, constant(step - 1));
      from = apply<arith::MinSIOp>(widen(loop.getUpperBound()), from);
      peelUntil(roundDown(from, lower));
      lower = widen(loop.getLowerBound());
    }
    IRMapping interior = peelUntil(roundDown(until, lower));
    for (arith::SelectOp select : selects) {
      Operation *copy = interior.lookup(select.getOperation());
      copy->getResult(0).replaceAllUsesWith(copy->getOperand(usualOutcome(select) ? 1 : 2));
    }
  }

private:
  int64_t slope(const Linear &sum) { return sum.scalars.lookup(loop.getInductionVar()); }

  void consider(arith::SelectOp select) {
    Conditions own;
    if (elementCount(select.getType()) < kSmallestSelect ||
        !addMask(select.getCondition(), usualOutcome(select), loop, own) ||
        llvm::all_of(own.ofMask, [&](const Linear &sum) { return slope(sum) == 0; }))
      return;
    selects.push_back(select);
    llvm::append_range(conditions.ofMask, own.ofMask);
    llvm::append_range(conditions.ofOverflow, own.ofOverflow);
  }

  Value constant(int64_t value) { return arith::ConstantIntOp::create(builder, value, 64); }
  Value widen(Value value) { return arith::ExtSIOp::create(builder, builder.getI64Type(), value); }

  template <typename Op>
  Value apply(Value a, Value b) {
    return Op::create(builder, a, b);
  }

  /// Shrinks the interior to where `condition` holds. It is the iterations that start at or after
  /// `from` and end by `until`. Without `mayDelay`, one that fails in the first iteration empties
  /// it.
  void narrow(const Linear &condition, Value &from, Value &until, bool mayDelay) {
    Value rest = constant(condition.low);
    for (auto [value, scale] : condition.scalars)
      if (value != loop.getInductionVar())
        rest = apply<arith::AddIOp>(rest, apply<arith::MulIOp>(widen(value), constant(scale)));
    int64_t rate = slope(condition);
    if (rate > 0 && mayDelay) {
      // Division rounds a negative quotient up, which only delays the interior.
      Value first = apply<arith::SubIOp>(constant(rate - 1), rest);
      from = apply<arith::MaxSIOp>(from, apply<arith::DivSIOp>(first, constant(rate)));
    } else if (rate < 0) {
      // Here rounding up would be wrong, so a negative quotient loses one.
      Value last = apply<arith::DivSIOp>(rest, constant(-rate));
      last = apply<arith::SubIOp>(last, rate == -1 ? constant(0) : isNegative(rest));
      until = apply<arith::MinSIOp>(until, apply<arith::AddIOp>(last, constant(step)));
    } else {
      Value first = apply<arith::MulIOp>(widen(loop.getLowerBound()), constant(rate));
      Value fails = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                          apply<arith::AddIOp>(first, rest), constant(0));
      until = arith::SelectOp::create(builder, fails, widen(loop.getLowerBound()), until);
    }
  }

  /// 1 or 0.
  Value isNegative(Value value) { return apply<arith::ShRUIOp>(value, constant(63)); }

  /// The last multiple of the step past `lower` that is at most `limit`, or `lower`, as an i32.
  Value roundDown(Value limit, Value lower) {
    Value span = apply<arith::MaxSIOp>(apply<arith::SubIOp>(limit, lower), constant(0));
    Value whole = apply<arith::MulIOp>(apply<arith::DivSIOp>(span, constant(step)), constant(step));
    return arith::TruncIOp::create(builder, builder.getI32Type(),
                                   apply<arith::AddIOp>(lower, whole));
  }

  /// Moves the iterations before `end` to a copy in front of the loop.
  IRMapping peelUntil(Value end) {
    IRMapping mapping;
    auto front = cast<scf::ForOp>(builder.clone(*loop, mapping));
    front.setUpperBound(end);
    loop.setLowerBound(end);
    loop.getInitArgsMutable().assign(front.getResults());
    return mapping;
  }

  scf::ForOp loop;
  int64_t step;
  ImplicitLocOpBuilder builder;
  SmallVector<arith::SelectOp> selects;
  Conditions conditions;
};

struct SplitMaskedLoops : impl::SplitMaskedLoopsBase<SplitMaskedLoops> {
  void runOnOperation() override {
    IndexAnalysis indices(getOperation());
    SmallVector<std::pair<scf::ForOp, int64_t>> loops;
    getOperation().walk([&](scf::ForOp loop) {
      std::optional<int64_t> step = getConstantIntValue(loop.getStep());
      if (step && loop.getStep().getType().isInteger(32) && !loop.getUnsignedCmp() &&
          !loop.getOps<DotOp>().empty() && !isShort(loop, *step, indices))
        loops.emplace_back(loop, *step);
    });
    for (auto [loop, step] : loops)
      LoopSplitter(loop, step).run();
  }
};

} // namespace

void addSplitMaskedLoopsPasses(OpPassManager &modulePasses) {
  modulePasses.addNestedPass<func::FuncOp>(createSplitMaskedLoops());
  addSimplifyPasses(modulePasses);
}

} // namespace tritonc::tile
