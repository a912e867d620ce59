#ifndef TRITONC_TILE_TRANSFORMS_PASSES_H
#define TRITONC_TILE_TRANSFORMS_PASSES_H

#include "mlir/Pass/PassManager.h"

namespace tritonc::tile {

/// Unrolls each loop by its `tile.unroll` factor.
std::unique_ptr<mlir::Pass> createUnrollLoopsPass();

/// Rewrites loop-carried pointers and integers that advance by a uniform amount as their first
/// value plus a scalar, which is a function of the induction variable if the amount is invariant.
std::unique_ptr<mlir::Pass> createRewriteAdvancesPass();

/// Folds the masks, bounds and signs that ranges decide, and computes uniform tiles as scalars.
std::unique_ptr<mlir::Pass> createSimplifyIndicesPass();

/// In loops with a dot: makes one load of two that differ only in their masks, on the two sides of
/// a branch.
std::unique_ptr<mlir::Pass> createMergeBranchLoadsPass();

/// Turns an f32 division by a broadcast divisor into multiplications by its reciprocal. It changes
/// the last bits of results, so it is not one of the simplify passes.
std::unique_ptr<mlir::Pass> createShareReciprocalsPass();

/// Takes the acquire from each atomic update that has no `sem` and whose result is unused, unless
/// the kernel also reads its array.
std::unique_ptr<mlir::Pass> createDropImpliedAcquiresPass();

/// Prints a line on what the analyses know of each memory access.
std::unique_ptr<mlir::Pass> createPrintAccessesPass();

/// Prints the label and the guard of each variant that `specialize` makes.
std::unique_ptr<mlir::Pass> createPrintVariantsPass();

/// The target-independent clean-up of a module. Afterwards an index or pointer tile is a pure
/// function of scalars wherever the source allows, so a back end can recompute it in any layout.
void addSimplifyPasses(mlir::OpPassManager &modulePasses);

/// Splits each loop of products so that the iterations whose masks are all true, such as those
/// below the diagonal in causal attention, carry no selects. The module must be simplified, and
/// stays so.
void addSplitMaskedLoopsPasses(mlir::OpPassManager &modulePasses);

/// Registers the passes and pipelines above.
void registerTilePasses();

} // namespace tritonc::tile

#endif
