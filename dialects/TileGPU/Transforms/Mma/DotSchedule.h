#ifndef TRITONC_TILEGPU_TRANSFORMS_MMA_DOTSCHEDULE_H
#define TRITONC_TILEGPU_TRANSFORMS_MMA_DOTSCHEDULE_H

// The parts of `scheduleDots`.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// Whether a product reads a buffer of `ring`.
bool readsRing(WarpGroupMmaOp dot, mlir::Value ring);

/// Moves a loop's last product into the next iteration, if it waits for arithmetic on the results
/// of earlier ones. Says whether it did.
bool deferLastDot(mlir::scf::ForOp loop);

/// Waits for each product as late as its users allow, and holds releases back until then.
void placeMmaWaits(mlir::func::FuncOp function);

} // namespace tritonc::tilegpu

#endif
