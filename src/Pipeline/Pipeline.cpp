// The passes that take a configured kernel from the tile dialect to the placed level. Passes.td
// says what each one does.

#include "Pipeline/Pipeline.h"

#include "Search.h"
#include "TileGPU/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc {

namespace tilegpu {
#define GEN_PASS_REGISTRATION
#include "TileGPU/Transforms/Passes.h.inc"
} // namespace tilegpu

void addGpuPasses(OpPassManager &passes, bool verifiesLevels) {
  auto reach = [&](Level level) {
    if (verifiesLevels)
      passes.addPass(createVerifyLevel({level}));
  };
  passes.addPass(createLegalizeDots());
  passes.addPass(createMarkRuns());
  passes.addPass(createPlanAccesses());

  // Kernels with no dot. Kept rows come before early loads, whose guard would rule out large grids.
  passes.addPass(createMarkLastReads());
  passes.addPass(createKeepRows());
  passes.addPass(createAdvanceLoads());
  passes.addPass(createWidenRaggedAccesses());
  passes.addPass(createUseBufferAddressing());
  passes.addPass(createPlanCaching());
  // These two hide indices from the analysis, which nothing below needs.
  passes.addPass(createMergeRangeChecks());
  passes.addPass(createDivideByLaunchConstants());

  passes.addPass(createStageOperands());
  passes.addPass(createPrefetchLoads());
  passes.addPass(createSpecializeWarps());
  passes.addPass(createPipelineLoops());
  // Each partition has its own warps, so layouts wait until all ops are in theirs.
  passes.addPass(createAssignLayouts());
  passes.addPass(createShapeTmaStores());
  passes.addPass(createScheduleDots());
  passes.addPass(createUseTensorMemory());
  // The registers that the schedule needs decide the blocks, and those decide persistence.
  passes.addPass(createPlanOccupancy());
  passes.addPass(createMakePersistent());
  passes.addPass(createSplitOffProducts());
  passes.addPass(createPairBlocks());
  passes.addPass(createOverlapEpilogue());
  reach(Level::Scheduled);

  passes.addPass(createLowerRings());
  // It counts the threads of each partition, which are only now settled.
  passes.addPass(createUseLaunchControl());
  reach(Level::Explicit);

  // Memory that is reused needs barriers, and a loop with barriers cannot ping-pong.
  passes.addPass(createAllocateTensorMemory());
  passes.addPass(createAllocateShared());
  passes.addPass(createPlaceBarriers());
  passes.addPass(createAddPingPong());
  reach(Level::Placed);
}

void addExplicitPasses(OpPassManager &passes) {
  passes.addPass(createBindTensorMaps());
  passes.addPass(createFormPartitions());
  passes.addPass(createLegalizeDots());
  passes.addPass(createSelectInstructions());
  // With no dot left and one stage, these only describe the accesses.
  passes.addPass(createMarkRuns());
  passes.addPass(createPlanAccesses());
  passes.addPass(createUseBufferAddressing());
  passes.addPass(createMergeRangeChecks());
  passes.addPass(createDivideByLaunchConstants());
  passes.addPass(createAssignLayouts());
  passes.addPass(createSplitClusterTiles());
  passes.addPass(createOrderCluster());
  passes.addPass(createFormAsyncCopies());
  passes.addPass(createExtendLifetimes());
  // Here the verifier also finds an author's mistakes.
  passes.addPass(createVerifyLevel({Level::Explicit}));

  passes.addPass(createAllocateTensorMemory());
  passes.addPass(createAllocateShared());
  passes.addPass(createPlaceBarriers());
}

void registerGpuPasses() {
  registerTileGPUPasses();
  PassPipelineRegistration<>("tilegpu-pipeline", "From a configured kernel to the placed level",
                             [](OpPassManager &passes) {
                               addGpuPasses(passes.nest<func::FuncOp>(), /*verifiesLevels=*/true);
                             });
  PassPipelineRegistration<>(
      "tilegpu-explicit-pipeline", "The same for a kernel that its author has scheduled",
      [](OpPassManager &passes) { addExplicitPasses(passes.nest<func::FuncOp>()); });
}

} // namespace tritonc
