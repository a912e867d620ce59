#ifndef TRITONC_TILEGPU_TRANSFORMS_MMA_SCALEDDOTS_H
#define TRITONC_TILEGPU_TRANSFORMS_MMA_SCALEDDOTS_H

// Dots with block scales, on chips that read those from tensor memory.

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// The scales of one factor as bytes, with a row for each row or column of the result.
mlir::Value buildScaleBytes(mlir::ImplicitLocOpBuilder &builder, tile::DotOp dot, unsigned side);

/// Gives the dot factors that an instruction takes, or else multiplies its scales into them.
void legalizeScaledDot(tile::DotOp dot, const Kernel &kernel);

/// Whether a load gives a product's scales row after row, which is no order that TMA could bring
/// them in.
bool loadsRowsOfScales(tile::LoadOp load, tile::DotOp dot);

/// The `scales` and `scaleViews` of a `warp_group_mma`.
struct StagedScales {
  llvm::SmallVector<mlir::Value, 2> buffers;
  llvm::SmallVector<mlir::Type, 2> views;
};

/// Puts a dot's scales in shared memory, in the order in which they are copied to tensor memory.
StagedScales stageScales(tile::DotOp dot, const Kernel &kernel);

} // namespace tritonc::tilegpu

#endif
