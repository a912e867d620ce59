#include "TileGPU/Analysis/RegisterPressure.h"

#include "TileGPU/Analysis/Dataflow.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// A vector needs one address. This looks for the access that a tile of pointers leads to.
static unsigned addressesShared(Value pointers, const Layout &layout) {
  for (Operation *user : pointers.getUsers()) {
    if (auto access = accessOf(user))
      return std::min(
          access.getAligned(),
          layout.runLength(AxisBits(tile::shapeOf(pointers.getType()), access.getAxis())));
    if (isa<tile::AddPtrOp>(user))
      return addressesShared(user->getResult(0), layout);
  }
  return 1;
}

unsigned wordsOf(Value value) {
  while (isa_and_nonnull<tile::BroadcastOp, tile::ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  Operation *source = value.getDefiningOp();
  if (auto wide = dyn_cast_or_null<arith::ExtSIOp>(source))
    source = wide.getIn().getDefiningOp();
  if (!isa<RankedTensorType>(value.getType()) ||
      isa_and_nonnull<tile::SplatOp, tile::RangeOp, arith::ConstantOp>(source))
    return 0;
  Layout layout = layoutOf(value.getType());
  unsigned count = layout.registerCount();
  if (isa<tile::PointerType>(getElementTypeOrSelf(value)))
    count /= addressesShared(value, layout);
  return llvm::divideCeil(count * tile::elementBits(value.getType()), 32);
}

unsigned liveWordsAfter(Operation *point) {
  unsigned words = 0;
  for (Operation *at = point; !isa<func::FuncOp, WarpSpecializeOp>(at); at = at->getParentOp()) {
    Block *block = at->getBlock();
    auto count = [&](Value value) {
      bool isLive = llvm::any_of(value.getUses(), [&](OpOperand &use) {
        Operation *user = block->findAncestorOpInBlock(*use.getOwner());
        return at->isBeforeInBlock(user) ||
               (user == at && use.getOwner() != at && mayPrecede(point, use.getOwner(), at));
      });
      words += isLive ? wordsOf(value) : 0;
    };
    llvm::for_each(block->getArguments(), count);
    for (Operation &op : llvm::make_range(block->begin(), at->getIterator()))
      llvm::for_each(op.getResults(), count);
    if (at == point)
      llvm::for_each(at->getResults(), count);
  }
  return words;
}

} // namespace tritonc::tilegpu
