// A product's result that is scaled twice costs two multiplications an element. Where the scales
// together are still smaller than the tile, they go first, and what is left fuses into a sum:
//
//   sum += dot * rows[:, None] * s     ->     sum += dot * (rows * s)[:, None]
//
// Only scales that are loaded are taken, as those of quantized data are. A computed one, such as
// the reciprocal of a norm, is often so large that the two would overflow.

#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_COMBINESCALES
#include "Tile/Transforms/Passes.h.inc"

namespace {

struct Scaling {
  Value tile;
  /// What is repeated: a scalar, or a tile of the same rank.
  Value scale;
};

std::optional<Scaling> asScaling(arith::MulFOp product) {
  for (unsigned side : {1, 0})
    if (Operation *repeat = product ? product->getOperand(side).getDefiningOp() : nullptr;
        isa_and_nonnull<SplatOp, BroadcastOp>(repeat))
      return Scaling{product->getOperand(1 - side), repeat->getOperand(0)};
  return std::nullopt;
}

bool isLoaded(Value scale) {
  while (isa_and_nonnull<ReshapeOp, BroadcastOp, SplatOp, arith::ExtFOp>(scale.getDefiningOp()))
    scale = scale.getDefiningOp()->getOperand(0);
  return scale.getDefiningOp<LoadOp>();
}

bool isProduct(Value tile) {
  if (auto conversion = tile.getDefiningOp<arith::SIToFPOp>())
    tile = conversion.getIn();
  return tile.getDefiningOp<DotOp>();
}

void combine(arith::MulFOp product) {
  std::optional<Scaling> outer = asScaling(product);
  if (!outer || !outer->tile.hasOneUse() || !getElementTypeOrSelf(product).isF32())
    return;
  std::optional<Scaling> inner = asScaling(outer->tile.getDefiningOp<arith::MulFOp>());
  if (!inner || !isProduct(inner->tile) || !isLoaded(inner->scale) || !isLoaded(outer->scale) ||
      !llvm::all_of(product->getUsers(), llvm::IsaPred<arith::AddFOp>))
    return;
  auto whole = cast<RankedTensorType>(product.getType());
  SmallVector<int64_t> shape(whole.getRank(), 1);
  for (Value scale : {inner->scale, outer->scale})
    for (auto [side, own] : llvm::zip(shape, shapeOf(scale.getType())))
      side = std::max(side, own);
  RankedTensorType both = whole.clone(shape);
  if (both == whole)
    return;

  ImplicitLocOpBuilder builder(product.getLoc(), product);
  auto repeat = [&](Value value, RankedTensorType type) -> Value {
    if (!isa<RankedTensorType>(value.getType()))
      return SplatOp::create(builder, type, value);
    return value.getType() == type ? value : BroadcastOp::create(builder, type, value);
  };
  Value first = repeat(inner->scale, both), second = repeat(outer->scale, both);
  product->setOperands({inner->tile, repeat(arith::MulFOp::create(builder, first, second), whole)});
  outer->tile.getDefiningOp()->erase();
}

struct CombineScales : impl::CombineScalesBase<CombineScales> {
  void runOnOperation() override { getOperation()->walk(combine); }
};

} // namespace

} // namespace tritonc::tile
