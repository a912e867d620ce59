// Triton orders a program's own accesses only through barriers and atomics, and its pipeliner moves
// loads past stores freely. We also keep a load behind a store through the same argument.

#include "TileGPU/Transforms/Prefetching.h"

#include "Tile/Analysis/IndexAnalysis.h"

using namespace mlir;

namespace tritonc::tilegpu {

Value pointerOf(Operation *op) {
  bool isAccess =
      isa<tile::LoadOp, tile::StoreOp, tile::AtomicRMWOp, tile::AtomicCASOp, tile::AtomicLoadOp>(
          op);
  return isAccess ? op->getOperand(0) : Value();
}

Value maskOf(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<tile::LoadOp, tile::StoreOp, tile::AtomicRMWOp, tile::AtomicLoadOp>(
          [](auto access) { return access.getMask(); })
      .Default(Value());
}

bool isSynchronizing(Operation *op) {
  if (auto load = dyn_cast<tile::LoadOp>(op))
    return load.getIsVolatile();
  if (auto assembly = dyn_cast<tile::InlineAsmOp>(op))
    return !assembly.getPure();
  if (isa<tile::AtomicRMWOp>(op))
    return tile::elementCount(pointerOf(op).getType()) == 1;
  return isa<tile::BarrierOp, tile::AtomicCASOp, tile::AtomicLoadOp>(op);
}

Prefetching::Prefetching(Operation *scope) : scope(scope) {
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    positions.try_emplace(op, positions.size());
    if (isSynchronizing(op))
      synchronizers.push_back(op);
    if (isa<tile::StoreOp, tile::AtomicRMWOp, tile::AtomicCASOp>(op))
      writes.emplace_back(op, tile::rootPointer(pointerOf(op)));
  });
}

bool Prefetching::mayPrecede(Operation *first, Operation *second) const {
  for (Operation *loop = loopAround(second); loop && scope->isAncestor(loop);
       loop = loopAround(loop))
    if (loop->isAncestor(first))
      return true;
  return positions.lookup(first) <= positions.lookup(second);
}

bool Prefetching::mustWait(tile::LoadOp load) const {
  if (llvm::any_of(synchronizers, [&](Operation *op) { return mayPrecede(op, load); }))
    return true;
  Value root = tile::rootPointer(load.getPointer());
  return llvm::any_of(writes, [&](const auto &write) {
    if (root && write.second)
      return root == write.second && mayPrecede(write.first, load);
    // Pointers of unknown origin may be anything, but only a loop's own stores count against it.
    Operation *loop = loopAround(load);
    return loop ? loop->isAncestor(write.first) : mayPrecede(write.first, load);
  });
}

Slice Prefetching::addressOf(tile::LoadOp load) const {
  Slice slice(scope);
  slice.add(load.getPointer());
  if (load.getMask())
    slice.add(load.getMask());
  slice.add(load->getParentOp());
  if (isLoop(scope))
    slice.addNestedOps();
  return slice;
}

const char *Prefetching::obstacleTo(tile::LoadOp load) const {
  if (mustWait(load))
    return "it follows a barrier, an atomic or a store to the same array";
  Slice address = addressOf(load);
  for (Operation *op : address.ops()) {
    if (auto index = dyn_cast<tile::LoadOp>(op)) {
      // This load will be done twice, at different times, and both must see the same.
      Value root = tile::rootPointer(index.getPointer());
      if (mustWait(index) || (root && llvm::is_contained(llvm::make_second_range(writes), root)))
        return "its address is loaded from memory that may change";
    } else if (isa<tile::DotOp>(op) || (!isControlFlow(op) && !isMemoryEffectFree(op))) {
      return "its address depends on a dot or an atomic";
    }
  }
  return nullptr;
}

} // namespace tritonc::tilegpu
