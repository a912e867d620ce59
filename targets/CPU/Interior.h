#ifndef TRITONC_CPU_INTERIOR_H
#define TRITONC_CPU_INTERIOR_H

#include "CPU/ProgramEmitter.h"

namespace tritonc::cpu {

/// The start of a line, up to the first edge of anything that some fused tiles are made from. In
///
///     x = tl.load(p + i, mask=i < n)
///     tl.sum(tl.where(i < n, x - mean, 0))
///
/// it ends near `n`. Inside it `i < n` is true and `x` is in its array, so a loop over it is just a
/// load, a subtraction and an addition.
class Interior {
public:
  /// A line across the vectors has no shortcuts, and is all interior.
  Interior(ProgramEmitter &emitter, mlir::ValueRange tiles, const Position &line);

  /// An i64 that counts its elements.
  llvm::Value *length() const { return edge; }
  /// As `ProgramEmitter::readLanes`, for a position inside.
  llvm::Value *read(mlir::Value tile, const Position &position) const;

private:
  void visit(mlir::Value tile, const Position &line);
  void shorten(llvm::Value *length);

  ProgramEmitter &emitter;
  llvm::Value *edge;
  llvm::SmallPtrSet<mlir::Value, 8> visited;
  llvm::SmallVector<mlir::Value> conditions;
  llvm::SmallVector<mlir::Value> loans;
};

/// An i64 from which on all elements of a line are the same, as they are past `n` above. It is the
/// line's length if that is unknown.
llvm::Value *paddingOf(ProgramEmitter &emitter, mlir::Value tile, const Position &line);

} // namespace tritonc::cpu

#endif
