#ifndef TRITONC_TILEGPU_TRANSFORMS_MMA_DOTSCHEDULE_H
#define TRITONC_TILEGPU_TRANSFORMS_MMA_DOTSCHEDULE_H

// The parts of `scheduleDots`.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// Whether a product reads a buffer of `ring`.
bool readsRing(WarpGroupMmaOp dot, mlir::Value ring);

inline MemDescType scaleViewOf(WarpGroupMmaOp dot, unsigned side) {
  return mlir::cast<MemDescType>(
      mlir::cast<mlir::TypeAttr>(dot.getScaleViewsAttr()[side]).getValue());
}

/// Whether two products take instructions of one kind. Only those keep their order in tensor
/// memory.
bool isSameKind(mlir::Operation *product, mlir::Operation *other);

/// Lets sums stay in tensor memory from one product to the next, and drops the waits that are then
/// needless. Each wait is a `get` of `ring`, followed by a `keep_alive` of all that it frees.
void keepSumsInTensorMemory(mlir::func::FuncOp function, mlir::Value ring);

/// Moves a loop's last product into the next iteration, if it waits for arithmetic on the results
/// of earlier ones. Says whether it did.
bool deferLastDot(mlir::scf::ForOp loop);

/// Waits for each product as late as its users allow, and holds releases back until then.
void placeMmaWaits(mlir::func::FuncOp function);

} // namespace tritonc::tilegpu

#endif
