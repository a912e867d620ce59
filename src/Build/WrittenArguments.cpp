#include "WrittenArguments.h"

#include "TileGPU/IR/TileGPUDialect.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tritonc {
namespace {

/// The values that a use hands its operand to, or nothing if the user may write through it.
std::optional<SmallVector<Value>> follow(OpOperand &use) {
  Operation *user = use.getOwner();
  unsigned index = use.getOperandNumber();
  if (isa<tile::PrintOp, arith::CmpIOp, tilegpu::TmaLoadOp, tilegpu::TdmLoadOp>(user) ||
      (isa<tile::LoadOp, tile::AtomicLoadOp>(user) && index == 0))
    return SmallVector<Value>();
  if (auto loop = dyn_cast<scf::ForOp>(user); loop && loop.getTiedLoopResult(&use))
    return {{loop.getTiedLoopRegionIterArg(&use), loop.getTiedLoopResult(&use)}};
  if (auto loop = dyn_cast<scf::WhileOp>(user))
    return {{loop.getBeforeArguments()[index]}};
  if (auto condition = dyn_cast<scf::ConditionOp>(user); condition && index > 0)
    return {{condition.getParentOp().getAfterArguments()[index - 1],
             condition.getParentOp().getResult(index - 1)}};
  if (isa<scf::YieldOp>(user))
    return isa<scf::ForOp, scf::WhileOp>(user->getParentOp())
               ? follow(cast<LoopLikeOpInterface>(user->getParentOp()).getInitsMutable()[index])
               : SmallVector<Value>{user->getParentOp()->getResult(index)};
  if (isa<tile::LoadOp>(user) ||
      (isMemoryEffectFree(user) && !user->hasTrait<OpTrait::IsTerminator>()))
    return SmallVector<Value>(user->getResults());
  return std::nullopt;
}

bool mayWriteThrough(Value pointer) {
  llvm::SetVector<Value> derived;
  derived.insert(pointer);
  for (size_t next = 0; next < derived.size(); ++next) {
    for (OpOperand &use : Value(derived[next]).getUses()) {
      std::optional<SmallVector<Value>> receivers = follow(use);
      if (!receivers)
        return true;
      derived.insert_range(*receivers);
    }
  }
  return false;
}

} // namespace

std::vector<unsigned> findWrittenArguments(ModuleOp module) {
  std::vector<unsigned> written;
  for (BlockArgument argument : tile::kernelOf(module).getArguments())
    if (!argument.getType().isIntOrFloat() && mayWriteThrough(argument))
      written.push_back(argument.getArgNumber());
  return written;
}

} // namespace tritonc
