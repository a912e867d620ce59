// Rewrites that the index analysis justifies, and those that keep uniform values scalar.

#include "Tile/Analysis/IndexAnalysis.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_SIMPLIFYINDICES
#include "Tile/Transforms/Passes.h.inc"

namespace {

bool isUniform(Value value) {
  SplatElementsAttr constant;
  return !isa<TensorType>(value.getType()) || value.getDefiningOp<SplatOp>() ||
         matchPattern(value, m_Constant(&constant));
}

Value scalarOf(OpBuilder &builder, Value uniform) {
  if (auto splat = uniform.getDefiningOp<SplatOp>())
    return splat.getSource();
  if (SplatElementsAttr constant; matchPattern(uniform, m_Constant(&constant)))
    return arith::ConstantOp::create(builder, uniform.getLoc(),
                                     constant.getSplatValue<TypedAttr>());
  return uniform;
}

/// `splat(a) * splat(b)` becomes `splat(a * b)`.
void scalarize(Operation *op) {
  if (!op->hasTrait<OpTrait::Elementwise>() || isa<HintOp>(op) || op->getNumResults() != 1 ||
      !isa<TensorType>(op->getResult(0).getType()) || !llvm::all_of(op->getOperands(), isUniform))
    return;
  OpBuilder builder(op);
  for (OpOperand &operand : op->getOpOperands())
    operand.set(scalarOf(builder, operand.get()));
  Value result = op->getResult(0);
  Type tile = result.getType();
  result.setType(getElementTypeOrSelf(tile));
  builder.setInsertionPointAfter(op);
  auto splat = SplatOp::create(builder, op->getLoc(), tile, result);
  result.replaceAllUsesExcept(splat, splat);
}

/// `a - a // b * b` becomes `a % b`, whose range and runs the analyses know.
void recognizeRemainder(arith::SubIOp difference) {
  auto product = difference.getRhs().getDefiningOp<arith::MulIOp>();
  for (unsigned side = 0; product && side < 2; ++side) {
    Operation *quotient = product->getOperand(side).getDefiningOp();
    Value a = difference.getLhs(), b = product->getOperand(1 - side);
    if (!isa_and_nonnull<arith::DivSIOp, arith::DivUIOp>(quotient) ||
        quotient->getOperand(0) != a || quotient->getOperand(1) != b)
      continue;
    ImplicitLocOpBuilder builder(difference.getLoc(), difference);
    return difference.replaceAllUsesWith(isa<arith::DivSIOp>(quotient)
                                             ? arith::RemSIOp::create(builder, a, b).getResult()
                                             : arith::RemUIOp::create(builder, a, b).getResult());
  }
}

/// Whether `mask` is false wherever `index` is less than `least`.
bool excludesBelow(Value mask, Value index, int64_t least) {
  constexpr unsigned kMostTerms = 16;
  SmallVector<Value> terms = {mask};
  for (unsigned next = 0; next < std::min<size_t>(terms.size(), kMostTerms); ++next) {
    if (auto both = terms[next].getDefiningOp<arith::AndIOp>())
      llvm::append_range(terms, both.getOperands());
    auto compare = terms[next].getDefiningOp<arith::CmpIOp>();
    APInt bound;
    if (!compare || compare.getPredicate() != arith::CmpIPredicate::sge ||
        !matchPattern(compare.getRhs(), m_ConstantInt(&bound)) || bound.slt(least))
      continue;
    auto widened = compare.getLhs().getDefiningOp<arith::ExtSIOp>();
    if ((widened ? widened.getIn() : compare.getLhs()) == index)
      return true;
  }
  return false;
}

/// Whether masks discard all that is computed from the elements of `value` which `excludes` names.
bool isMaskedOff(Value value, function_ref<bool(Value)> excludes) {
  llvm::SetVector<Value> reached;
  reached.insert(value);
  for (unsigned next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      unsigned number = use.getOperandNumber();
      auto load = dyn_cast<LoadOp>(user);
      if ((load && number == 0 && load.getMask() && excludes(load.getMask())) ||
          (isa<arith::SelectOp>(user) && number == 1 && excludes(user->getOperand(0))) ||
          (isa<arith::AndIOp>(user) && excludes(user->getOperand(1 - number))))
        continue;
      bool isDivisor =
          number == 1 && isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(user);
      if (isDivisor || !(isa<AddPtrOp>(user) || isa<arith::ArithDialect>(user->getDialect())))
        return false;
      reached.insert_range(user->getResults());
    }
  return true;
}

/// A part of a concatenation is indexed by `(i - start) % n` under the mask `i >= start`. Only an
/// unsigned remainder keeps its runs, and it differs just where the mask is clear.
void dropMaskedSign(Operation *op) {
  auto shifted = op->getOperand(0).getDefiningOp<arith::AddIOp>();
  APInt shift, divisor;
  if (!shifted || !matchPattern(shifted.getRhs(), m_ConstantInt(&shift)) || !shift.isNegative() ||
      shift.isMinSignedValue() || !matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) ||
      !divisor.isStrictlyPositive())
    return;
  auto excludes = [&](Value mask) {
    return excludesBelow(mask, shifted.getLhs(), -shift.getSExtValue());
  };
  if (!isMaskedOff(op->getResult(0), excludes))
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value a = op->getOperand(0), b = op->getOperand(1);
  op->getResult(0).replaceAllUsesWith(isa<arith::DivSIOp>(op)
                                          ? arith::DivUIOp::create(builder, a, b).getResult()
                                          : arith::RemUIOp::create(builder, a, b).getResult());
}

