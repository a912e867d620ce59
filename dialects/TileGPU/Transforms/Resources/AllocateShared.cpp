#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {

static void allocateShared(Kernel &kernel) {
  kernel.function.walk([](ScratchOp earlier) { earlier.erase(); });
  SmallVector<Allocation> allocations = collectAllocations(kernel.function);
  unsigned bytes = placeAllocations(allocations);
  for (const Allocation &allocation : allocations) {
    if (auto alloc = dyn_cast<AllocOp>(allocation.owner))
      alloc.setOffset(allocation.offset);
    else
      placeScratch(allocation.owner, allocation.offset);
  }
  updateLaunch(kernel.function, [&](LaunchShape &launch) { launch.sharedBytes = bytes; });
}

#define GEN_PASS_DEF_ALLOCATESHARED
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct AllocateShared : KernelPass<impl::AllocateSharedBase<AllocateShared>, allocateShared> {};
} // namespace

} // namespace tritonc::tilegpu
