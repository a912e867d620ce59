#include "Tile/Analysis/Allocations.h"

#include "Tile/IR/TileDialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace tritonc::tile {

constexpr llvm::StringLiteral kAllocationAttr = "tile.allocation";

void numberAllocations(ModuleOp module, ArrayRef<unsigned> numbers) {
  func::FuncOp kernel = kernelOf(module);
  // With addresses as numbers, a kernel could reach one array from another's pointer.
  auto readsAddress = [](PtrCastOp cast) {
    return getElementTypeOrSelf(cast.getType()).isInteger() ? WalkResult::interrupt()
                                                            : WalkResult::advance();
  };
  if (kernel.walk(readsAddress).wasInterrupted())
    return;
  for (auto [index, number] : llvm::enumerate(numbers))
    if (number)
      kernel.setArgAttr(index, kAllocationAttr, Builder(module).getI64IntegerAttr(number));
}

static Attribute allocationOf(Value value) {
  auto argument = cast<BlockArgument>(value);
  return cast<func::FuncOp>(argument.getOwner()->getParentOp())
      .getArgAttr(argument.getArgNumber(), kAllocationAttr);
}

bool areSeparateAllocations(Value a, Value b) {
  return a && b && allocationOf(a) != allocationOf(b);
}

} // namespace tritonc::tile
