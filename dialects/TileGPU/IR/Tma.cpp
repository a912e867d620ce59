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
