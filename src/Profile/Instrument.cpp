#include "Profile/Instrument.h"

#include "Diagnostics/MLIRDiagnostics.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Lowering/SourceLines.h"

#include "llvm/Support/ConvertUTF.h"

namespace tritonc::profile {
namespace {

/// Code and images are a line of marks for each entry point, a NUL, and what the plain generator
/// makes.
class InstrumentingGenerator : public CodeGenerator {
public:
  InstrumentingGenerator(const CodeGenerator &plain, tilegpu::Marking marking,
                         const SourceManager &sources)
      : CodeGenerator(plain), plain(plain), marking(marking), sources(sources) {}

  llvm::Expected<std::vector<std::string>> findTools(const CodegenOptions &options) const override {
    return plain.findTools(options);
  }

  llvm::Expected<CompiledKernel> generate(mlir::ModuleOp module,
                                          const GenerationRequest &request) const override {
    module->setAttr(tilegpu::kMarkingAttr,
                    mlir::Builder(module).getI32IntegerAttr(llvm::to_underlying(marking)));
    SourceRange name =
        diagnoseAt(tile::kernelOf(module).getLoc(), Severity::Note, "", sources).range;
    llvm::Expected<CompiledKernel> kernel = plain.generate(module, request);
    if (!kernel)
      return kernel;
    for (CompiledEntry &compiled : kernel->entries) {
      llvm::append_values(compiled.entry.parameters, ComputedArgument{0, 64},
                          ComputedArgument{1, 32}, ComputedArgument{0, 32});
      if (auto stage = kernel->stages.extract(compiled.entry.symbol + tilegpu::kMarksStage.str()))
        compiled.code = addSource(*KernelMarks::parse(stage.mapped()), name) + '\0' + compiled.code;
    }
    return kernel;
  }

  llvm::Expected<Image> link(llvm::ArrayRef<std::string> code,
                             const CodegenOptions &options) const override {
    std::string marks;
    std::vector<std::string> rest;
    for (llvm::StringRef each : code) {
      marks += each.split('\0').first.str() + '\n';
      rest.emplace_back(each.split('\0').second);
    }
    llvm::Expected<Image> image = plain.link(rest, options);
    if (image)
      image->binary.insert(0, marks + '\0');
    return image;
  }

private:
  /// So that a recording can be read where the source is not.
  std::string addSource(KernelMarks table, SourceRange kernelName) const {
    constexpr size_t maxCharacters = 100;
    std::string home = table.marks[0].file;
    table.marks[0].name = kernelName.getText();
    for (Mark &mark : table.marks) {
      const SourceFile *file = sources.find(mark.file);
      llvm::StringRef line = file ? file->getLine(mark.line).trim() : "";
      size_t end = 0;
      for (size_t count = 0; count < maxCharacters && end < line.size(); ++count)
        end += llvm::getNumBytesForUTF8(line[end]);
      mark.text = line.take_front(end);
      mark.file = file ? tile::pathFromKernel(mark.file, home) : "";
    }
    return table.str();
  }

  const CodeGenerator &plain;
  tilegpu::Marking marking;
  const SourceManager &sources;
};

} // namespace

std::unique_ptr<CodeGenerator> instrument(const CodeGenerator &plain, tilegpu::Marking marking,
                                          const SourceManager &sources) {
  return std::make_unique<InstrumentingGenerator>(plain, marking, sources);
}

std::map<std::string, std::string> takeMarks(std::string &image) {
  size_t end = image.find('\0');
  std::map<std::string, std::string> tables;
  for (llvm::StringRef line : llvm::split(llvm::StringRef(image).take_front(end), '\n'))
    if (std::optional<KernelMarks> table = KernelMarks::parse(line))
      tables[table->symbol] = line;
  image.erase(0, end + 1);
  return tables;
}

} // namespace tritonc::profile
