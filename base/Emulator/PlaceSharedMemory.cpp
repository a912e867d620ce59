#include "Instrument.h"

#include "Emulator/Memory.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

namespace tritonc::emulator {

static void expandCast(llvm::AddrSpaceCastInst &cast, const InstructionSet &instructions) {
  bool fromShared = instructions.isShared(cast.getSrcAddressSpace());
  bool toShared = instructions.isShared(cast.getDestAddressSpace());
  if (fromShared == toShared)
    return;
  llvm::IRBuilder<> builder(&cast);
  llvm::Value *address = builder.CreatePtrToInt(cast.getPointerOperand(), builder.getInt32Ty());
  address = builder.CreateZExt(address, builder.getInt64Ty());
  if (fromShared)
    address = builder.CreateOr(address, sharedWindow);
  cast.replaceAllUsesWith(builder.CreateIntToPtr(address, cast.getType()));
  cast.eraseFromParent();
}

/// Makes each function add its block's rank to the variable's address.
static void moveToOwnWindow(llvm::GlobalVariable &variable) {
  llvm::IRBuilder<> builder(variable.getContext());
  llvm::FunctionCallee window =
      variable.getParent()->getOrInsertFunction(ownWindowSymbol, builder.getInt64Ty());
  llvm::DenseMap<llvm::Function *, llvm::Value *> addresses;
  for (llvm::Use *use : llvm::to_vector(llvm::make_pointer_range(variable.uses()))) {
    auto *user = llvm::dyn_cast<llvm::Instruction>(use->getUser());
    if (!user)
      continue;
    llvm::Value *&address = addresses[user->getFunction()];
    if (!address) {
      builder.SetInsertPointPastAllocas(user->getFunction());
      address = builder.CreatePtrAdd(&variable, builder.CreateCall(window));
    }
    use->set(address);
  }
}

size_t placeSharedMemory(llvm::Module &module, const InstructionSet &instructions, bool inCluster) {
  llvm::SmallVector<llvm::Constant *> variables;
  for (llvm::GlobalVariable &variable : module.globals())
    if (instructions.isShared(variable.getAddressSpace()))
      variables.push_back(&variable);
  llvm::convertUsersOfConstantsToInstructions(variables);
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      if (auto *cast = llvm::dyn_cast<llvm::AddrSpaceCastInst>(&instruction))
        expandCast(*cast, instructions);

  // The dynamic arrays come last, and all start at one address.
  std::ranges::partition(variables, [](llvm::Constant *variable) {
    return !llvm::cast<llvm::GlobalVariable>(variable)->isDeclaration();
  });
  size_t end = 0;
  for (llvm::Constant *constant : variables) {
    auto *variable = llvm::cast<llvm::GlobalVariable>(constant);
    if (inCluster)
      moveToOwnWindow(*variable);
    end = llvm::alignTo(end, module.getDataLayout().getPreferredAlign(variable));
    variable->replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), sharedBase + end),
        variable->getType()));
    if (!variable->isDeclaration())
      end += module.getDataLayout().getTypeAllocSize(variable->getValueType());
    variable->eraseFromParent();
  }
  return end;
}

} // namespace tritonc::emulator
