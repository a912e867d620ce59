#ifndef TRITONC_TILEGPU_TRANSFORMS_LAYOUT_LAYOUTRULES_H
#define TRITONC_TILEGPU_TRANSFORMS_LAYOUT_LAYOUTRULES_H

// How the layouts of an op's operands and results hang together. One layout, the op's own, fixes
// them all: that of its results for most ops, and of its operands for a reduction, a join and a
// histogram.

#include "TileGPU/IR/Kernel.h"

namespace tritonc::tilegpu {

/// The shape that the op's own layout is for.
Shape ownShapeOf(mlir::Operation *op);

/// Whether the op takes this operand in whatever layout it comes.
bool takesAnyLayout(mlir::OpOperand &operand);
Layout operandLayout(mlir::Operation *op, const Layout &own);
Layout resultLayout(mlir::Operation *op, const Layout &own, Threads threads);

/// The op's own layout, if that of an operand or of its results is enough to tell.
std::optional<Layout> ownLayoutFromOperand(mlir::Operation *op, const Layout &layout);
std::optional<Layout> ownLayoutFromResult(mlir::Operation *op, const Layout &layout);

/// The nearest layout to `wanted` that the op can have.
Layout legalLayout(mlir::Operation *op, const Layout &wanted);
/// The layout that suits an op best when nothing else has a say.
Layout preferredLayout(mlir::Operation *op, Threads threads);
/// On an access with no contiguous runs: each element's address comes from a loaded index.
inline constexpr llvm::StringLiteral kIndexedAttr = "tilegpu.indexed";
/// The same access with vectors of `width` elements, within which its mask may end.
AccessAttr asRagged(AccessAttr access, unsigned width, unsigned rotated = 0);
/// Costs count one warp's instructions, or its cycles in the memory pipeline.
inline constexpr unsigned kBarrierCost = 32;
unsigned accessCost(mlir::Operation *access, const Layout &layout);
/// Whether a global access is cheaper in `layout` than in its preferred one with a conversion.
bool isGoodEnoughFor(mlir::Operation *access, const Layout &layout, Threads threads);

} // namespace tritonc::tilegpu

#endif
