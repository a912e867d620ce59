#include "Tile/Transforms/Passes.h"

#include "Tile/IR/TileDialect.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_REGISTRATION
#include "Tile/Transforms/Passes.h.inc"

static void addCleanUp(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

void addSimplifyPasses(OpPassManager &modulePasses) {
  OpPassManager &passes = modulePasses.nest<func::FuncOp>();
  addCleanUp(passes);
  passes.addPass(createMergeOppositeBranches());
  passes.addPass(createMergeBranchLoads());
  // An advance is only seen once its amount is a scalar.
  passes.addPass(createSimplifyIndices());
  passes.addPass(createRewriteAdvances());
  passes.addPass(createUnrollLoops());
  addCleanUp(passes);
  // Values that loops carried now have ranges.
  passes.addPass(createSimplifyIndices());
  passes.addPass(createLoopInvariantCodeMotionPass());
  addCleanUp(passes);
}

void registerTilePasses() {
  registerTileDialectPasses();
  PassPipelineRegistration<>("tile-simplify", "The target-independent clean-up of a kernel",
                             addSimplifyPasses);
  PassPipelineRegistration<>("tile-split-loops", "Split loops where their masks become all true",
                             addSplitMaskedLoopsPasses);
}

} // namespace tritonc::tile
