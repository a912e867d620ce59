// A chip that cannot copy to shared memory asynchronously hides a load's latency in registers. Each
// iteration stores the tile that the one before loaded, then starts the next load:
//
//   for i {                          a = if (first < end) load(first)
//     a = load(i)                    for i {
//     s = alloc(a)           ->        s = alloc(a)
//     acc = dot(read(s), ...)          a = load(i + step < end ? i + step : i)
//   }                                  acc = dot(read(s), ...)
//                                    }
//
// The last iteration loads its own tile again, which is safe for any address and needs no branch.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Schedule/ExpandPipeline.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The last op that writes what is made from a load to shared memory, or null.
static Operation *lastShareOf(tile::LoadOp load) {
  Operation *last = nullptr;
  for (AllocOp share : load->getBlock()->getOps<AllocOp>())
    if (llvm::is_contained(pointwiseSources(share.getSource()), load.getResult()))
      last = share;
  return last;
}

static const char *obstacleTo(scf::ForOp loop, tile::LoadOp load, const Dependence &dependence) {
  Slice needs = dependence.addressOf(load);
  if (load.getOther())
    needs.add(load.getOther());
  for (Operation &op : loop.getBody()->without_terminator())
    if (needs.contains(&op) && !isa<tile::LoadOp>(op) && !isMemoryEffectFree(&op))
      return "its operands depend on a dot or an atomic";
  if (llvm::any_of(loop.getRegionIterArgs(),
                   [&](Value carried) { return needs.containsMerge(mergeOf(carried)); }))
    return "the loop carries part of its address";
  return dependence.judge(load).obstacle;
}

static void prefetchIn(Kernel &kernel, scf::ForOp loop) {
  Dependence dependence(kernel, loop);
  EarlySchedule schedule{.end = EarlySchedule::End::Clamp};
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>()) {
    Operation *lastShare = lastShareOf(load);
    if (!lastShare || isa<tile::PointerType>(getElementTypeOrSelf(load.getType())))
      continue;
    if (const char *obstacle = obstacleTo(loop, load, dependence))
      kernel.remark(load, Twine("this load cannot run ahead: ") + obstacle);
    else
      schedule.groups.push_back({{load}, lastShare->getNextNode()});
  }
  if (schedule.groups.empty())
    return;
  kernel.remark(loop, "this loop's loads run an iteration ahead, in registers");
  expand(loop, schedule);
}

static void prefetchLoads(Kernel &kernel) {
  if (kernel.chip.hasAsyncCopy)
    return;
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  for (scf::ForOp loop : llvm::reverse(loops))
    if (kernel.stagesOf(loop) >= 2 && loop.getOps<FetchOp>().empty())
      prefetchIn(kernel, loop);
  eraseDeadCode(kernel.function);
}

#define GEN_PASS_DEF_PREFETCHLOADS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct PrefetchLoads : KernelPass<impl::PrefetchLoadsBase<PrefetchLoads>, prefetchLoads> {};
} // namespace

} // namespace tritonc::tilegpu
