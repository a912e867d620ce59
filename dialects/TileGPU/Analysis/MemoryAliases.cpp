#include "TileGPU/Analysis/MemoryAliases.h"

#include "TileGPU/Analysis/Dataflow.h"

using namespace mlir;

namespace tritonc::tilegpu {

Operation *storageOf(Value memory) {
  while (true) {
    if (Value merge = mergeOf(memory))
      memory = inputsOf(merge).front()->get();
    else if (isa_and_nonnull<ViewOp, SubviewOp, ReinterpretOp, PeerViewOp, GetOp, TmemViewOp>(
                 memory.getDefiningOp()))
      memory = memory.getDefiningOp()->getOperand(0);
    else
      return memory.getDefiningOp();
  }
}

SmallVector<Operation *> usersThroughViews(Value memory) {
  SmallVector<Operation *> users;
  llvm::SetVector<Value> views;
  views.insert(memory);
  for (unsigned next = 0; next < views.size(); ++next)
    for (OpOperand &use : views[next].getUses()) {
      users.push_back(use.getOwner());
      if (Value merge = mergeFedBy(use))
        views.insert_range(namesOf(merge));
      else if (isa<ViewOp, SubviewOp, ReinterpretOp, PeerViewOp, GetOp, TmemViewOp>(use.getOwner()))
        views.insert_range(use.getOwner()->getResults());
    }
  return users;
}

} // namespace tritonc::tilegpu
