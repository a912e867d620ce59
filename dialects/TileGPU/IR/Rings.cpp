#include "TileGPU/IR/Rings.h"

using namespace mlir;

namespace tritonc::tilegpu {

SlotLayout::SlotLayout(RingType ring) : offsets(ring.getMembers().size()) {
  ArrayRef<BufferType> members = ring.getMembers();
  SmallVector<unsigned> order = llvm::to_vector(llvm::seq<unsigned>(members.size()));
  llvm::stable_sort(order, [&](unsigned a, unsigned b) {
    return members[a].getLayout().alignment() > members[b].getLayout().alignment();
  });
  for (unsigned member : order) {
    unsigned needed = members[member].getLayout().alignment();
    alignment = std::max(alignment, needed);
    offsets[member] = llvm::alignTo(bytes, needed);
    bytes = offsets[member] + members[member].getBytes();
  }
  bytes = llvm::alignTo(bytes, alignment);
}

RingTraffic::RingTraffic(RingOp ring) {
  // Several loops may fill one ring, each in the same way.
  llvm::SmallDenseSet<unsigned> counted;
  for (Operation *user : ring->getUsers()) {
    hasThreadCopies |= isa<PutOp>(user);
    auto put = dyn_cast<PutBoxOp>(user);
    if (!put)
      continue;
    spansCluster |= put.getStarts().size() > put.getAxes().size();
    if (counted.insert(put.getMember()).second)
      boxBytes += ring.getType().getMembers()[put.getMember()].getBytes();
  }
}

Operation *storageOf(Value buffer) {
  while (true) {
    if (auto argument = dyn_cast<BlockArgument>(buffer))
      buffer =
          cast<scf::ForOp>(argument.getOwner()->getParentOp()).getTiedLoopInit(argument)->get();
    else if (auto loop = buffer.getDefiningOp<scf::ForOp>())
      buffer = loop.getInitArgs()[cast<OpResult>(buffer).getResultNumber()];
    else if (auto get = buffer.getDefiningOp<GetOp>())
      return get.getRing().getDefiningOp();
    else
      return buffer.getDefiningOp();
  }
}

SmallVector<int64_t> boxOf(PutBoxOp put) {
  BufferType member = put.getRing().getType().getMembers()[put.getMember()];
  ArrayRef<int64_t> shape = member.getTile().getShape();
  SmallVector<int64_t> sides = member.getLayout().box(shape, member.getElementBytes());
  bool mayBeShared = put.getStarts().size() > put.getAxes().size();
  if (!mayBeShared || ArrayRef(sides) != shape ||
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

unsigned pieceCount(StoreBoxOp store) {
  RankedTensorType type = store.getValue().getType();
  uint32_t outside = bitsOutside(type.getShape(), store.getPiece()->getTile().getShape());
  return 1U << std::popcount(layoutOf(type).registerMask() & outside);
}

unsigned stagingBytes(StoreBoxOp store) {
  BufferType piece = *store.getPiece();
  return store.getDepth() * llvm::alignTo(piece.getBytes(), piece.getLayout().alignment());
}

} // namespace tritonc::tilegpu
