#ifndef TRITONC_TILEGPU_IR_EXPLICIT_H
#define TRITONC_TILEGPU_IR_EXPLICIT_H

// What the author of a Gluon kernel tells the passes. Its tiles start without layouts, as any
// kernel's do, so that the tile dialect's analyses and the interpreter serve it too.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

/// On a kernel whose author has scheduled it.
inline constexpr llvm::StringLiteral kExplicitAttr = "tilegpu.explicit";
/// On an op: its own layout, as the flat index that each bit of a thread's number adds.
inline constexpr llvm::StringLiteral kGivenLayoutAttr = "tilegpu.given_layout";
/// On a dot: the same for its left operand.
inline constexpr llvm::StringLiteral kGivenLhsAttr = "tilegpu.given_lhs";
/// On a `local_store` of what was just loaded: it need not land before an `async_wait`.
inline constexpr llvm::StringLiteral kMayLandLateAttr = "tilegpu.may_land_late";

/// Whether `op` is, or lies in, such a kernel.
bool isExplicit(mlir::Operation *op);

/// The layout that an attribute of `op` gives, if it fits `shape` and the op's warps.
std::optional<Layout> givenLayout(mlir::Operation *op, Shape shape,
                                  llvm::StringRef name = kGivenLayoutAttr);

/// The accumulator of an explicit kernel's product may be `select(flag, sums, zeros)`, which the
/// instruction does itself. Null if it is not.
mlir::arith::SelectOp resetOf(WarpGroupMmaOp product);

} // namespace tritonc::tilegpu

#endif
