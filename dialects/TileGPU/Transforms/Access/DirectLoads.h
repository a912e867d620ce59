// What the passes must know of a chip that `hasDirectLoads`.

#ifndef TRITONC_TILEGPU_TRANSFORMS_ACCESS_DIRECTLOADS_H
#define TRITONC_TILEGPU_TRANSFORMS_ACCESS_DIRECTLOADS_H

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// The elements that a lane can move at a time, if its layout is yet to be chosen. 0 if too few.
unsigned directLoadWidth(tile::LoadOp load, const Chip &chip);
/// The same for a load with a layout, into `target`, with `most` neighbours on both sides.
unsigned directLoadWidth(const Layout &layout, MemDescType target, unsigned most, const Chip &chip);

/// Whether every factor that the loop loads is one of `wide`, and the products read it as it lies.
bool suitsDirectLoads(mlir::Operation *loop, const Chip &chip,
                      const llvm::DenseSet<mlir::Operation *> &wide);

/// `buffer`, with a swizzle for 64 banks.
MemDescType swizzledForDirectLoads(MemDescType buffer);

/// Gives each lane a `run`, and each warp a stretch of `buffer` with no gaps.
Layout laneOrderLayout(MemDescType buffer, unsigned run, Threads threads);

} // namespace tritonc::tilegpu

#endif
