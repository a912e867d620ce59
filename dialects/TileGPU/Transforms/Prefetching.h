#ifndef TRITONC_TILEGPU_TRANSFORMS_PREFETCHING_H
#define TRITONC_TILEGPU_TRANSFORMS_PREFETCHING_H

#include "TileGPU/Transforms/Dataflow.h"

namespace tritonc::tilegpu {

/// The pointer operand of a global load, store or atomic; null for any other op.
mlir::Value pointerOf(mlir::Operation *op);
/// Its mask; null if it has none.
mlir::Value maskOf(mlir::Operation *op);

/// Whether an op may be how programs, or the threads of one, hand data to each other: a barrier, an
/// atomic on one element, a volatile load or assembly with effects.
bool isSynchronizing(mlir::Operation *op);

/// Says whether a load may run ahead of the rest of a scope: the whole kernel for a producer role,
/// or one loop for a pipeline.
class Prefetching {
public:
  explicit Prefetching(mlir::Operation *scope);

  /// Why `load` may not, or null if it may.
  const char *obstacleTo(tile::LoadOp load) const;
  /// What has to run ahead with it, apart from itself.
  Slice addressOf(tile::LoadOp load) const;

private:
  bool mayPrecede(mlir::Operation *first, mlir::Operation *second) const;
  bool mustWait(tile::LoadOp load) const;

  mlir::Operation *scope;
  llvm::SmallVector<mlir::Operation *> synchronizers;
  /// With the argument that each one's pointer derives from.
  llvm::SmallVector<std::pair<mlir::Operation *, mlir::Value>> writes;
  llvm::DenseMap<mlir::Operation *, unsigned> positions;
};

} // namespace tritonc::tilegpu

#endif
