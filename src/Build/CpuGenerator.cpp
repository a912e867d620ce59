#include "CPU/CpuTarget.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"
#include "tritonc/Build/CodeGenerator.h"
#include "tritonc/Build/TimeReport.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Linker/Linker.h"

namespace tritonc {
namespace {

/// One entry point serves all arguments, and its code is LLVM bitcode.
class CpuGenerator : public CodeGenerator {
public:
  explicit CpuGenerator(const cpu::InstructionSet *only) : only(only) {
    name = only ? "cpu:" + only->name.str() : "cpu";
    isSimulated = only != nullptr;
  }

  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp kernel,
                                          const GenerationRequest &request) const override {
    mlir::OwningOpRef<mlir::ModuleOp> simplified = kernel.clone();
    mlir::PassManager passes(kernel.getContext());
    passes.addPass(tile::createShareReciprocalsPass());
    tile::addSimplifyPasses(passes);
    if (mlir::failed(request.times->measure("CPU passes", [&] { return passes.run(*simplified); })))
      return llvm::createStringError("cannot compile `" + request.symbol + "` for " + name);

    llvm::LLVMContext context;
    auto module = request.times->measure("lowering to LLVM", [&] {
      return cpu::lower(*simplified, context, {request.symbol, only, request.options.fpFusion});
    });
    if (!module)
      return module.takeError();

    CompiledKernel compiled{{describeGeneralEntry(kernel, request.symbol)}};
    if (llvm::is_contained(request.stages, "llvm"))
      llvm::raw_string_ostream(compiled.stages["llvm"]) << **module;
    llvm::raw_string_ostream os(compiled.entries[0].code);
    llvm::WriteBitcodeToFile(**module, os);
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
  const cpu::InstructionSet *only;
};

} // namespace

std::vector<std::unique_ptr<CodeGenerator>> createCpuGenerators() {
  std::vector<std::unique_ptr<CodeGenerator>> generators;
  generators.push_back(std::make_unique<CpuGenerator>(nullptr));
  for (const cpu::InstructionSet &instructions : cpu::instructionSets())
    generators.push_back(std::make_unique<CpuGenerator>(&instructions));
  return generators;
}

} // namespace tritonc
