#ifndef TRITONC_TILE_TRANSFORMS_PASSES_H
#define TRITONC_TILE_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace tritonc::tile {

#define GEN_PASS_DECL
#include "Tile/Transforms/Passes.h.inc"

/// The target-independent clean-up of a module. Afterwards an index or pointer tile is a pure
/// function of scalars wherever the source allows, so a back end can recompute it in any layout.
void addSimplifyPasses(mlir::OpPassManager &modulePasses);

/// Splits each loop of products so that the iterations whose masks are all true, such as those
/// below the diagonal in causal attention, carry no selects. The module must be simplified, and
/// stays so.
void addSplitMaskedLoopsPasses(mlir::OpPassManager &modulePasses);

/// Registers the passes of Passes.td and the pipelines above.
void registerTilePasses();

} // namespace tritonc::tile

#endif
