#ifndef TRITONC_TILEGPU_TRANSFORMS_BOXES_H
#define TRITONC_TILEGPU_TRANSFORMS_BOXES_H

#include "Tile/Analysis/BoxAccess.h"
#include "TileGPU/Transforms/GpuKernel.h"

namespace tritonc::tilegpu {

/// A load or store as a box that the copy engine can move, with its dimensions in the order of a
/// buffer's. The report gets the reason if it is none.
std::optional<tile::BoxAccess> findBox(GpuKernel &kernel, mlir::Operation *access,
                                       const tile::IndexAnalysis &indices);

/// The operands that all box ops have.
struct BoxOperands {
  mlir::Value map;
  llvm::SmallVector<mlir::Value> starts;
  /// Null if the access is always a box.
  mlir::Value isBox;
  llvm::SmallVector<int32_t> axes;
};

/// Adds the box's tensor map and guard to the kernel, and builds its starts before `access`.
BoxOperands adoptBox(GpuKernel &kernel, mlir::Operation *access, const tile::BoxAccess &box);

} // namespace tritonc::tilegpu

#endif