/// An equal value that is cheaper than the result of `op`, or null.
Value findCheaper(Operation *op, const IndexAnalysis &indices) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type type = op->getResult(0).getType();
  IndexFacts facts = indices.factsOf(op->getResult(0));
  if (const APInt *only = facts.range.getSingleElement(); only && !isa<arith::ConstantOp>(op))
    return createScalarOrSplatConstant(builder, op->getLoc(), type, *only);
  if (!isa<arith::DivSIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return {};

  Value a = op->getOperand(0), b = op->getOperand(1);
  llvm::ConstantRange x = indices.factsOf(a).range, y = indices.factsOf(b).range;
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op)) {
    bool isFirstLess = x.getSignedMax().sle(y.getSignedMin());
    if (isFirstLess || y.getSignedMax().sle(x.getSignedMin()))
      return isFirstLess == isa<arith::MinSIOp>(op) ? a : b;
    return {};
  }
  if (!x.isAllNonNegative() || !y.isAllNonNegative())
    return {};
  if (isa<arith::DivSIOp>(op))
    return arith::DivUIOp::create(builder, a, b);
  return x.getSignedMax().slt(y.getSignedMin()) ? a : arith::RemUIOp::create(builder, a, b);
}

struct SimplifyIndices : impl::SimplifyIndicesBase<SimplifyIndices> {
  void runOnOperation() override {
    getOperation().walk(recognizeRemainder);
    getOperation().walk([](Operation *op) {
      if (isa<arith::DivSIOp, arith::RemSIOp>(op))
        dropMaskedSign(op);
    });
    IndexAnalysis indices(getOperation());
    SmallVector<std::pair<Value, Value>> replacements;
    getOperation().walk([&](Operation *op) {
      if (isa<RangeOp>(op) ||
          (isa<arith::ArithDialect>(op->getDialect()) && op->getNumResults() == 1))
        if (Value cheaper = findCheaper(op, indices))
          replacements.emplace_back(op->getResult(0), cheaper);
    });
    // Backwards, because a replacement may be an earlier value that is itself replaced.
    for (auto [value, cheaper] : llvm::reverse(replacements))
      value.replaceAllUsesWith(cheaper);
    getOperation().walk(scalarize);
  }
};

} // namespace

} // namespace tritonc::tile
