// Builders, effects and verifiers of the tile ops.

#include "Tile/IR/Atomics.h"
#include "Tile/IR/TileDialect.h"

using namespace mlir;

namespace tritonc::tile {

LogicalResult RangeOp::verify() {
  if (getType().getRank() != 1 || !llvm::isPowerOf2_64(getType().getNumElements()))
    return emitOpError("must have one axis whose size is a power of two");
  return success();
}

LogicalResult BroadcastOp::verify() {
  auto fits = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  ArrayRef<int64_t> from = getSource().getType().getShape();
  ArrayRef<int64_t> to = getType().getShape();
  if (!std::ranges::equal(from, to, fits))
    return emitOpError("cannot stretch ") << getSource().getType() << " to " << getType();
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (getSource().getType().getNumElements() != getType().getNumElements())
    return emitOpError("changes the number of elements");
  return success();
}

static SmallVector<int64_t> permuted(ArrayRef<int64_t> shape, ArrayRef<int32_t> order) {
  return llvm::map_to_vector(order, [&](int32_t axis) { return shape[axis]; });
}

void TransposeOp::build(OpBuilder &builder, OperationState &state, Value source,
                        ArrayRef<int32_t> order) {
  auto type = cast<RankedTensorType>(source.getType());
  build(builder, state, type.clone(permuted(type.getShape(), order)), source, order);
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> shape = getSource().getType().getShape();
  auto axes = llvm::to_vector(llvm::seq<int32_t>(0, static_cast<int32_t>(shape.size())));
  if (!std::ranges::is_permutation(getOrder(), axes))
    return emitOpError("order must be a permutation of the axes");
  if (ArrayRef<int64_t>(permuted(shape, getOrder())) != getType().getShape())
    return emitOpError("result shape does not follow the order");
  return success();
}

static LogicalResult verifyHalves(Operation *op, RankedTensorType whole, Type first, Type second) {
  if (first != second || whole.getShape().back() != 2 ||
      whole.getShape().drop_back() != shapeOf(first))
    return op->emitOpError("needs two equal halves, and a whole with a further axis of size 2");
  return success();
}

LogicalResult JoinOp::verify() {
  return verifyHalves(*this, getType(), getFirst().getType(), getSecond().getType());
}

LogicalResult SplitOp::verify() {
  return verifyHalves(*this, getSource().getType(), getFirst().getType(), getSecond().getType());
}

LogicalResult ItemOp::verify() {
  if (getSource().getType().getNumElements() != 1)
    return emitOpError("needs a tile of one element");
  return success();
}

LogicalResult GatherOp::verify() {
  auto expected = llvm::to_vector(getSource().getType().getShape());
  ArrayRef<int64_t> indices = getIndices().getType().getShape();
  if (getAxis() >= expected.size() || indices.size() != expected.size())
    return emitOpError("needs operands of one rank, which has the axis");
  expected[getAxis()] = indices[getAxis()];
  if (ArrayRef<int64_t>(expected) != indices || getType().getShape() != indices)
    return emitOpError("shapes may differ only along the axis");
  return success();
}

LogicalResult PtrCastOp::verify() {
  auto isAddress = [](Type type) {
    Type element = getElementTypeOrSelf(type);
    return isa<PointerType>(element) || element.isInteger(64);
  };
  if (!isAddress(getSource().getType()) || !isAddress(getType()))
    return emitOpError("casts only between pointers and i64");
  return success();
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

void InlineAsmOp::getEffects(Effects &effects) {
  if (getPure())
    return;
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

void LoadOp::getEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (isFreshLoad(*this))
    effects.emplace_back(MemoryEffects::Write::get());
}

static LogicalResult verifyPointee(Operation *op, Value pointer, Type value) {
  Type pointee = cast<PointerType>(getElementTypeOrSelf(pointer)).getPointee();
  if (pointee != getElementTypeOrSelf(value))
    return op->emitOpError("moves ") << value << " through a pointer to " << pointee;
  return success();
}

LogicalResult LoadOp::verify() {
  if (getOther() && (!getMask() || getOther().getType() != getType()))
    return emitOpError("`other` needs a mask and the result's type");
  return verifyPointee(*this, getPointer(), getType());
}

LogicalResult StoreOp::verify() { return verifyPointee(*this, getPointer(), getValue().getType()); }

LogicalResult DotOp::verify() {
  SmallVector<int64_t> lhsSides(getLhs().getType().getShape());
  SmallVector<int64_t> rhsSides(getRhs().getType().getShape());
  MutableArrayRef<int64_t> lhs = lhsSides, rhs = rhsSides;
  ArrayRef<int64_t> result = getType().getShape();
  size_t rank = result.size();
  if (rank < 2 || rank > 3 || lhs.size() != rank || rhs.size() != rank)
    return emitOpError("needs operands all of rank 2 or all of rank 3");
  if (isScaled() && getScales().size() != 2)
    return emitOpError("needs a scale for both factors or for neither");
  for (auto [side, scale] : llvm::enumerate(getScales())) {
    MutableArrayRef<int64_t> factor = side ? rhs : lhs;
    unsigned axis = getSummedAxis(side);
    bool isFp4 = getElementTypeOrSelf(getOperand(side)).isInteger();
    factor[axis] *= isFp4 ? 2 : 1;
    SmallVector<int64_t> runs(factor);
    runs[axis] /= kScaledRun;
    Type element = getElementTypeOrSelf(scale);
    // nvfp4 has two E4M3 scales for 32 elements, the first in the low byte.
    bool isScaleType = element.isInteger(8) || (element.isInteger(16) && isFp4);
    if (shapeOf(scale.getType()) != ArrayRef(runs) || !isScaleType)
      return emitOpError("needs one i8 scale for every 32 elements along the sum");
  }
  if (lhs.drop_back() != result.drop_back() || lhs.back() != rhs[rank - 2] ||
      rhs.back() != result.back() || rhs.drop_back(2) != result.drop_back(2))
    return emitOpError("shapes do not form a matrix product");
  return success();
}

/// Checks that the region takes each input's element `sides` times and yields the results'.
static LogicalResult verifyCombiner(Operation *op, unsigned sides) {
  auto elements = [](TypeRange types) {
    return llvm::map_to_vector(types, [](Type type) { return getElementTypeOrSelf(type); });
  };
  SmallVector<Type> arguments;
  for (unsigned side = 0; side < sides; ++side)
    arguments.append(elements(op->getOperandTypes()));
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), arguments))
    return op->emitOpError("region arguments do not match the inputs");
  if (!isa<YieldOp>(body.back()) ||
      !llvm::equal(body.back().getOperandTypes(), elements(op->getResultTypes())))
    return op->emitOpError("region must yield one element per result");
  return success();
}

template <typename Op>
static LogicalResult verifyAlongAxis(Op op) {
  if (op.getInputs().empty() || op.getAxis() >= shapeOf(op.getInputs()[0].getType()).size())
    return op.emitOpError("axis is out of range");
  return verifyCombiner(op, 2);
}

LogicalResult ReduceOp::verifyRegions() { return verifyAlongAxis(*this); }
LogicalResult ScanOp::verifyRegions() { return verifyAlongAxis(*this); }
LogicalResult MapOp::verifyRegions() { return verifyCombiner(*this, 1); }

} // namespace tritonc::tile
