#include "TileGPU/Transforms/Schedule/FetchGroups.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace tritonc::tilegpu {

bool isFetch(Operation *op) { return isa<FetchOp, FetchTmaOp>(op); }

RingType FetchGroup::ringType() const {
  auto members = llvm::map_to_vector(
      fetches, [](Operation *fetch) { return cast<MemDescType>(fetch->getResult(0).getType()); });
  return RingType::get(fetches.front()->getContext(), members);
}

void FetchGroup::emitPuts(OpBuilder &builder, Value ring, const IRMapping &operands) const {
  auto mapped = [&](Value value) { return value ? operands.lookupOrDefault(value) : value; };
  AcquireOp::create(builder, fetches.front()->getLoc(), ring);
  // TMA copies go first, since one instruction starts each.
  for (auto [member, op] : llvm::enumerate(fetches))
    if (auto box = dyn_cast<FetchTmaOp>(op)) {
      auto put = PutTmaOp::create(builder, op->getLoc(), ring, box.getMap(),
                                  llvm::map_to_vector(box.getStarts(), mapped), ValueRange(),
                                  mapped(box.getIsBox()), box.getAxes(), member);
      // Region arguments that are mapped already would not be copied.
      IRMapping outer;
      mlir::visitUsedValuesDefinedAbove(
          box.getElements(), [&](OpOperand *use) { outer.map(use->get(), mapped(use->get())); });
      box.getElements().cloneInto(&put.getElements(), outer);
    }
  for (auto [member, op] : llvm::enumerate(fetches))
    if (auto fetch = dyn_cast<FetchOp>(op))
      PutOp::create(builder, op->getLoc(), ring, mapped(fetch.getPointer()),
                    mapped(fetch.getMask()), fetch.getAccess(), member)
          ->setDiscardableAttrs(op->getDiscardableAttrDictionary());
}

void FetchGroup::replaceByGet(OpBuilder &builder, Value ring) {
  SmallVector<Type> types(ringType().getMembers());
  auto get = GetOp::create(builder, fetches.front()->getLoc(), types, ring);
  for (auto [fetch, member] : llvm::zip(fetches, get.getMembers())) {
    fetch->getResult(0).replaceAllUsesWith(member);
    fetch->erase();
  }
  fetches.clear();
}

} // namespace tritonc::tilegpu
