#ifndef TRITONC_TILEGPU_TRANSFORMS_PREFETCHING_H
#define TRITONC_TILEGPU_TRANSFORMS_PREFETCHING_H

#include "TileGPU/Transforms/Dataflow.h"
#include "tritonc/Plan/HostExpr.h"

namespace tritonc::tilegpu {

/// The pointer operand of a global load, store or atomic; null for any other op.
mlir::Value pointerOf(mlir::Operation *op);
/// Its mask; null if it has none.
mlir::Value maskOf(mlir::Operation *op);

/// Whether an op may be how programs, or the threads of one, hand data to each other: a barrier, an
/// atomic that acquires, is looked at or has one element, a volatile load or assembly with effects.
bool isSynchronizing(mlir::Operation *op);

class Footprints;
struct GpuKernel;

/// An access may move if there is no obstacle, in the launches where the guard holds.
struct Verdict {
  const char *obstacle = nullptr;
  HostExpr guard = 1;
};

/// Says whether accesses may change places within a scope: the whole kernel for a producer role, or
/// one loop for a pipeline.
class Prefetching {
public:
  /// Without `footprints`, no verdict has a guard.
  Prefetching(const GpuKernel &kernel, mlir::Operation *scope, Footprints *footprints = nullptr);

  /// Whether `load` may run ahead of the rest of the scope.
  Verdict judge(tile::LoadOp load) const;
  /// Whether `store` may land at any later time.
  Verdict judge(tile::StoreOp store) const;
  /// What has to run ahead with a load, apart from itself.
  Slice addressOf(tile::LoadOp load) const;

private:
  /// A guard under which `read`, which is `load` or an index for it, may pass `write`.
  std::optional<HostExpr> guardPassing(tile::LoadOp load, tile::LoadOp read,
                                       mlir::Operation *write) const;

  mlir::Operation *scope;
  Footprints *footprints;
  llvm::SmallVector<mlir::Operation *> synchronizers, writes, accesses;
  /// The loads that Triton's pipeliner moves too.
  llvm::DenseSet<mlir::Operation *> pipelined;
};

} // namespace tritonc::tilegpu

#endif
