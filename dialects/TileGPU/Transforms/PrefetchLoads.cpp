// A chip that cannot copy to shared memory asynchronously hides a load's latency in registers. Each
// iteration stores the tile that the one before loaded, then starts the next load:
//
//   for i {                          a = if (first < end) load(first)
//     a = load(i)                    for i {
//     s = share(a)           ->        s = share(a)
//     acc = dot(read(s), ...)          a = load(i + step < end ? i + step : i)
//   }                                  acc = dot(read(s), ...)
//                                    }
//
// The last iteration loads its own tile again, which is safe for any address and needs no branch.

#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Prefetch {
  tile::LoadOp load;
  /// The load and what it needs within the loop, in order.
  SmallVector<Operation *> ops;
  /// The last op that stores what is made from it to shared memory.
  Operation *lastShare;
};

} // namespace

static Operation *lastShareOf(tile::LoadOp load) {
  Operation *last = nullptr;
  for (ShareOp share : load->getBlock()->getOps<ShareOp>())
    if (llvm::is_contained(pointwiseSources(share.getSource()), load.getResult()))
      last = share;
  return last;
}

static std::optional<Prefetch> planPrefetch(GpuKernel &kernel, scf::ForOp loop, tile::LoadOp load,
                                            const Prefetching &prefetching) {
  Prefetch prefetch{load, {}, lastShareOf(load)};
  if (!prefetch.lastShare || isa<tile::PointerType>(getElementTypeOrSelf(load.getType())))
    return std::nullopt;
  Slice needs = prefetching.addressOf(load);
  if (load.getOther())
    needs.add(load.getOther());
  const char *obstacle = prefetching.judge(load).obstacle;
  if (llvm::any_of(loop.getRegionIterArgs(),
                   [&](Value carried) { return needs.containsMerge(mergeOf(carried)); }))
    obstacle = "the loop carries part of its address";
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (&op != load && !needs.contains(&op))
      continue;
    prefetch.ops.push_back(&op);
    if (!isa<tile::LoadOp>(op) && !isMemoryEffectFree(&op))
      obstacle = "its operands depend on a dot or an atomic";
  }
  if (!obstacle)
    return prefetch;
  kernel.note(load, Twine("this load cannot run ahead: ") + obstacle);
  return std::nullopt;
}

static Value loadFor(OpBuilder &builder, scf::ForOp loop, Prefetch &prefetch, Value iteration) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration);
  for (Operation *op : prefetch.ops)
    builder.clone(*op, mapping);
  return mapping.lookup(prefetch.load.getResult());
}

static Value loadFirst(OpBuilder &builder, scf::ForOp loop, Prefetch &prefetch) {
  Location location = prefetch.load.getLoc();
  Value runs = buildIsBefore(builder, location, loop, loop.getLowerBound(), loop.getUpperBound());
  auto load = [&](OpBuilder &inner, Location) {
    scf::YieldOp::create(inner, location, loadFor(inner, loop, prefetch, loop.getLowerBound()));
  };
  auto skip = [&](OpBuilder &inner, Location) {
    Value zero =
        arith::ConstantOp::create(inner, location, inner.getZeroAttr(prefetch.load.getType()));
    scf::YieldOp::create(inner, location, zero);
  };
  return scf::IfOp::create(builder, location, runs, load, skip).getResult(0);
}

static Value nextIteration(OpBuilder &builder, scf::ForOp loop) {
  Location location = loop.getLoc();
  Value now = loop.getInductionVar();
  Value goesOn = buildGoesOn(builder, loop, now, loop.getStep());
  return arith::SelectOp::create(builder, location, goesOn,
                                 arith::AddIOp::create(builder, location, now, loop.getStep()),
                                 now);
}

static void prefetchIn(GpuKernel &kernel, scf::ForOp loop) {
  Prefetching prefetching(kernel, loop);
  SmallVector<Prefetch> prefetches;
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>())
    if (std::optional<Prefetch> prefetch = planPrefetch(kernel, loop, load, prefetching))
      prefetches.push_back(std::move(*prefetch));
  if (prefetches.empty())
    return;
  kernel.note(loop, "this loop's loads run an iteration ahead, in registers");

  IRRewriter builder(loop);
  auto firsts = llvm::map_to_vector(prefetches,
                                    [&](Prefetch &each) { return loadFirst(builder, loop, each); });
  builder.setInsertionPointToStart(loop.getBody());
  Value next = nextIteration(builder, loop);
  auto nexts = llvm::map_to_vector(prefetches, [&](Prefetch &each) {
    builder.setInsertionPointAfter(each.lastShare);
    return loadFor(builder, loop, each, next);
  });
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      builder, firsts, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return SmallVector<Value>(nexts); }));
  for (auto [prefetch, carried] :
       llvm::zip_equal(prefetches, loop.getRegionIterArgs().take_back(prefetches.size())))
    builder.replaceOp(prefetch.load, carried);
}

void prefetchLoads(GpuKernel &kernel) {
  if (kernel.chip.hasAsyncCopy)
    return;
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  for (scf::ForOp loop : llvm::reverse(loops))
    if (kernel.stagesOf(loop) >= 2)
      prefetchIn(kernel, loop);
  eraseDeadCode(kernel.function);
}

} // namespace tritonc::tilegpu
