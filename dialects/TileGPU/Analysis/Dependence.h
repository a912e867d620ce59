#ifndef TRITONC_TILEGPU_ANALYSIS_DEPENDENCE_H
#define TRITONC_TILEGPU_ANALYSIS_DEPENDENCE_H

#include "TileGPU/Analysis/Footprints.h"
#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// An access may move if there is no obstacle, in the launches where the guard holds.
struct Verdict {
  const char *obstacle = nullptr;
  HostExpr guard = 1;
};

/// Says whether accesses may change places within a scope: the whole kernel for producer warps, or
/// one loop for a pipeline. Every pass that moves a global access asks here.
class Dependence {
public:
  /// Without `footprints`, no verdict has a guard.
  Dependence(const Kernel &kernel, mlir::Operation *scope, Footprints *footprints = nullptr);

  /// Whether `load` may run ahead of the rest of the scope.
  Verdict judge(tile::LoadOp load) const;
  /// Whether each iteration's `load` reads the same if it is done, and has landed, before all of
  /// `ops`, which include those of its own `for` loop.
  Verdict judge(tile::LoadOp load, llvm::ArrayRef<mlir::Operation *> ops) const;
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

/// Whether a program may run `store`, whose tile begins at `starts`, twice for the same tile.
bool mayRepeat(mlir::Operation *store, mlir::ValueRange starts);

} // namespace tritonc::tilegpu

#endif
