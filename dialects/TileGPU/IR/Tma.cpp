#include "TileGPU/IR/Tma.h"

using namespace mlir;

namespace tritonc::tilegpu {

SmallVector<int64_t> boxOf(MemDescType memory) {
  return memory.getLayout().box(memory.getTile().getShape(), memory.getElementBytes());
}

SmallVector<int64_t> boxOf(TmaLoadOp load) {
  MemDescType member = load.getTarget().getType();
  ArrayRef<int64_t> shape = member.getTile().getShape();
  SmallVector<int64_t> sides = boxOf(member);
  if (load.getPeerStarts().empty() || ArrayRef(sides) != shape ||
      member.getBytes() < 2 * member.getLayout().alignment())
    return sides;
  for (unsigned axis = 0; axis < sides.size(); ++axis)
    if (axis != member.getInnerAxis() && sides[axis] > 1) {
      sides[axis] /= 2;
      break;
    }
  return sides;
}

SmallVector<int64_t> boxOf(TmaReadOp read) {
  MemDescType target = read.getTarget().getType();
  SmallVector<int64_t> sides = boxOf(target);
  // Pixels follow each other around the image's edges, so they cannot be cut into boxes.
  if (!read.getOffsets().empty())
    sides[0] = target.getTile().getDimSize(0);
  if (read.getRows())
    sides[0] = kGatheredRows;
  return sides;
}

SmallVector<int64_t> boxOf(TmaScatterOp scatter) {
  return {kGatheredRows, boxOf(scatter.getSource().getType()).back()};
}

SmallVector<int64_t> mapBoxOf(Operation *op) {
  auto along = [](ArrayRef<int32_t> axes, Shape sides) {
    SmallVector<int64_t> box;
    for (int32_t axis : axes)
      box.push_back(axis < 0 ? 1 : sides[axis]);
    return box;
  };
  if (auto load = dyn_cast<TmaLoadOp>(op))
    return along(load.getAxes(), boxOf(load));
  if (auto store = dyn_cast<TmaStoreOp>(op))
    return along(store.getAxes(), store.getPiece()->getTile().getShape());
  if (auto write = dyn_cast<TmaWriteOp>(op))
    return along(write.getAxes(), boxOf(write.getSource().getType()));
  if (auto scatter = dyn_cast<TmaScatterOp>(op))
    return along({1, -1}, boxOf(scatter));
  auto read = dyn_cast<TmaReadOp>(op);
  if (!read)
    return {};
  if (read.getRows())
    return along({1, -1}, boxOf(read));
  return read.getOffsets().empty() ? along(read.getAxes(), boxOf(read))
                                   : along({1, 0}, boxOf(read));
}

uint32_t bitsOutside(Shape shape, Shape box) {
  uint32_t bits = 0;
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    bits |= AxisBits(shape, axis).index(-static_cast<uint32_t>(box[axis]));
  return bits;
}

unsigned pieceCount(TmaStoreOp store) {
  RankedTensorType type = store.getValue().getType();
  uint32_t outside = bitsOutside(type.getShape(), store.getPiece()->getTile().getShape());
  return 1U << std::popcount(layoutOf(type).registerMask() & outside);
}

unsigned pieceBytes(TmaStoreOp store) {
  MemDescType piece = *store.getPiece();
  return llvm::alignTo(piece.getBytes(), piece.getLayout().alignment());
}

} // namespace tritonc::tilegpu
