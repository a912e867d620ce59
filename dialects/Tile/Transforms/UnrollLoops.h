#ifndef TRITONC_TILE_TRANSFORMS_UNROLLLOOPS_H
#define TRITONC_TILE_TRANSFORMS_UNROLLLOOPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tritonc::tile {

/// Puts a loop over whole groups of `factor` iterations before `loop`, which keeps the rest, and
/// gives the new loop. Gives null, and changes nothing, if the body or the counter does not allow
/// it.
mlir::scf::ForOp unrollLoop(mlir::scf::ForOp loop, int64_t factor);

} // namespace tritonc::tile

#endif
