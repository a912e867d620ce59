// With S slots, a loop's fetches run S - 1 iterations early:
//
//   repeat S - 1 times { if (ahead < end) { acquire; put(ahead); ahead += step }; publish }
//   for i {
//     async_wait S - 2; a, b = get
//     if (ahead < end) { acquire; put(ahead); ahead += step }; publish
//     acc = dot(a, b, acc)
//   }
//
// The slot being filled is the one that the last iteration read, so the one barrier after the wait
// guards both. Publishing always, even nothing, keeps the count of pending copies fixed. Carried
// values that addresses need have a second copy, which runs ahead too.
//
// A loop with fewer than S iterations needs only a slot for each, and fills them all beforehand.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Schedule/ExpandPipeline.h"
#include "TileGPU/Transforms/Schedule/FetchGroups.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Gives how many iterations ahead the fetches run.
static unsigned pipeline(scf::ForOp loop, FetchGroup group, unsigned stages) {
  OpBuilder builder(loop);
  Location location = group.fetches.front()->getLoc();
  Value ring = RingOp::create(builder, loop.getLoc(), group.ringType(), tripsUpTo(loop, stages),
                              /*acrossPartitions=*/false);
  EarlySchedule schedule{.end = EarlySchedule::End::Branch,
                         .distance = tripsUpTo(loop, stages - 1)};

  Operation *end = loop.getBody()->getTerminator(), *last = end->getPrevNode();
  builder.setInsertionPoint(end);
  group.emitPuts(builder, ring, IRMapping());
  SmallVector<Operation *> puts;
  for (Operation *op = last->getNextNode(); op != end; op = op->getNextNode())
    puts.push_back(op);

  builder.setInsertionPointToStart(loop.getBody());
  schedule.afterEach = PublishOp::create(builder, location, ring);
  builder.setInsertionPoint(schedule.afterEach);
  AsyncWaitOp::create(builder, loop.getLoc(), schedule.distance - 1);
  group.replaceByGet(builder, ring);
  // The copies' addresses are worked out under the first asynchronous product.
  if (auto products = loop.getOps<WarpGroupMmaOp>(); !products.empty())
    schedule.afterEach->moveAfter(*products.begin());
  schedule.groups = {{puts, schedule.afterEach}};
  expand(loop, schedule);
  return schedule.distance;
}

static void pipelineLoops(Kernel &kernel) {
  if (!contains<FetchOp>(kernel.function))
    return;
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  for (scf::ForOp loop : llvm::reverse(loops)) {
    FetchGroup group;
    for (Operation &op : *loop.getBody())
      if (isFetch(&op))
        group.fetches.push_back(&op);
    if (group.fetches.empty())
      continue;
    Location location = loop.getLoc();
    unsigned distance = pipeline(loop, std::move(group), kernel.stagesOf(loop));
    emitRemark(location) << "this loop's loads run " << distance << " iterations ahead";
  }
  eraseDeadCode(kernel.function);
}

#define GEN_PASS_DEF_PIPELINELOOPS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct PipelineLoops : KernelPass<impl::PipelineLoopsBase<PipelineLoops>, pipelineLoops> {};
} // namespace

} // namespace tritonc::tilegpu
