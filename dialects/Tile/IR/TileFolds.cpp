// Folds and canonical forms of the tile ops.

#include "Tile/IR/TileDialect.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tile {

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (!isa_and_nonnull<IntegerAttr, FloatAttr>(adaptor.getSource()))
    return {};
  return DenseElementsAttr::get(getType(), adaptor.getSource());
}

/// Rearranging a constant that repeats one value only changes its shape.
static OpFoldResult foldUniform(Attribute source, RankedTensorType type) {
  auto uniform = dyn_cast_or_null<SplatElementsAttr>(source);
  return uniform ? uniform.resizeSplat(type) : OpFoldResult();
}

static LogicalResult rearrangeSplat(Operation *op, PatternRewriter &rewriter) {
  auto splat = op->getOperand(0).getDefiningOp<SplatOp>();
  if (!splat)
    return failure();
  rewriter.replaceOpWithNewOp<SplatOp>(op, op->getResult(0).getType(), splat.getSource());
  return success();
}

/// Two broadcasts in a row are one, and so are two reshapes.
template <typename Op>
static OpFoldResult foldRepeated(Op op, Attribute source) {
  if (op.getSource().getType() == op.getType())
    return op.getSource();
  if (auto inner = op.getSource().template getDefiningOp<Op>()) {
    op.getSourceMutable().assign(inner.getSource());
    return op.getResult();
  }
  return foldUniform(source, op.getType());
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  return foldRepeated(*this, adaptor.getSource());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  return foldRepeated(*this, adaptor.getSource());
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (llvm::is_sorted(getOrder()))
    return getSource();
  if (auto inner = getSource().getDefiningOp<TransposeOp>()) {
    setOrder(llvm::map_to_vector(getOrder(), [&](int32_t axis) { return inner.getOrder()[axis]; }));
    getSourceMutable().assign(inner.getSource());
    return getResult();
  }
  return foldUniform(adaptor.getSource(), getType());
}

LogicalResult BroadcastOp::canonicalize(BroadcastOp op, PatternRewriter &rewriter) {
  return rearrangeSplat(op, rewriter);
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  return rearrangeSplat(op, rewriter);
}

LogicalResult TransposeOp::canonicalize(TransposeOp op, PatternRewriter &rewriter) {
  return rearrangeSplat(op, rewriter);
}

OpFoldResult AddPtrOp::fold(FoldAdaptor /*adaptor*/) {
  return isZero(getOffset()) ? getPointer() : OpFoldResult();
}

LogicalResult LoadOp::canonicalize(LoadOp op, PatternRewriter &rewriter) {
  bool alwaysSet = op.getMask() && matchPattern(op.getMask(), m_One());
  if (!alwaysSet && !(op.getOther() && isZero(op.getOther())))
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.getOtherMutable().clear();
    if (alwaysSet)
      op.getMaskMutable().clear();
  });
  return success();
}

LogicalResult StoreOp::canonicalize(StoreOp op, PatternRewriter &rewriter) {
  if (!op.getMask() || !matchPattern(op.getMask(), m_One()))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getMaskMutable().clear(); });
  return success();
}

/// `acc += dot(a, b)` becomes `dot(a, b, acc)`, so the sum stays in the matrix unit.
LogicalResult DotOp::canonicalize(DotOp op, PatternRewriter &rewriter) {
  if (!isZero(op.getAccumulator()) || !op->hasOneUse())
    return failure();
  OpOperand &use = *op->use_begin();
  Operation *sum = use.getOwner();
  // Programs add fp8 products outside the dot on purpose: the matrix unit keeps fewer bits.
  bool isFp8 = !op.isScaled() && isa<FloatType>(op.getLhs().getType().getElementType()) &&
               elementBits(op.getLhs().getType()) == 8;
  if (!isa<arith::AddFOp, arith::AddIOp>(sum) || sum->getBlock() != op->getBlock() || isFp8)
    return failure();
  rewriter.setInsertionPoint(sum);
  rewriter.replaceOp(sum, DotOp::create(rewriter, op.getLoc(), op.getType(), op.getLhs(),
                                        op.getRhs(), sum->getOperand(1 - use.getOperandNumber()),
                                        op.getScales(), op.getPrecision()));
  rewriter.eraseOp(op);
  return success();
}

} // namespace tritonc::tile
