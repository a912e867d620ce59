#include "TileGPU/Analysis/Accesses.h"

#include "Tile/IR/Atomics.h"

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
  if (auto assembly = dyn_cast<tile::InlineAsmOp>(op))
    return !assembly.getPure();
  if (isa<tile::AtomicRMWOp>(op))
    return tile::acquires(op) || !op->use_empty() ||
           tile::elementCount(pointerOf(op).getType()) == 1;
  return tile::isFreshLoad(op) || isa<tile::BarrierOp, tile::AtomicCASOp, tile::AtomicLoadOp>(op);
}

bool writesGlobalMemory(Operation *op) {
  return isa<tile::StoreOp, tile::AtomicRMWOp, tile::AtomicCASOp>(op);
}

} // namespace tritonc::tilegpu
