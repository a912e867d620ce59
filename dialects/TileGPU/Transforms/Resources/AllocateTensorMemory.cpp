// A block takes all its columns at once, since the hardware grants no second request that is
// larger, and gives them back at its end.

#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {

static void allocateTensorMemory(Kernel &kernel) {
  unsigned columns = tmemColumnsNeeded(kernel.function);
  if (!columns)
    return;
  SmallVector<Allocation> allocations = collectTmemAllocations(kernel.function);
  placeAllocations(allocations);

  Block &body = kernel.function.front();
  auto builder = ImplicitLocOpBuilder::atBlockBegin(allocations.front().owner->getLoc(), &body);
  Value mailbox = AllocOp::create(builder, MemDescType::getPlain(builder.getContext(), 32, 1, 0),
                                  /*synchronized=*/true, kTmemMailboxBytes);
  // The other block of a pair must have started.
  if (kernel.function->hasAttr(kPairsAttr))
    ClusterBarrierOp::create(builder, Value());
  Value base = TmemReserveOp::create(builder, builder.getI32Type(), mailbox, columns);
  for (const Allocation &allocation : allocations) {
    auto alloc = cast<TmemAllocOp>(allocation.owner);
    alloc.getBaseMutable().assign(base);
    alloc.setOffset(allocation.offset);
  }
  // The first partition has waited for all that the others do with tensor memory.
  builder.setInsertionPoint(body.getTerminator());
  if (auto split = dyn_cast<WarpSpecializeOp>(body.getTerminator()->getPrevNode()))
    builder.setInsertionPointToEnd(&split.getConsumer().front());
  TmemFreeOp::create(builder, base);
}

#define GEN_PASS_DEF_ALLOCATETENSORMEMORY
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct AllocateTensorMemory
    : KernelPass<impl::AllocateTensorMemoryBase<AllocateTensorMemory>, allocateTensorMemory> {};
} // namespace

} // namespace tritonc::tilegpu
