#include "Support/BitcodeLibrary.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace tritonc {

Error BitcodeLibrary::open() {
  Expected<std::string> path = findFile();
  if (!path)
    return path.takeError();
  auto bitcode = MemoryBuffer::getFile(*path);
  if (!bitcode)
    return createFileError(*path, bitcode.getError());
  if (Error error =
          getOwningLazyBitcodeModule(std::move(*bitcode), module.getContext()).moveInto(library))
    return createFileError(*path, std::move(error));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  return Error::success();
}

Function *BitcodeLibrary::declare(const Twine &name) {
  if (!library && failure.empty())
    failure = toString(open());
  Function *definition = library ? library->getFunction(name.str()) : nullptr;
  if (!definition)
    return nullptr;
  return cast<Function>(
      module.getOrInsertFunction(definition->getName(), definition->getFunctionType()).getCallee());
}

/// Whether the library takes `actual` for `declared`. It has no types narrower than 32 bits.
static bool fits(Type *actual, Type *declared) {
  return actual == declared || (actual->isIntegerTy() && declared->isIntegerTy());
}

Value *BitcodeLibrary::call(IRBuilderBase &builder, const Twine &name, Type *result,
                            ArrayRef<Value *> operands) {
  Function *callee = declare(name);
  if (!callee || callee->arg_size() != operands.size() || !fits(result, callee->getReturnType()))
    return nullptr;
  SmallVector<Value *> arguments;
  for (auto [operand, type] : zip_equal(operands, callee->getFunctionType()->params())) {
    if (!fits(operand->getType(), type))
      return nullptr;
    arguments.push_back(type->isIntegerTy() ? builder.CreateSExtOrTrunc(operand, type) : operand);
  }
  Value *value = builder.CreateCall(callee, arguments);
  if (result->isIntegerTy(1))
    return builder.CreateIsNotNull(value);
  return result->isIntegerTy() ? builder.CreateSExtOrTrunc(value, result) : value;
}

/// Lets the optimizer drop what the library brought once it is inlined. The library's authors kept
/// some slow paths out of line, and those stay so.
static void makePrivate(Module &module, const StringSet<> &names) {
  for (StringRef name : names.keys()) {
    GlobalValue *value = module.getNamedValue(name);
    value->setLinkage(GlobalValue::InternalLinkage);
    if (auto *function = dyn_cast<Function>(value);
        function && !function->hasFnAttribute(Attribute::NoInline))
      function->addFnAttr(Attribute::AlwaysInline);
  }
}

Error BitcodeLibrary::link() {
  if (!failure.empty())
    return createStringError(failure);
  if (library &&
      Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded, makePrivate))
    return createStringError("cannot link the device library");
  return Error::success();
}

} // namespace tritonc
