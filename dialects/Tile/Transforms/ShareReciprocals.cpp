// `x / y[:, None]` needs one reciprocal per row, not per element. The reciprocal of a subnormal
// overflows and that of a huge number is subnormal, so both operands are first scaled by a power of
// two: x / y = (x * s) * (1 / (y * s)). That is within the two units in the last place that an f32
// division is allowed.

#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_SHARERECIPROCALS
#include "Tile/Transforms/Passes.h.inc"

namespace {

void shareReciprocal(arith::DivFOp division) {
  Operation *repeat = division.getRhs().getDefiningOp();
  if (!isa_and_nonnull<SplatOp, BroadcastOp>(repeat) || !getElementTypeOrSelf(division).isF32())
    return;
  ImplicitLocOpBuilder builder(division.getLoc(), division);
  Value divisor = repeat->getOperand(0);
  auto constant = [&](float value) -> Value {
    TypedAttr attribute = builder.getF32FloatAttr(value);
    if (auto type = dyn_cast<ShapedType>(divisor.getType()))
      attribute = DenseElementsAttr::get(type, attribute);
    return arith::ConstantOp::create(builder, attribute);
  };
  auto multiplyByRepeated = [&](Value tile, Value factor) -> Value {
    Operation *repeated = builder.clone(*repeat);
    repeated->setOperand(0, factor);
    return arith::MulFOp::create(builder, tile, repeated->getResult(0));
  };

  Value size = math::AbsFOp::create(builder, divisor);
  Value isTiny =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, size, constant(0x1p-126F));
  Value isHuge =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, size, constant(0x1p126F));
  Value scale = arith::SelectOp::create(builder, isHuge, constant(0.25F), constant(1));
  scale = arith::SelectOp::create(builder, isTiny, constant(0x1p24F), scale);
  Value scaled = arith::MulFOp::create(builder, divisor, scale);
  Value reciprocal = arith::DivFOp::create(builder, constant(1), scaled);
  division.replaceAllUsesWith(
      multiplyByRepeated(multiplyByRepeated(division.getLhs(), scale), reciprocal));
  division.erase();
}

struct ShareReciprocals : impl::ShareReciprocalsBase<ShareReciprocals> {
  void runOnOperation() override { getOperation()->walk(shareReciprocal); }
};

} // namespace

} // namespace tritonc::tile
