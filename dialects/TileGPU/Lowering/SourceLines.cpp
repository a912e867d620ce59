#include "TileGPU/Lowering/SourceLines.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Module.h"

namespace tritonc::tilegpu {

SourcePosition positionOf(mlir::Location location) {
  auto range = location->findInstanceOf<mlir::FileLineColRange>();
  if (!range)
    return {};
  return {range.getFilename().getValue(), range.getStartLine(), range.getStartColumn()};
}

SourceLines::SourceLines(llvm::Function &function, mlir::Location location) {
  llvm::Module &module = *function.getParent();
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);

  SourcePosition position = positionOf(location);
  llvm::DIBuilder debug(module);
  llvm::DIFile *file = debug.createFile(position.file, "");
  debug.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "tritonc", /*isOptimized=*/true, "", 0, "",
                          llvm::DICompileUnit::DebugDirectivesOnly);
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
  if (position.line && position.file != subprogram->getFilename())
    scope = llvm::DILexicalBlockFile::get(context, subprogram,
                                          llvm::DIFile::get(context, position.file, ""), 0);
  return llvm::DILocation::get(context, position.line, position.column, scope);
}

} // namespace tritonc::tilegpu
