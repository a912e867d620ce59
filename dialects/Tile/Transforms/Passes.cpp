#include "Tile/Transforms/Passes.h"

#include "Tile/IR/TileDialect.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tile {

static void addCleanUp(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

void addSimplifyPasses(OpPassManager &modulePasses) {
  OpPassManager &passes = modulePasses.nest<func::FuncOp>();
  addCleanUp(passes);
  passes.addPass(createMergeBranchLoadsPass());
  // An advance is only seen once its amount is a scalar.
  passes.addPass(createSimplifyIndicesPass());
  passes.addPass(createRewriteAdvancesPass());
  passes.addPass(createUnrollLoopsPass());
  addCleanUp(passes);
  // Values that loops carried now have ranges.
  passes.addPass(createSimplifyIndicesPass());
  passes.addPass(createLoopInvariantCodeMotionPass());
  addCleanUp(passes);
}

void registerTilePasses() {
  registerPass(createUnrollLoopsPass);
  registerPass(createRewriteAdvancesPass);
  registerPass(createSimplifyIndicesPass);
  registerPass(createMergeBranchLoadsPass);
  registerPass(createShareReciprocalsPass);
  registerPass(createDropImpliedAcquiresPass);
  registerPass(createPrintAccessesPass);
  registerPass(createPrintVariantsPass);
  PassPipelineRegistration<>("tile-simplify", "The target-independent clean-up of a kernel",
                             addSimplifyPasses);
  PassPipelineRegistration<>("tile-split-loops", "Split loops where their masks become all true",
                             addSplitMaskedLoopsPasses);
}

} // namespace tritonc::tile
