// Half of a loaded tile is a load of half the addresses, and so on back to the ranges:
//
//   load(p + range(0, 64))     ->     load(p + range(0, 32)),  load(p + range(32, 64))
//
// Such halves keep their vectors, and no thread ever holds both. Any other tile is split as it lies
// in registers.

#include "TileGPU/Transforms/Resources/Halves.h"

#include "Tile/IR/Atomics.h"
#include "TileGPU/Analysis/Dataflow.h"

#include <numeric>

using namespace mlir;

namespace tritonc::tilegpu {

RankedTensorType halved(Type tile, unsigned axis) {
  SmallVector<int64_t> shape(tile::shapeOf(tile));
  shape[axis] /= 2;
  return cast<RankedTensorType>(tile).clone(shape);
}

/// The elements of one line along `axis` and of all axes within it.
static int64_t spanOf(Value tile, unsigned axis) {
  return llvm::product_of(tile::shapeOf(tile.getType()).drop_front(axis));
}

static Value reshape(OpBuilder &builder, Value tile, ArrayRef<int64_t> shape) {
  return tile::ReshapeOp::create(builder, tile.getLoc(),
                                 cast<RankedTensorType>(tile.getType()).clone(shape), tile);
}

static Value swapLastAxes(OpBuilder &builder, Value tile) {
  return tile::TransposeOp::create(builder, tile.getLoc(), tile, ArrayRef<int32_t>{0, 2, 1});
}

static Halves::Pair splitInRegisters(Value tile, unsigned axis) {
  OpBuilder builder(tile.getContext());
  builder.setInsertionPointAfterValue(tile);
  RankedTensorType half = halved(tile.getType(), axis);
  int64_t inner = spanOf(tile, axis) / 2, outer = half.getNumElements() / inner;
  Type flat = half.clone({outer, inner});
  auto split =
      tile::SplitOp::create(builder, tile.getLoc(), flat, flat,
                            swapLastAxes(builder, reshape(builder, tile, {outer, 2, inner})));
  return {reshape(builder, split.getFirst(), half.getShape()),
          reshape(builder, split.getSecond(), half.getShape())};
}

Value concatenate(OpBuilder &builder, Halves::Pair halves, unsigned axis) {
  auto half = cast<RankedTensorType>(halves[0].getType());
  int64_t inner = spanOf(halves[0], axis), outer = half.getNumElements() / inner;
  for (Value &each : halves)
    each = reshape(builder, each, {outer, inner});
  Value pairs = tile::JoinOp::create(builder, halves[0].getLoc(), half.clone({outer, inner, 2}),
                                     halves[0], halves[1]);
  SmallVector<int64_t> whole(half.getShape());
  whole[axis] *= 2;
  return reshape(builder, swapLastAxes(builder, pairs), whole);
}

/// Whether nothing as large as the tile has to be split for it.
static bool isWorthRecomputing(Value tile) {
  return llvm::all_of(pointwiseSources(tile), [&](Value source) {
    auto load = source.getDefiningOp<tile::LoadOp>();
    return load ? !tile::isFreshLoad(load)
                : tile::elementCount(source.getType()) < tile::elementCount(tile.getType());
  });
}

std::optional<unsigned> operandAxis(Operation *op, unsigned axis) {
  Value result = op->getResult(0);
  if (auto transpose = dyn_cast<tile::TransposeOp>(op))
    return transpose.getOrder()[axis];
  if (auto reshaped = dyn_cast<tile::ReshapeOp>(op)) {
    for (auto [from, side] : llvm::enumerate(reshaped.getSource().getType().getShape()))
      if (side > 1 && spanOf(reshaped.getSource(), from) == spanOf(result, axis))
        return from;
    return std::nullopt;
  }
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue()) ? std::optional(axis) : std::nullopt;
  bool keepsAxis = isa<tile::JoinOp>(op) ? axis + 1 < tile::shapeOf(result.getType()).size()
                                         : isa<tile::LoadOp>(op) || isPointwise(op);
  return keepsAxis ? std::optional(axis) : std::nullopt;
}

void adjustAttributes(Operation *copy, int64_t start, int64_t side) {
  auto type = cast<ShapedType>(copy->getResult(0).getType());
  if (auto range = dyn_cast<tile::RangeOp>(copy))
    range.setStart(static_cast<int32_t>(range.getStart() + start));
  if (auto constant = dyn_cast<arith::ConstantOp>(copy))
    constant.setValueAttr(cast<DenseElementsAttr>(constant.getValue()).resizeSplat(type));
  // The upper half may begin within a run.
  if (auto hint = dyn_cast<tile::HintOp>(copy);
      hint && hint.getKind() == tile::HintKind::Divisibility)
    hint.setValues(llvm::map_to_vector(hint.getValues(),
                                       [&](int64_t factor) { return std::gcd(factor, side); }));
}

std::optional<Halves::Pair> Halves::recompute(Operation *op, unsigned axis) {
  if (!op || op->getNumResults() != 1 || !isWorthRecomputing(op->getResult(0)))
    return std::nullopt;
  std::optional<unsigned> from = operandAxis(op, axis);
  if (!from)
    return std::nullopt;
  RankedTensorType type = halved(op->getResult(0).getType(), axis);
  Pair halves;
  for (auto [number, half] : llvm::enumerate(halves)) {
    Operation *copy = OpBuilder(op).clone(*op);
    for (OpOperand &operand : copy->getOpOperands()) {
      ArrayRef<int64_t> shape = tile::shapeOf(operand.get().getType());
      if (!shape.empty() && shape[*from] > 1)
        operand.set(of(operand.get(), *from)[number]);
    }
    half = copy->getResult(0);
    half.setType(type);
    adjustAttributes(copy, number ? type.getDimSize(axis) : 0, type.getDimSize(axis));
  }
  return halves;
}

Halves::Pair Halves::of(Value tile, unsigned axis) {
  if (auto found = known.find({tile, axis}); found != known.end())
    return found->second;
  std::optional<Pair> recomputed = recompute(tile.getDefiningOp(), axis);
  return known[{tile, axis}] = recomputed ? *recomputed : splitInRegisters(tile, axis);
}

} // namespace tritonc::tilegpu
