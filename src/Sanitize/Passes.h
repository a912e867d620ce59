#ifndef TRITONC_SANITIZE_PASSES_H
#define TRITONC_SANITIZE_PASSES_H

#include "Tile/IR/TileDialect.h"

namespace tritonc::sanitize {

class Origins;

// `--sanitize=fp` runs these three in turn.

/// Replaces each library call that has an op's meaning, such as `fast_expf`, by that op.
void usePlainFloatOps(mlir::func::FuncOp kernel);
/// Spells out what the infinities of masks do, which no ring can say: `exp(-inf - x)` is 0.
void spellOutInfinities(mlir::func::FuncOp kernel);
/// Turns every float into its payload, and every op on floats into the algebra's.
void computeExactly(mlir::func::FuncOp kernel);

/// A library function's name without its marks of precision and speed: `exp` for `fast_expf`.
llvm::StringRef getPlainName(tile::LibraryCallOp call);

// `--sanitize=nan` runs these two.

/// Reports an access whose 32-bit offset has wrapped, and leaves out its lane.
void trackWraps(mlir::func::FuncOp kernel, Origins &origins);
/// Reports an access that depends on a NaN or an infinity that the kernel has made.
void trackNaNs(mlir::func::FuncOp kernel, Origins &origins);

} // namespace tritonc::sanitize

#endif
