#include "TileGPU/Lowering/LinkFunction.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace tritonc::tilegpu {

static void makePrivate(Module &module, const StringSet<> &names) {
  for (StringRef name : names.keys())
    module.getNamedValue(name)->setLinkage(GlobalValue::InternalLinkage);
}

static Expected<std::unique_ptr<Module>> parseLibrary(StringRef text, const Module &target) {
  SMDiagnostic error;
  std::unique_ptr<Module> library = parseAssemblyString(text.str(), error, target.getContext());
  if (!library)
    return createStringError("line " + Twine(error.getLineNo()) + ": " + error.getMessage());
  std::string faults;
  if (raw_string_ostream stream(faults); verifyModule(*library, &stream))
    return createStringError(StringRef(faults).split('\n').first);
  if (NamedMDNode *flags = library->getModuleFlagsMetadata())
    library->eraseNamedMetadata(flags);
  library->setTargetTriple(target.getTargetTriple());
  library->setDataLayout(target.getDataLayout());
  std::string own =
      ("llvm." + Triple::getArchTypePrefix(target.getTargetTriple().getArch()) + ".").str();
  for (Function &function : *library) {
    if (function.isDeclaration() && !function.use_empty() &&
        (!function.getIntrinsicID() ||
         (function.isTargetIntrinsic() && !function.getName().starts_with(own))))
      return createStringError("this target has no `" + function.getName() + "`");
    if (function.isDeclaration())
      continue;
    // The kernel's own chip counts, and the function may work with the rest of its warp.
    for (StringRef attribute : {"target-cpu", "target-features"})
      function.removeFnAttr(attribute);
    function.setConvergent();
    if (!function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(Attribute::AlwaysInline);
  }
  return library;
}

Expected<Function *> linkFunction(Module &module, StringRef library, StringRef name,
                                  FunctionType *type) {
  // Two libraries may use one name, and so may a library and the kernel.
  std::string unique = (name + "_" + Twine::utohexstr(xxh3_64bits(library))).str();
  if (!module.getFunction(unique)) {
    Expected<std::unique_ptr<Module>> parsed = parseLibrary(library, module);
    if (!parsed)
      return parsed.takeError();
    Function *function = (*parsed)->getFunction(name);
    if (!function || function->isDeclaration())
      return createStringError("its library does not define it");
    for (GlobalValue &value : (*parsed)->global_values())
      if (!value.isDeclaration())
        value.setLinkage(GlobalValue::InternalLinkage);
    function->setLinkage(GlobalValue::ExternalLinkage);
    function->setName(unique);
    if (Linker::linkModules(module, std::move(*parsed), Linker::None, makePrivate))
      return createStringError("its library cannot be linked");
  }
  Function *function = module.getFunction(unique);
  if (function->getFunctionType() != type)
    return createStringError("its library gives it other types");
  return function;
}

} // namespace tritonc::tilegpu
