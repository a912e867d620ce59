#include "Build/CodeGenerator.h"
#include "Tile/IR/TileDialect.h"

#include "mlir/Bytecode/BytecodeWriter.h"

namespace tritonc {
namespace {

/// No pass runs, so that the interpreter is a reference for the passes too.
class TileGenerator : public CodeGenerator {
public:
  TileGenerator() {
    name = "interpreter";
    isSimulated = true;
  }

  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp kernel,
                                          const GenerationRequest &request) const override {
    CompiledEntry compiled = describeGeneralEntry(kernel, request.symbol);
    llvm::raw_string_ostream os(compiled.code);
    if (mlir::failed(mlir::writeBytecodeToFile(kernel, os)))
      return llvm::createStringError("cannot serialize the kernel");
    return CompiledKernel{{std::move(compiled)}};
  }
};

} // namespace

CompiledEntry describeGeneralEntry(mlir::ModuleOp kernel, llvm::StringRef symbol) {
  CompiledEntry compiled;
  compiled.entry.symbol = symbol;
  compiled.entry.label = "general";
  for (unsigned index = 0; index < tile::kernelOf(kernel).getNumArguments(); ++index)
    compiled.entry.parameters.emplace_back(ForwardedArgument{index});
  return compiled;
}

std::unique_ptr<CodeGenerator> createTileGenerator() { return std::make_unique<TileGenerator>(); }

} // namespace tritonc
