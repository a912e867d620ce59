#ifndef TRITONC_TILEGPU_LOWERING_SOURCELINES_H
#define TRITONC_TILEGPU_LOWERING_SOURCELINES_H

#include "mlir/IR/Location.h"
#include "llvm/IR/DebugLoc.h"
#include "llvm/IR/Function.h"

namespace tritonc::tilegpu {

struct SourcePosition {
  llvm::StringRef file = "<unknown>";
  unsigned line = 0;
  unsigned column = 0;
};

/// The innermost position that a location names.
SourcePosition positionOf(mlir::Location location);

/// Gives a function the least debug information that can carry line numbers.
class SourceLines {
public:
  SourceLines(llvm::Function &function, mlir::Location location);
  llvm::DebugLoc translate(mlir::Location location) const;

private:
  llvm::DISubprogram *subprogram;
};

} // namespace tritonc::tilegpu

#endif
