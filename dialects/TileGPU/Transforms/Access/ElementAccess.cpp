#include "TileGPU/Transforms/Access/ElementAccess.h"

#include "TileGPU/Analysis/Dependence.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class ElementBuilder {
public:
  explicit ElementBuilder(ImplicitLocOpBuilder &builder) : builder(builder) {}

  /// The element of `tile` at a flat index.
  Value at(Value tile, Value index) {
    if (!isa<RankedTensorType>(tile.getType()))
      return tile;
    if (Value known = built.lookup({tile, index}))
      return known;
    Value element = compute(tile.getDefiningOp(), index);
    return built[{tile, index}] = element;
  }

private:
  Value constant(int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); }

  /// The index in the source of a broadcast or a transpose.
  Value sourceIndex(Operation *op, Value index) {
    Shape from = tile::shapeOf(op->getOperand(0).getType());
    Shape to = tile::shapeOf(op->getResult(0).getType());
    auto transpose = dyn_cast<tile::TransposeOp>(op);
    Value source = constant(0);
    for (unsigned axis = 0; axis < to.size(); ++axis) {
      AxisBits bits(from, transpose ? transpose.getOrder()[axis] : axis);
      Value part = arith::ShRUIOp::create(builder, index, constant(AxisBits(to, axis).shift));
      part = arith::ShLIOp::create(builder, part, constant(bits.shift));
      source = arith::OrIOp::create(builder, source,
                                    arith::AndIOp::create(builder, part, constant(bits.mask())));
    }
    return source;
  }

  Value compute(Operation *op, Value index) {
    if (auto range = dyn_cast<tile::RangeOp>(op))
      return arith::AddIOp::create(builder, index, constant(range.getStart()));
    if (auto uniform = dyn_cast<arith::ConstantOp>(op))
      return arith::ConstantOp::create(
          builder, cast<SplatElementsAttr>(uniform.getValue()).getSplatValue<TypedAttr>());
    if (isa<tile::SplatOp, tile::ReshapeOp, tile::HintOp>(op))
      return at(op->getOperand(0), index);
    if (isa<tile::BroadcastOp, tile::TransposeOp>(op))
      return at(op->getOperand(0), sourceIndex(op, index));
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value tile) { return at(tile, index); });
    Operation *scalar = builder.clone(*op);
    scalar->setOperands(operands);
    scalar->setDiscardableAttrs(builder.getDictionaryAttr({}));
    scalar->getResult(0).setType(getElementTypeOrSelf(op->getResult(0)));
    return scalar->getResult(0);
  }

  ImplicitLocOpBuilder &builder;
  DenseMap<std::pair<Value, Value>, Value> built;
};

} // namespace

bool hasElementAccess(Operation *access) {
  llvm::SetVector<Value> parts;
  parts.insert(pointerOf(access));
  if (Value mask = maskOf(access))
    parts.insert(mask);
  for (unsigned next = 0; next < parts.size(); ++next) {
    if (!isa<RankedTensorType>(parts[next].getType()))
      continue;
    Operation *op = parts[next].getDefiningOp();
    if (!op || !isPointwise(op))
      return false;
    parts.insert_range(op->getOperands());
  }
  return true;
}

void buildElementAccess(Region &region, Operation *access) {
  ImplicitLocOpBuilder builder(access->getLoc(), access->getContext());
  Value index =
      builder.createBlock(&region, {}, builder.getI32Type(), access->getLoc())->getArgument(0);
  ElementBuilder elements(builder);
  Value pointer = elements.at(pointerOf(access), index);
  Value mask = maskOf(access) ? elements.at(maskOf(access), index)
                              : arith::ConstantIntOp::create(builder, 1, 1);
  ElementOp::create(builder, pointer, mask);
}

} // namespace tritonc::tilegpu
