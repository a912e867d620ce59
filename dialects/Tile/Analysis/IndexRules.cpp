// The rule of each op in the index analysis.
//
// Most rules rest on aligned runs: n consecutive integers of which the first is a multiple of n.
// Such a run differs only in its low bits, so it straddles no multiple of n. It cannot overflow,
// and it lies on one side of any bound that n divides:
//
//   [32, 33, 34, 35] < 36   all true        [32, 33, 34, 35] % 12   [8, 9, 10, 11]
//
// Division truncates, so its rules need a dividend that is not negative: [-4, -3, -2, -1] / 4 is
// [-1, 0, 0, 0].

#include "Tile/Analysis/IndexRules.h"

#include "Tile/IR/Atomics.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/InstrTypes.h"

using namespace mlir;
using llvm::ConstantRange;

namespace tritonc::tile {
namespace {

int64_t product(int64_t a, int64_t b) { return std::min(a * b, kMaxDivisibility); }

/// The length of aligned runs of integers along an axis.
int64_t alignedRun(const IndexFacts &facts, unsigned axis) {
  int64_t halfRange = int64_t{1} << std::min(facts.range.getBitWidth() - 1, 30U);
  return std::min({facts.axes[axis].contiguity, facts.axes[axis].divisibility, halfRange});
}

/// The length of aligned runs of `a` over which `b` is one multiple of that length.
int64_t runBetweenMultiples(const IndexFacts &a, const IndexFacts &b, unsigned axis) {
  return std::min({alignedRun(a, axis), b.axes[axis].constancy, b.divisibility});
}

/// The lowest bits of a constant that are all set, as a count of the values that they can hold.
int64_t lowOnes(const IndexFacts &facts) {
  std::optional<int64_t> value = facts.constant();
  return value ? divisibilityOf(~*value) : 1;
}

void widen(int64_t &run, int64_t other) { run = std::max(run, other); }

/// What any elementwise op keeps: equal operands give equal results.
IndexFacts elementwise(Type type, ArrayRef<IndexFacts> operands) {
  IndexFacts result = IndexFacts::unknown(type);
  for (auto [axis, size] : llvm::enumerate(shapeOf(type))) {
    result.axes[axis].constancy = size;
    for (const IndexFacts &operand : operands)
      if (!operand.axes.empty())
        result.axes[axis].constancy =
            std::min(result.axes[axis].constancy, operand.axes[axis].constancy);
  }
  return result;
}

/// Gives `result` runs of `length` whose first elements are as divisible as those of both operands.
void setRuns(IndexFacts &result, unsigned axis, int64_t length, const IndexFacts &a,
             const IndexFacts &b) {
  result.axes[axis].contiguity = length;
  result.axes[axis].divisibility =
      std::min(a.divisibilityAt(axis, length), b.divisibilityAt(axis, length));
}

IndexFacts sum(Type type, const IndexFacts &a, const IndexFacts &b, bool subtracts) {
  IndexFacts result = elementwise(type, {a, b});
  result.divisibility = std::min(a.divisibility, b.divisibility);
  for (auto [axis, along] : llvm::enumerate(result.axes)) {
    auto combine = [&, axis = axis](int64_t AxisFacts::*run) {
      const AxisFacts &x = a.axes[axis], &y = b.axes[axis];
      return std::max(std::min(x.*run, y.constancy), subtracts ? 1 : std::min(x.constancy, y.*run));
    };
    setRuns(result, axis, combine(&AxisFacts::contiguity), a, b);
    along.likelyContiguity = combine(&AxisFacts::likelyContiguity);
  }
  return result;
}

IndexFacts multiply(Type type, const IndexFacts &a, const IndexFacts &b) {
  if (a.constant() == 1 || b.constant() == 1)
    return a.constant() == 1 ? b : a;
  IndexFacts result = elementwise(type, {a, b});
  result.divisibility = product(a.divisibility, b.divisibility);
  return result;
}

IndexFacts divide(Type type, const IndexFacts &a, const IndexFacts &b, bool isSigned) {
  if (b.constant() == 1)
    return a;
  IndexFacts result = elementwise(type, {a, b});
  if (std::optional<int64_t> divisor = b.constant(); divisor > 0 && llvm::isPowerOf2_64(*divisor))
    result.divisibility = std::max<int64_t>(a.divisibility / *divisor, 1);
  if (!isSigned || a.isNonNegative())
    for (auto [axis, along] : llvm::enumerate(result.axes))
      widen(along.constancy, runBetweenMultiples(a, b, axis));
  return result;
}

IndexFacts remainder(Type type, const IndexFacts &a, const IndexFacts &b, bool isSigned) {
  IndexFacts result = elementwise(type, {a, b});
  result.divisibility = std::min(a.divisibility, b.divisibility);
  auto period = static_cast<int64_t>(llvm::bit_floor(
      b.range.getUnsignedMax().getLimitedValue(static_cast<uint64_t>(kMaxDivisibility))));
  for (auto [axis, along] : llvm::enumerate(result.axes)) {
    if (!isSigned || a.isNonNegative())
      setRuns(result, axis, runBetweenMultiples(a, b, axis), a, b);
    along.likelyContiguity =
        std::min({a.axes[axis].likelyContiguity, b.axes[axis].constancy, period});
  }
  return result;
}

IndexFacts shift(Type type, const IndexFacts &a, const IndexFacts &count, bool isLeft) {
  if (count.constant() == 0)
    return a;
  IndexFacts result = elementwise(type, {a, count});
  int64_t factor = int64_t{1} << count.range.getUnsignedMin().getLimitedValue(30);
  if (isLeft) {
    result.divisibility = product(a.divisibility, factor);
    return result;
  }
  result.divisibility =
      std::max<int64_t>(a.divisibility >> count.range.getUnsignedMax().getLimitedValue(31), 1);
  for (auto [axis, along] : llvm::enumerate(result.axes))
    widen(along.constancy, std::min({alignedRun(a, axis), count.axes[axis].constancy, factor}));
  return result;
}

/// A mask either clears the bits in which a run differs, or keeps them.
IndexFacts bitwiseAnd(Type type, const IndexFacts &a, const IndexFacts &b) {
  if (a.constant() && !b.constant())
    return bitwiseAnd(type, b, a);
  IndexFacts result = elementwise(type, {a, b});
  result.divisibility = std::max(a.divisibility, b.divisibility);
  for (auto [axis, along] : llvm::enumerate(result.axes)) {
    widen(along.constancy,
          std::max(runBetweenMultiples(a, b, axis), runBetweenMultiples(b, a, axis)));
    along.contiguity = std::min(alignedRun(a, axis), lowOnes(b));
    along.divisibility = a.divisibilityAt(axis, along.contiguity);
    along.likelyContiguity = std::min(a.axes[axis].likelyContiguity, lowOnes(b));
  }
  return result;
}

/// `or` and `xor` keep a run if the other operand's low bits are clear.
IndexFacts bitwiseMerge(Type type, const IndexFacts &a, const IndexFacts &b) {
  IndexFacts result = elementwise(type, {a, b});
  result.divisibility = std::min(a.divisibility, b.divisibility);
  for (unsigned axis = 0; axis < result.axes.size(); ++axis)
    setRuns(result, axis,
            std::max(runBetweenMultiples(a, b, axis), runBetweenMultiples(b, a, axis)), a, b);
  return result;
}

/// Each element comes from `a` or from `b`. `condition` says which, if it is known.
IndexFacts choose(Type type, const IndexFacts &a, const IndexFacts &b,
                  const IndexFacts *condition = nullptr) {
  if (condition && condition->constant())
    return *condition->constant() ? a : b;
  IndexFacts result = IndexFacts::either(a, b);
  for (auto [axis, size] : llvm::enumerate(shapeOf(type))) {
    AxisFacts &along = result.axes[axis];
    int64_t sameChoice = along.constancy;
    if (condition)
      sameChoice = condition->axes.empty() ? size : condition->axes[axis].constancy;
    setRuns(result, axis, std::min(along.contiguity, sameChoice), a, b);
    along.constancy = std::min(along.constancy, sameChoice);
    along.likelyContiguity = std::max(a.axes[axis].likelyContiguity, b.axes[axis].likelyContiguity);
  }
  return result;
}

llvm::CmpInst::Predicate toLLVM(arith::CmpIPredicate predicate) {
  using P = llvm::CmpInst;
  static constexpr std::array predicates = {P::ICMP_EQ,  P::ICMP_NE,  P::ICMP_SLT, P::ICMP_SLE,
                                            P::ICMP_SGT, P::ICMP_SGE, P::ICMP_ULT, P::ICMP_ULE,
                                            P::ICMP_UGT, P::ICMP_UGE};
  return predicates[static_cast<size_t>(predicate)];
}

/// The length of runs of `a` that lie on one side of `bound`. The sides meet just below the bound
/// for `<` and `>=`, and just above it for `<=` and `>`.
int64_t runOnOneSide(const IndexFacts &a, const IndexFacts &bound, unsigned axis, bool meetBelow) {
  return meetBelow ? runBetweenMultiples(a, bound, axis)
                   : std::min(alignedRun(a, axis), lowOnes(bound));
}

IndexFacts compare(arith::CmpIOp op, const IndexFacts &a, const IndexFacts &b) {
  using P = llvm::CmpInst;
  IndexFacts result = elementwise(op.getType(), {a, b});
  P::Predicate predicate = toLLVM(op.getPredicate());
  if (a.range.icmp(predicate, b.range))
    result.range = ConstantRange(APInt(1, 1));
  else if (a.range.icmp(P::getInversePredicate(predicate), b.range))
    result.range = ConstantRange(APInt(1, 0));
  if (P::isEquality(predicate))
    return result;
  bool meetBelow =
      llvm::is_contained({P::ICMP_SLT, P::ICMP_ULT, P::ICMP_SGE, P::ICMP_UGE}, predicate);
  for (auto [axis, along] : llvm::enumerate(result.axes))
    widen(along.constancy,
          std::max(runOnOneSide(a, b, axis, meetBelow), runOnOneSide(b, a, axis, !meetBelow)));
  return result;
}

/// A run that wraps around in the narrow type comes apart in the wide one.
IndexFacts extend(const IndexFacts &a, unsigned bits, bool isSigned) {
  unsigned narrow = a.range.getBitWidth();
  if (bits == narrow)
    return a;
  IndexFacts result = a;
  result.range = isSigned ? a.range.signExtend(bits) : a.range.zeroExtend(bits);
  APInt last = isSigned ? APInt::getSignedMaxValue(narrow) : APInt::getMaxValue(narrow);
  if (a.range.contains(last) && a.range.contains(last + 1))
    for (unsigned axis = 0; axis < a.axes.size(); ++axis)
      setRuns(result, axis, alignedRun(a, axis), a, a);
  return result;
}

IndexFacts addToPointer(Type type, const IndexFacts &pointer, const IndexFacts &offset) {
  IndexFacts bytes = extend(offset, 64, /*isSigned=*/true);
  bytes.unit = pointer.unit;
  bytes.divisibility = product(bytes.divisibility, bytes.unit);
  for (AxisFacts &along : bytes.axes)
    along.divisibility = product(along.divisibility, bytes.unit);
  return sum(type, pointer, bytes, /*subtracts=*/false);
}

IndexFacts castPointer(Type type, const IndexFacts &a) {
  IndexFacts result = elementwise(type, {a});
  result.divisibility = a.divisibility;
  if (result.unit == a.unit)
    result.axes = a.axes;
  return result;
}

/// A tile of the elements of `a`, whose axis `i` runs along axis `sources[i]` of `a`, if any.
IndexFacts rearrange(Type type, const IndexFacts &a, ArrayRef<int> sources) {
  IndexFacts result = a;
  result.axes.assign(sources.size(), AxisFacts{});
  for (auto [along, source, size] : llvm::zip(result.axes, sources, shapeOf(type))) {
    if (source < 0)
      continue;
    along.contiguity = std::min(a.axes[source].contiguity, size);
    along.divisibility = a.divisibilityAt(source, along.contiguity);
    along.constancy = std::min(a.axes[source].constancy, size);
    along.likelyContiguity = std::min(a.axes[source].likelyContiguity, size);
  }
  return result;
}

/// Keeps the first `count` axes of `a`.
IndexFacts keepAxes(Type type, const IndexFacts &a, size_t count) {
  SmallVector<int> sources(shapeOf(type).size(), -1);
  std::iota(sources.begin(), sources.begin() + static_cast<ptrdiff_t>(count), 0);
  return rearrange(type, a, sources);
}

IndexFacts repeat(Type type, const IndexFacts &a, ArrayRef<int64_t> from) {
  IndexFacts result = keepAxes(type, a, from.size());
  for (auto [axis, size] : llvm::enumerate(shapeOf(type)))
    if (from.empty() || from[axis] == 1)
      result.axes[axis].constancy = size;
  return result;
}

IndexFacts ofRange(RangeOp op) {
  IndexFacts result = IndexFacts::unknown(op.getType());
  int64_t size = elementCount(op.getType());
  APInt first(32, op.getStart(), /*isSigned=*/true);
  result.range = ConstantRange(first, first + size);
  result.axes[0].contiguity = size;
  result.axes[0].divisibility = divisibilityOf(op.getStart());
  return result;
}

IndexFacts ofConstant(arith::ConstantOp op) {
  auto elements = dyn_cast<ElementsAttr>(op.getValue());
  if (elements && !elements.isSplat())
    return IndexFacts::unknown(op.getType());
  IndexFacts result = elementwise(op.getType(), {});
  if (APInt value; matchPattern(op.getValue(), m_ConstantInt(&value)))
    result.range = ConstantRange(value);
  return result;
}

/// The strongest promise of one kind in a chain of hints.
int64_t promised(HintOp hint, HintKind kind, unsigned axis) {
  int64_t strongest = 1;
  for (; hint; hint = hint.getSource().getDefiningOp<HintOp>())
    if (hint.getKind() == kind && axis < hint.getValues().size() && hint.getValues()[axis] > 0)
      widen(strongest, divisibilityOf(hint.getValues()[axis]));
  return strongest;
}

/// `tl.multiple_of` speaks of the first element of each run, and programs apply it to runs that
/// cannot be proved, and to every axis at once. It is believed only where the runs are not in
/// doubt.
IndexFacts applyHints(HintOp hint, IndexFacts facts) {
  if (facts.axes.empty())
    widen(facts.divisibility, promised(hint, HintKind::Divisibility, 0));
  for (auto [axis, size] : llvm::enumerate(shapeOf(hint.getType()))) {
    AxisFacts &along = facts.axes[axis];
    widen(along.constancy, std::min(promised(hint, HintKind::Constancy, axis), size));
    if (int64_t run = std::min(promised(hint, HintKind::Contiguity, axis), size); run > 1) {
      widen(along.contiguity, run);
      along.likelyContiguity = along.contiguity;
    }
  }
  for (auto [axis, along] : llvm::enumerate(facts.axes))
    if (along.contiguity == along.likelyContiguity && (along.contiguity > 1 || !facts.hasRuns()))
      widen(along.divisibility, promised(hint, HintKind::Divisibility, axis));
  return facts;
}

IndexFacts withRange(IndexFacts facts, const ConstantRange &range) {
  facts.range = range.isEmptySet() ? ConstantRange::getFull(range.getBitWidth()) : range;
  return facts;
}

std::optional<IndexFacts> inferBinary(Operation *op, const IndexFacts &a, const IndexFacts &b) {
  Type type = op->getResult(0).getType();
  const ConstantRange &x = a.range, &y = b.range;
  return llvm::TypeSwitch<Operation *, std::optional<IndexFacts>>(op)
      .Case([&](arith::AddIOp) { return withRange(sum(type, a, b, false), x.add(y)); })
      .Case([&](arith::SubIOp) { return withRange(sum(type, a, b, true), x.sub(y)); })
      .Case([&](arith::MulIOp) { return withRange(multiply(type, a, b), x.multiply(y)); })
      .Case([&](arith::DivSIOp) { return withRange(divide(type, a, b, true), x.sdiv(y)); })
      .Case([&](arith::DivUIOp) { return withRange(divide(type, a, b, false), x.udiv(y)); })
      .Case([&](arith::RemSIOp) { return withRange(remainder(type, a, b, true), x.srem(y)); })
      .Case([&](arith::RemUIOp) { return withRange(remainder(type, a, b, false), x.urem(y)); })
      .Case([&](arith::ShLIOp) { return withRange(shift(type, a, b, true), x.shl(y)); })
      .Case([&](arith::ShRSIOp) { return withRange(shift(type, a, b, false), x.ashr(y)); })
      .Case([&](arith::ShRUIOp) { return withRange(shift(type, a, b, false), x.lshr(y)); })
      .Case([&](arith::AndIOp) { return withRange(bitwiseAnd(type, a, b), x.binaryAnd(y)); })
      .Case([&](arith::OrIOp) { return withRange(bitwiseMerge(type, a, b), x.binaryOr(y)); })
      .Case([&](arith::XOrIOp) { return withRange(bitwiseMerge(type, a, b), x.binaryXor(y)); })
      .Case([&](arith::MinSIOp) { return withRange(choose(type, a, b), x.smin(y)); })
      .Case([&](arith::MaxSIOp) { return withRange(choose(type, a, b), x.smax(y)); })
      .Case([&](arith::MinUIOp) { return withRange(choose(type, a, b), x.umin(y)); })
      .Case([&](arith::MaxUIOp) { return withRange(choose(type, a, b), x.umax(y)); })
      .Case([&](arith::CmpIOp comparison) { return compare(comparison, a, b); })
      .Case([&](AddPtrOp) { return addToPointer(type, a, b); })
      .Case([&](JoinOp) { return keepAxes(type, IndexFacts::either(a, b), a.axes.size()); })
      .Case([&](GatherOp) { return keepAxes(type, a, 0); })
      .Default(std::nullopt);
}

std::optional<IndexFacts> inferUnary(Operation *op, const IndexFacts &a) {
  Type type = op->getResult(0).getType();
  ArrayRef<int64_t> from = shapeOf(op->getOperand(0).getType());
  return llvm::TypeSwitch<Operation *, std::optional<IndexFacts>>(op)
      .Case([&](arith::ExtSIOp) { return extend(a, elementBits(type), true); })
      .Case([&](arith::ExtUIOp) { return extend(a, elementBits(type), false); })
      .Case([&](arith::TruncIOp) { return withRange(a, a.range.truncate(elementBits(type))); })
      .Case([&](PtrCastOp) { return castPointer(type, a); })
      .Case([&](HintOp hint) { return applyHints(hint, a); })
      .Case<SplatOp, BroadcastOp>([&](auto) { return repeat(type, a, from); })
      .Case<SplitOp, ItemOp>([&](auto) { return keepAxes(type, a, shapeOf(type).size()); })
      .Case([&](TransposeOp transpose) { return rearrange(type, a, transpose.getOrder()); })
      .Case([&](ReshapeOp) { return rearrange(type, a, reshapeSources(from, shapeOf(type))); })
      .Default(std::nullopt);
}

IndexFacts applyRule(Operation *op, ArrayRef<IndexFacts> operands) {
  Type type = op->getResult(0).getType();
  if (operands.size() == 1)
    if (std::optional<IndexFacts> facts = inferUnary(op, operands[0]))
      return *facts;
  if (operands.size() == 2)
    if (std::optional<IndexFacts> facts = inferBinary(op, operands[0], operands[1]))
      return *facts;
  if (isa<arith::SelectOp>(op))
    return choose(type, operands[1], operands[2], operands.data());
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return ofConstant(constant);
  if (auto range = dyn_cast<RangeOp>(op))
    return ofRange(range);
  if (isa<ProgramIdOp, NumProgramsOp>(op)) {
    ConstantRange ids(APInt(32, 0), APInt::getSignedMaxValue(32));
    return withRange({}, isa<ProgramIdOp>(op) ? ids : ids.add(APInt(32, 1)));
  }
  auto load = dyn_cast<LoadOp>(op);
  if (op->hasTrait<OpTrait::Elementwise>() || (load && !isFreshLoad(load)))
    return elementwise(type, operands);
  return IndexFacts::unknown(type);
}

/// Spreads what one fact implies to the others.
void complete(IndexFacts &facts, ArrayRef<int64_t> shape) {
  std::optional<int64_t> constant = facts.constant();
  if (constant)
    widen(facts.divisibility, divisibilityOf(*constant));
  for (const AxisFacts &along : facts.axes)
    widen(facts.divisibility,
          along.contiguity == 1 ? along.divisibility : std::min(along.divisibility, facts.unit));
  for (auto [along, size] : llvm::zip(facts.axes, shape)) {
    widen(along.divisibility, facts.divisibility);
    widen(along.likelyContiguity, along.contiguity);
    if (constant)
      along.constancy = size;
  }
}

} // namespace

IndexFacts inferFacts(Operation *op, ArrayRef<IndexFacts> operands) {
  IndexFacts facts = applyRule(op, operands);
  complete(facts, shapeOf(op->getResult(0).getType()));
  return facts;
}

SmallVector<int> reshapeSources(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  SmallVector<int> sources(to.size(), -1);
  for (size_t axis = 0; axis < to.size(); ++axis)
    for (size_t source = 0; source < from.size(); ++source)
      if (to[axis] > 1 && from[source] > 1 &&
          llvm::product_of(to.drop_front(axis + 1)) ==
              llvm::product_of(from.drop_front(source + 1)))
        sources[axis] = static_cast<int>(source);
  return sources;
}

} // namespace tritonc::tile
