#ifndef TRITONC_TILEGPU_TRANSFORMS_MMA_DOTPLANS_H
#define TRITONC_TILEGPU_TRANSFORMS_MMA_DOTPLANS_H

// Which instructions a dot can use, and the layouts that they ask for.

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// The chip's instruction for a dot's operands; null if there is none or the dot is too shallow.
const MatrixInstruction *instructionFor(tile::DotOp dot, const Chip &chip,
                                        IssuedBy issuer = IssuedBy::Warp);
/// The same by element type, taking f32 for tf32.
const MatrixInstruction *instructionFor(mlir::Type element, const Chip &chip,
                                        IssuedBy issuer = IssuedBy::Warp);

/// The number of the best of the instructions that can compute the dot. There must be one.
unsigned chooseInstruction(tile::DotOp dot, const Kernel &kernel);

/// Whether groups of warps can compute the dot or, `swapped`, its transpose.
bool fitsGroups(tile::DotOp dot, const Kernel &kernel, bool swapped = false);

/// Layouts of the tiles as they are stored. Those of buffer operands mean nothing.
struct DotLayouts {
  Layout lhs, rhs, result;
  Layout lhsScale = {}, rhsScale = {};
};
DotLayouts layoutsOf(tile::DotOp dot, const Kernel &kernel);
DotLayouts layoutsOf(MmaOp dot, const Kernel &kernel);
DotLayouts layoutsOf(WarpGroupMmaOp dot, const Kernel &kernel);

/// Whether the lanes, and the warps of a group, hold what the product's instruction has them hold.
bool holdsFragments(MmaOp dot, const Chip &chip);
bool holdsFragments(WarpGroupMmaOp dot, const Chip &chip);

/// The longest chain of dots in the same block that lead to this one's factors: 0 for the scores of
/// attention, and 1 for the product with the values.
unsigned depthOf(mlir::Operation *dot);

/// A buffer for a tile, with lines along `innerAxis`.
MemDescType bufferFor(mlir::RankedTensorType tile, unsigned innerAxis);

} // namespace tritonc::tilegpu

#endif
