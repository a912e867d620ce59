#include "TileGPU/Lowering/RegisterOrder.h"

#include "Tile/Lowering/ScalarEmitter.h"
#include "TileGPU/IR/TileGPUDialect.h"

using namespace mlir;

namespace tritonc::tilegpu {

IndexBits bitsOf(uint32_t mask) {
  IndexBits bits;
  for (; mask; mask &= mask - 1)
    bits.push_back(mask & -mask);
  return bits;
}

RegisterOrder::RegisterOrder(const Layout &layout, ArrayRef<uint32_t> first) {
  uint32_t left = layout.registerMask();
  auto take = [&](ArrayRef<uint32_t> bits) {
    for (uint32_t bit : bits) {
      if (!(left & bit))
        continue;
      left &= ~bit;
      indices.append(bit);
      numbers.append(layout.registerOf(bit));
    }
  };
  take(first);
  take(bitsOf(left));
}

/// The value that holds the same elements in the same places after this use, if any.
static Value successorThrough(OpOperand &use) {
  Operation *user = use.getOwner();
  if (tile::ScalarEmitter::handles(user) || isa<tile::BroadcastOp>(user))
    return user->getResult(0);
  if (auto loop = dyn_cast<scf::ForOp>(user))
    return loop.getTiedLoopRegionIterArg(&use);
  if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp()); loop && isa<scf::YieldOp>(user))
    return loop.getRegionIterArg(use.getOperandNumber());
  if (isa<scf::IfOp>(user->getParentOp()) && isa<scf::YieldOp>(user))
    return user->getParentOp()->getResult(use.getOperandNumber());
  return {};
}

/// The axis along which the first user with a preference packs. `budget` bounds the uses visited,
/// and `last` gets that use.
static std::optional<unsigned> wantedAxis(Value value, int &budget, OpOperand *&last) {
  unsigned rank = tile::shapeOf(value.getType()).size();
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    if (!isa<ScratchOp>(user) && --budget < 0)
      break;
    last = &use;
    if (auto dot = dyn_cast<tile::DotOp>(user); dot && &use != &dot.getAccumulatorMutable())
      return dot.getSummedAxis(use.getOperandNumber());
    if (auto dot = dyn_cast<MmaOp>(user); dot && &use != &dot.getAccumulatorMutable())
      return dot.getSummedAxis(use.getOperandNumber());
    if (auto dot = dyn_cast<WarpGroupMmaOp>(user); dot && use.getOperandNumber() == 0)
      return rank - 1 - dot.getLhsTransposed();
    if (auto store = dyn_cast<TmemStoreOp>(user);
        store && rank == 2 && store.getTarget().getType().getPackedBits()) {
      uint32_t neighbour = store.getTarget().getType().getColumns().asArrayRef().front();
      return !(AxisBits(tile::shapeOf(value.getType()), 0).mask() & neighbour);
    }
    if (auto access = accessOf(user))
      return access.getAxis();
    if (auto share = dyn_cast<AllocOp>(user);
        share && share.getType().getTile().getShape() == tile::shapeOf(value.getType()))
      return share.getType().getInnerAxis();
    if (auto transpose = dyn_cast<tile::TransposeOp>(user)) {
      if (std::optional<unsigned> axis = wantedAxis(transpose, budget, last))
        return transpose.getOrder()[*axis];
    } else if (Value next = successorThrough(use)) {
      if (std::optional<unsigned> axis = wantedAxis(next, budget, last))
        return axis;
    }
  }
  return std::nullopt;
}

RegisterOrder RegisterOrder::wantedFor(Value value, const Layout &layout) {
  Shape shape = tile::shapeOf(value.getType());
  int budget = 32;
  OpOperand *use = nullptr;
  std::optional<unsigned> axis = shape.size() > 1 ? wantedAxis(value, budget, use) : std::nullopt;
  if (!axis)
    return {layout, {}};
  IndexBits bits = bitsOf(AxisBits(shape, *axis).mask());
  // A left fragment is four registers in a row, of which the second and the fourth are 8 rows down.
  // Unless one matrix load fills just those, each product starts with four moves.
  if (isa<MmaOp>(use->getOwner()) && use->getOperandNumber() == 0 &&
      chipOf(use->getOwner())->hasMatrixLoad) {
    constexpr uint32_t kSecondRow = 8;
    size_t inWord = llvm::Log2_32(32 / tile::elementBits(use->get().getType()));
    AxisBits rows(shape, shape.size() - 1 - (*axis == shape.size() - 1));
    bits.insert(bits.begin() + std::min(inWord, bits.size()), rows.index(kSecondRow));
  }
  return {layout, bits};
}

Registers RegisterOrder::arrange(ArrayRef<llvm::Value *> registers) const {
  Registers arranged(size());
  for (unsigned position = 0; position < size(); ++position)
    arranged[position] = registers[registerAt(position)];
  return arranged;
}

Registers RegisterOrder::restore(ArrayRef<llvm::Value *> arranged) const {
  Registers registers(size());
  for (unsigned position = 0; position < size(); ++position)
    registers[registerAt(position)] = arranged[position];
  return registers;
}

} // namespace tritonc::tilegpu
