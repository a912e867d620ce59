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
