#ifndef TRITONC_TILE_ANALYSIS_ALLOCATIONS_H
#define TRITONC_TILE_ANALYSIS_ALLOCATIONS_H

// A host function knows which of a kernel's pointers lead into memory that it has allocated. Each
// such allocation has a number in `tile.allocation`. Arguments with none may all be one array.

#include "mlir/IR/BuiltinOps.h"

namespace tritonc::tile {

/// Gives the kernel's arguments these numbers, of which 0 stands for none.
void numberAllocations(mlir::ModuleOp module, llvm::ArrayRef<unsigned> numbers);

/// Whether two of the kernel's arguments lead into different allocations. Either may be null.
bool areSeparateAllocations(mlir::Value a, mlir::Value b);

} // namespace tritonc::tile

#endif
