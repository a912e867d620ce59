#include "AMD/LateFunctions.h"

#include "TileGPU/Lowering/GpuPrimitives.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace tritonc::amd {

static constexpr StringLiteral kZeros = "tritonc.zeros", kReadMbarrier = "tritonc.read.mbarrier";

Value *addressOfZeros(IRBuilderBase &builder) {
  CallInst *call = builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      kZeros, builder.getPtrTy(tilegpu::kGlobalAddressSpace)));
  Function *function = call->getCalledFunction();
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  return call;
}

Value *readMbarrier(IRBuilderBase &builder, Value *barrier) {
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                kReadMbarrier, builder.getInt64Ty(), barrier->getType()),
                            barrier);
}

static void replaceCalls(Function &function, function_ref<Value *(CallInst &)> replacement) {
  for (User *user : make_early_inc_range(function.users())) {
    auto *call = cast<CallInst>(user);
    call->replaceAllUsesWith(replacement(*call));
    call->eraseFromParent();
  }
  function.eraseFromParent();
}

void replaceLateFunctions(Module &module) {
  if (Function *function = module.getFunction(kZeros)) {
    auto *type = ArrayType::get(Type::getInt8Ty(module.getContext()), 16);
    auto *zeros = new GlobalVariable(module, type, /*isConstant=*/true, GlobalValue::PrivateLinkage,
                                     Constant::getNullValue(type), "zeros", nullptr,
                                     GlobalValue::NotThreadLocal, tilegpu::kGlobalAddressSpace);
    zeros->setAlignment(Align(16));
    replaceCalls(*function, [&](CallInst &) { return zeros; });
  }
  if (Function *function = module.getFunction(kReadMbarrier))
    replaceCalls(*function, [](CallInst &call) {
      return IRBuilder<>(&call).CreateAlignedLoad(call.getType(), call.getArgOperand(0), Align(8),
                                                  /*isVolatile=*/true);
    });
}

} // namespace tritonc::amd
