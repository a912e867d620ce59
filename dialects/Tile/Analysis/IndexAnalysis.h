#ifndef TRITONC_TILE_ANALYSIS_INDEXANALYSIS_H
#define TRITONC_TILE_ANALYSIS_INDEXANALYSIS_H

#include "Tile/Analysis/IndexFacts.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/DenseMap.h"

namespace tritonc::tile {

/// How a load, store or atomic may be split into vectors. Lengths are powers of two and count
/// elements; a run of length n starts at an index that is a multiple of n.
struct AccessShape {
  /// The axis along which addresses are most nearly consecutive: the last one longer than 1 if
  /// none is, and 0 for a scalar.
  unsigned axis = 0;
  /// The length of runs of consecutive addresses, unless an offset overflows, wraps or is clamped.
  /// It says which layout coalesces; only `aligned` is a proof.
  int64_t contiguous = 1;
  /// The length of runs that are consecutive and aligned to their own size. It ignores the mask and
  /// may exceed any instruction's width.
  int64_t aligned = 1;
  /// The length of runs over which the mask is constant: the whole axis if there is no mask.
  int64_t maskRun = 1;
};

/// Contiguity, divisibility, constancy and range of every value of a kernel, through loops and
/// branches. It trusts `tile.divisibility` on arguments and `tile.hint`, and assumes that pointer
/// arguments are aligned to their pointee and that no divisor is zero. Overflow wraps.
class IndexAnalysis {
public:
  explicit IndexAnalysis(mlir::func::FuncOp kernel);

  /// Nothing is known about a value that was made after the analysis ran.
  IndexFacts factsOf(mlir::Value value) const;

  /// `mask` may be null.
  AccessShape describeAccess(mlir::Value pointer, mlir::Value mask) const;

private:
  llvm::DenseMap<mlir::Value, IndexFacts> facts;
};

/// The kernel argument that a pointer or a tile of pointers derives from, through loops and
/// branches. Null if it may derive from several, from an integer or from memory.
mlir::Value rootPointer(mlir::Value pointer);

} // namespace tritonc::tile

#endif
