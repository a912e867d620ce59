#ifndef TRITONC_TILE_LOWERING_SOURCELINES_H
#define TRITONC_TILE_LOWERING_SOURCELINES_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/DebugLoc.h"
#include "llvm/IR/Function.h"

namespace llvm {
class DIFile;
} // namespace llvm

namespace tritonc::tile {

struct SourcePosition {
  llvm::StringRef file = "<unknown>";
  unsigned line = 0;
  unsigned column = 0;
};

/// The innermost position that a location names.
SourcePosition positionOf(mlir::Location location);

/// The path of `file` from the folder of `kernelFile`. A line table that uses it depends neither on
/// the current directory nor on how the paths were spelled.
std::string pathFromKernel(llvm::StringRef file, llvm::StringRef kernelFile);

/// Gives a function the least debug information that can carry line numbers.
class SourceLines {
public:
  enum class Form : uint8_t {
    Directives, ///< For an assembler, with the paths as they are.
    Dwarf,      ///< For an object file, with paths from the kernel's folder.
  };

  SourceLines(llvm::Function &function, mlir::Location location, Form form = Form::Directives);
  llvm::DebugLoc translate(mlir::Location location) const;

private:
  llvm::DIFile *getFile(llvm::LLVMContext &context, llvm::StringRef path) const;

  Form form;
  llvm::StringRef kernelFile;
  llvm::DISubprogram *subprogram;
  mutable llvm::StringMap<llvm::DIFile *> files;
};

} // namespace tritonc::tile

#endif
