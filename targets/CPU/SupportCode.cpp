#include "CPU/SupportCode.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace tritonc::cpu {

extern const std::string_view supportBitcode;

Expected<std::unique_ptr<Module>> loadSupport(const Module &user) {
  auto support =
      getLazyBitcodeModule(MemoryBufferRef(supportBitcode, "support"), user.getContext());
  if (!support)
    return support;
  (*support)->setTargetTriple(user.getTargetTriple());
  (*support)->setDataLayout(user.getDataLayout());
  for (Function &function : **support)
    for (StringRef attribute : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(attribute);
  return support;
}

/// Links what `module` uses, and makes it private.
static Error linkNeeded(Module &module, std::unique_ptr<Module> support) {
  auto internalize = [](Module &linked, const StringSet<> &names) {
    for (StringRef name : names.keys()) {
      auto *object = cast<GlobalObject>(linked.getNamedValue(name));
      if (object->isDeclaration())
        continue;
      object->setLinkage(GlobalValue::InternalLinkage);
      object->setComdat(nullptr);
    }
  };
  if (Linker::linkModules(module, std::move(support), Linker::LinkOnlyNeeded, internalize))
    return createStringError("internal error: the CPU's support code does not link");
  return Error::success();
}

Error linkVectorMath(Module &module, std::unique_ptr<Module> support) {
  auto isVectorMath = [](Function &function) {
    return function.getName().starts_with("tritonc_vector_");
  };
  for (Function &function : *support)
    if (!isVectorMath(function) && function.hasExternalLinkage())
      function.deleteBody();
  if (Error error = linkNeeded(module, std::move(support)))
    return error;
  for (Function &function : make_filter_range(module, isVectorMath))
    function.addFnAttr(Attribute::AlwaysInline);
  return Error::success();
}

/// Instruction selection calls these where a processor lacks an instruction.
static void declareFallbacks(Module &module) {
  IRBuilder<> builder(module.getContext());
  SmallVector<GlobalValue *> fallbacks;
  auto declare = [&](const Twine &name, Type *result, ArrayRef<Type *> parameters) {
    FunctionCallee callee =
        module.getOrInsertFunction(name.str(), FunctionType::get(result, parameters, false));
    fallbacks.push_back(cast<Function>(callee.getCallee()));
  };
  declare("__extendhfsf2", builder.getFloatTy(), builder.getHalfTy());
  declare("__truncsfhf2", builder.getHalfTy(), builder.getFloatTy());
  for (Type *real : {builder.getFloatTy(), builder.getDoubleTy()}) {
    StringRef suffix = real->isFloatTy() ? "f" : "";
    for (StringRef name : {"ceil", "floor", "nearbyint", "rint", "round", "roundeven", "trunc"})
      declare(name + suffix, real, real);
    declare("fma" + suffix, real, {real, real, real});
  }
  appendToCompilerUsed(module, fallbacks);
}

/// Makes a function of the C math library a private one that finds the real one and calls it.
static void forwardToMathLibrary(Function &function, Function &finder) {
  Module &module = *function.getParent();
  auto block = [&] { return BasicBlock::Create(module.getContext(), "", &function); };
  IRBuilder<> builder(block());
  function.setLinkage(GlobalValue::InternalLinkage);
  function.setAttributes({});
  auto *cache = new GlobalVariable(module, builder.getPtrTy(), false, GlobalValue::PrivateLinkage,
                                   Constant::getNullValue(builder.getPtrTy()));
  Value *real =
      builder.CreateCall(&finder, {cache, builder.CreateGlobalString(function.getName())});
  BasicBlock *found = block();
  BasicBlock *missing = block();
  builder.CreateCondBr(builder.CreateIsNotNull(real), found, missing);
  builder.SetInsertPoint(found);
  SmallVector<Value *> arguments(make_pointer_range(function.args()));
  builder.CreateRet(builder.CreateCall(function.getFunctionType(), real, arguments));
  builder.SetInsertPoint(missing);
  builder.CreateRet(Constant::getNullValue(function.getReturnType()));
}

Error linkSupport(Module &module) {
  auto support = loadSupport(module);
  if (!support)
    return support.takeError();
  declareFallbacks(module);
  constexpr StringLiteral finder = "tritoncFindMath";
  module.getOrInsertFunction(finder, (*support)->getFunction(finder)->getFunctionType());
  constexpr StringLiteral constructor = "tritoncNoteProcess";
  module.getOrInsertFunction(constructor, (*support)->getFunction(constructor)->getFunctionType());
  if (Error error = linkNeeded(module, std::move(*support)))
    return error;
  // The back end would put `llvm.global_ctors` in `.ctors`, which lld does not run.
  Function *start = module.getFunction(constructor);
  auto *slot =
      new GlobalVariable(module, start->getType(), false, GlobalValue::PrivateLinkage, start);
  slot->setSection(".init_array");

  const StringSet<> cLibrary = {"aligned_alloc",  "close",        "dlopen", "dlsym",      "dprintf",
                                "free",           "getauxval",    "getpid", "open",       "printf",
                                "pthread_create", "pthread_join", "read",   "sched_yield"};
  for (Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() && !function.hasExternalWeakLinkage() &&
        !cLibrary.contains(function.getName()))
      forwardToMathLibrary(function, *module.getFunction(finder));
  return Error::success();
}

} // namespace tritonc::cpu
