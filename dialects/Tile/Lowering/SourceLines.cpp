#include "Tile/Lowering/SourceLines.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Module.h"

#include <filesystem>

namespace tritonc::tile {

SourcePosition positionOf(mlir::Location location) {
  auto range = location->findInstanceOf<mlir::FileLineColRange>();
  if (!range)
    return {};
  return {range.getFilename().getValue(), range.getStartLine(), range.getStartColumn()};
}

std::string pathFromKernel(llvm::StringRef file, llvm::StringRef kernelFile) {
  auto absolute = [](llvm::StringRef path) {
    std::error_code ignored;
    return std::filesystem::absolute(path.str(), ignored).lexically_normal();
  };
  return absolute(file).lexically_relative(absolute(kernelFile).parent_path());
}

llvm::DIFile *SourceLines::getFile(llvm::LLVMContext &context, llvm::StringRef path) const {
  llvm::DIFile *&file = files[path];
  if (!file)
    file = llvm::DIFile::get(
        context, form == Form::Dwarf ? pathFromKernel(path, kernelFile) : path.str(), "");
  return file;
}

SourceLines::SourceLines(llvm::Function &function, mlir::Location location, Form form)
    : form(form), kernelFile(positionOf(location).file) {
  llvm::Module &module = *function.getParent();
  module.setModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);

  SourcePosition position = positionOf(location);
  llvm::DIBuilder debug(module);
  llvm::DIFile *file = getFile(module.getContext(), position.file);
  debug.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "tritonc", /*isOptimized=*/true, "", 0, "",
                          form == Form::Dwarf ? llvm::DICompileUnit::FullDebug
                                              : llvm::DICompileUnit::DebugDirectivesOnly);
  subprogram = debug.createFunction(
      file, function.getName(), function.getName(), file, position.line,
      debug.createSubroutineType(debug.getOrCreateTypeArray({})), position.line,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
  function.setSubprogram(subprogram);
  debug.finalize();
}

llvm::DebugLoc SourceLines::translate(mlir::Location location) const {
  SourcePosition position = positionOf(location);
  llvm::LLVMContext &context = subprogram->getContext();
  llvm::DILocalScope *scope = subprogram;
  if (position.line && position.file != kernelFile)
    scope = llvm::DILexicalBlockFile::get(context, subprogram, getFile(context, position.file), 0);
  return llvm::DILocation::get(context, position.line, position.column, scope);
}

} // namespace tritonc::tile
