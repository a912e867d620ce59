#include "Build/CodeGenerator.h"
#include "Build/TimeReport.h"
#include "CPU/CpuTarget.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/xxhash.h"

namespace tritonc {
namespace {

std::string bitcodeOf(const llvm::Module &module) {
  std::string bitcode;
  llvm::raw_string_ostream os(bitcode);
  llvm::WriteBitcodeToFile(module, os);
  return bitcode;
}

/// The symbol shares the user's program with the stub, and with other builds of the same kernel.
llvm::StringRef nameByContent(llvm::Module &module, llvm::StringRef symbol) {
  llvm::Function *entry = module.getFunction(symbol);
  entry->setName(fmt::format("{}_{:016x}", symbol.str(), llvm::xxh3_64bits(bitcodeOf(module))));
  return entry->getName();
}

/// One entry point serves all arguments, and its code is LLVM bitcode.
class CpuGenerator : public CodeGenerator {
public:
  explicit CpuGenerator(const cpu::Architecture &architecture,
                        const cpu::InstructionSet *only = nullptr)
      : architecture(architecture), only(only) {
    name = architecture.target.str() + (only ? ":" + only->name.str() : "");
    isSimulated = only != nullptr;
  }

  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp kernel,
                                          const GenerationRequest &request) const override {
    mlir::OwningOpRef<mlir::ModuleOp> simplified = kernel.clone();
    mlir::PassManager passes(kernel.getContext());
    passes.addPass(tile::createShareReciprocals());
    tile::addSimplifyPasses(passes);
    if (mlir::failed(request.times->measure("CPU passes", [&] { return passes.run(*simplified); })))
      return llvm::createStringError("cannot compile `" + request.symbol + "` for " + name);

    // Not the kernel's own name, which may be that of a C function.
    std::string placeholder = "tritonc_" + request.symbol;
    llvm::LLVMContext context;
    auto module = request.times->measure("lowering to LLVM", [&] {
      return cpu::lower(*simplified, context,
                        {placeholder, architecture, only, request.options.fpFusion,
                         request.launch.cooperative, request.options.lineInfo});
    });
    if (!module)
      return module.takeError();

    CompiledKernel compiled{{describeGeneralEntry(kernel, nameByContent(**module, placeholder))}};
    request.keepStage(compiled, request.symbol, "llvm", **module);
    compiled.entries[0].code = bitcodeOf(**module);
    return compiled;
  }

  llvm::Expected<Image> link(llvm::ArrayRef<std::string> code,
                             const CodegenOptions &) const override {
    llvm::LLVMContext context;
    llvm::Module whole("kernels", context);
    llvm::Linker linker(whole);
    for (const std::string &bitcode : code) {
      auto module = llvm::parseBitcodeFile({bitcode, "kernel"}, context);
      if (!module)
        return module.takeError();
      if (linker.linkInModule(std::move(*module)))
        return llvm::createStringError("cannot link the CPU kernels");
    }
    Image image;
    if (llvm::Error error = cpu::emitObject(whole).moveInto(image.binary))
      return error;
    return image;
  }

private:
  const cpu::Architecture &architecture;
  const cpu::InstructionSet *only;
};

} // namespace

std::vector<std::unique_ptr<CodeGenerator>> createCpuGenerators() {
  std::vector<std::unique_ptr<CodeGenerator>> generators;
  generators.push_back(std::make_unique<CpuGenerator>(cpu::kX86));
  for (const cpu::InstructionSet &instructions : cpu::kX86.levels)
    generators.push_back(std::make_unique<CpuGenerator>(cpu::kX86, &instructions));
  generators.push_back(std::make_unique<CpuGenerator>(cpu::kAArch64));
  return generators;
}

} // namespace tritonc
