// The front end keeps a dot's scales wherever the chip may have an instruction for them. Whether
// one fits also depends on the warps, the choices and the cuts, so the rest are expanded here.

#include "TileGPU/Transforms/Mma/ScaledDots.h"

#include "TileGPU/Transforms/Mma/DotPlans.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;

namespace tritonc::tilegpu {

static Value constantLike(ImplicitLocOpBuilder &builder, Value tile, uint64_t value) {
  auto type = cast<RankedTensorType>(tile.getType());
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(type, APInt(type.getElementTypeBitWidth(), value)));
}

template <typename Op>
static Value withConstant(ImplicitLocOpBuilder &builder, Value tile, uint64_t value) {
  return Op::create(builder, tile, constantLike(builder, tile, value));
}

template <typename Op>
static Value castTo(ImplicitLocOpBuilder &builder, Value tile, Type element) {
  return builder.createOrFold<Op>(tile::withElementType(tile.getType(), element), tile);
}

template <typename Op>
static Value shapeTo(ImplicitLocOpBuilder &builder, Value tile, Shape shape) {
  return builder.createOrFold<Op>(cast<RankedTensorType>(tile.getType()).clone(shape), tile);
}

/// Gives the right side the depth as its last axis, as the left has, or takes that back.
static Value turned(ImplicitLocOpBuilder &builder, Value tile, unsigned side) {
  SmallVector<int32_t> order(tile::shapeOf(tile.getType()).size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order.back(), order[order.size() - 2]);
  if (side == 0)
    return tile;
  auto last = tile.getDefiningOp<tile::TransposeOp>();
  return last && last.getOrder() == ArrayRef(order)
             ? last.getSource()
             : Value(tile::TransposeOp::create(builder, tile, order));
}

/// A tile of pairs, as one whose last axis is twice as long.
static Value flattenPairs(ImplicitLocOpBuilder &builder, Value pairs) {
  SmallVector<int64_t> shape(tile::shapeOf(pairs.getType()).drop_back());
  shape.back() *= 2;
  return shapeTo<tile::ReshapeOp>(builder, pairs, shape);
}

static Value interleave(ImplicitLocOpBuilder &builder, Value even, Value odd) {
  auto type = cast<RankedTensorType>(even.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape.push_back(2);
  return flattenPairs(builder, tile::JoinOp::create(builder, type.clone(shape), even, odd));
}

/// The pairs of bytes that the front end has packed into `words`, if it has.
static Value pairsBehind(Value words) {
  auto both = words.getDefiningOp<arith::OrIOp>();
  auto shift = both ? both.getRhs().getDefiningOp<arith::ShLIOp>() : nullptr;
  APInt distance;
  if (!shift || !matchPattern(shift.getRhs(), m_ConstantInt(&distance)) || distance != 8)
    return {};
  auto low = both.getLhs().getDefiningOp<arith::ExtUIOp>();
  auto high = shift.getLhs().getDefiningOp<arith::ExtUIOp>();
  auto split = low && high ? low.getIn().getDefiningOp<tile::SplitOp>() : nullptr;
  bool isPacked = split && low.getIn() == split.getFirst() && high.getIn() == split.getSecond() &&
                  tile::elementBits(low.getIn().getType()) == 8;
  return isPacked ? split.getSource() : Value();
}

Value buildScaleBytes(ImplicitLocOpBuilder &builder, tile::DotOp dot, unsigned side) {
  Value scales = turned(builder, dot.getScales()[side], side);
  if (tile::elementBits(scales.getType()) == 8)
    return scales;
  if (Value pairs = pairsBehind(scales))
    return flattenPairs(builder, pairs);
  auto byteAt = [&](unsigned bit) {
    return castTo<arith::TruncIOp>(builder, withConstant<arith::ShRUIOp>(builder, scales, bit),
                                   builder.getI8Type());
  };
  Value low = byteAt(0);
  return interleave(builder, low, byteAt(8));
}

/// Every E2M1 number is an E4M3 one. Only 0 and 0.5 do not just move their exponent.
static Value widenFp4(ImplicitLocOpBuilder &builder, Value bytes) {
  auto widen = [&](unsigned bit) -> Value {
    Value code = withConstant<arith::ShRUIOp>(builder, bytes, bit);
    Value size = withConstant<arith::AndIOp>(builder, code, 7);
    Value normal =
        withConstant<arith::ShLIOp>(builder, withConstant<arith::AddIOp>(builder, size, 12), 2);
    Value small = withConstant<arith::MulIOp>(builder, size, 0x30);
    Value isSmall = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, size,
                                          constantLike(builder, size, 2));
    Value sign =
        withConstant<arith::ShLIOp>(builder, withConstant<arith::AndIOp>(builder, code, 8), 4);
    return arith::OrIOp::create(builder, sign,
                                arith::SelectOp::create(builder, isSmall, small, normal));
  };
  Value low = widen(0);
  return castTo<arith::BitcastOp>(builder, interleave(builder, low, widen(4)),
                                  builder.getType<Float8E4M3FNType>());
}

