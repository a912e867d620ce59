#include "NVIDIA/Libdevice.h"

#include "NVIDIA/Toolkit.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace tritonc::nvidia {

Error Libdevice::open() {
  Expected<std::string> path = findLibdevice(options);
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

Function *Libdevice::declare(StringRef name) {
  if (!library && failure.empty())
    failure = toString(open());
  Function *definition = library ? library->getFunction(("__nv_" + name).str()) : nullptr;
  if (!definition)
    return nullptr;
  return cast<Function>(
      module.getOrInsertFunction(definition->getName(), definition->getFunctionType()).getCallee());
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

Error Libdevice::link() {
  if (!failure.empty())
    return createStringError(failure);
  if (library &&
      Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded, makePrivate))
    return createStringError("cannot link libdevice");
  return Error::success();
}

} // namespace tritonc::nvidia