/// An E8M0 byte is the exponent field of an f32, but 0 is 2^-127 and 255 is NaN.
static Value decodeE8M0(ImplicitLocOpBuilder &builder, Value bytes) {
  Value next = withConstant<arith::AddIOp>(builder, bytes, 1);
  Value isSpecial = arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, next,
                                          constantLike(builder, next, 2));
  auto shifted = [&](Value field, unsigned bit) {
    return withConstant<arith::ShLIOp>(
        builder, castTo<arith::ExtUIOp>(builder, field, builder.getI32Type()), bit);
  };
  Value exponent = shifted(bytes, 23);
  return castTo<arith::BitcastOp>(builder,
                                  arith::OrIOp::create(builder, exponent, shifted(isSpecial, 22)),
                                  builder.getF32Type());
}

static bool isFp4(Value factor) { return getElementTypeOrSelf(factor).isInteger(); }

static Value expandToBf16(ImplicitLocOpBuilder &builder, tile::DotOp dot, unsigned side) {
  Type f32 = builder.getF32Type();
  Value factor = turned(builder, dot.getOperand(side), side);
  if (isFp4(factor))
    factor = widenFp4(builder, factor);
  Value scales = buildScaleBytes(builder, dot, side);
  if (tile::elementBits(dot.getScales()[side].getType()) == 8)
    scales = decodeE8M0(builder, scales);
  else
    scales = castTo<tile::FloatCastOp>(
        builder, castTo<arith::BitcastOp>(builder, scales, builder.getType<Float8E4M3FNType>()),
        f32);
  Shape shape = tile::shapeOf(factor.getType());
  SmallVector<int64_t> runs(tile::shapeOf(scales.getType()));
  int64_t length = shape.back() / runs.back();
  runs.push_back(1);
  scales = shapeTo<tile::ReshapeOp>(builder, scales, runs);
  runs.back() = length;
  scales =
      shapeTo<tile::ReshapeOp>(builder, shapeTo<tile::BroadcastOp>(builder, scales, runs), shape);
  Value product =
      arith::MulFOp::create(builder, castTo<tile::FloatCastOp>(builder, factor, f32), scales);
  return turned(builder, castTo<arith::TruncFOp>(builder, product, builder.getBF16Type()), side);
}

/// Bytes that are read as fp8 are loaded as that, so that a product can read them where they land.
static void loadAsFp8(OpOperand &factor) {
  SmallVector<Operation *> chain;
  Value value = factor.get();
  while (value.hasOneUse() &&
         isa_and_nonnull<arith::BitcastOp, tile::TransposeOp>(value.getDefiningOp())) {
    chain.push_back(value.getDefiningOp());
    value = chain.back()->getOperand(0);
  }
  auto load = value.getDefiningOp<tile::LoadOp>();
  Type fp8 = getElementTypeOrSelf(factor.get());
  if (!load || !value.hasOneUse() || getElementTypeOrSelf(value) == fp8 ||
      (load.getOther() && !tile::isZero(load.getOther())))
    return;
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  value.setType(tile::withElementType(value.getType(), fp8));
  load.getPointerMutable().assign(
      castTo<tile::PtrCastOp>(builder, load.getPointer(), tile::PointerType::get(fp8)));
  if (load.getOther())
    load.getOtherMutable().assign(
        arith::ConstantOp::create(builder, builder.getZeroAttr(value.getType())));
  for (Operation *op : llvm::reverse(chain)) {
    op->getResult(0).setType(tile::withElementType(op->getResult(0).getType(), fp8));
    if (!isa<arith::BitcastOp>(op))
      continue;
    op->replaceAllUsesWith(op->getOperands());
    op->erase();
  }
}

void legalizeScaledDot(tile::DotOp dot, const Kernel &kernel) {
  ImplicitLocOpBuilder builder(dot.getLoc(), dot);
  if (!fitsGroups(dot, kernel)) {
    kernel.remark(dot, "this dot's scales are multiplied into bf16 factors");
    for (unsigned side : {0, 1})
      dot.setOperand(side, expandToBf16(builder, dot, side));
    return dot.getScalesMutable().clear();
  }
  // Beside fp8, the instruction wants fp4 with gaps, which threads may as well fill.
  bool isMixed = isFp4(dot.getLhs()) != isFp4(dot.getRhs());
  for (unsigned side : {0, 1}) {
    Value factor = dot.getOperand(side);
    if (!isFp4(factor))
      loadAsFp8(dot->getOpOperand(side));
    else if (isMixed)
      dot.setOperand(side, turned(builder, widenFp4(builder, turned(builder, factor, side)), side));
  }
}

} // namespace tritonc::tilegpu
