// With S slots, a loop's fetches run S - 1 iterations early:
//
//   repeat S - 1 times { if (ahead < end) { acquire; put(ahead); ahead += step }; publish }
//   for i {
//     await_copies S - 2; a, b = get
//     if (ahead < end) { acquire; put(ahead); ahead += step }; publish
//     acc = dot(a, b, acc)
//   }
//
// The slot being filled is the one that the last iteration read, so the one barrier after the wait
// guards both. Publishing always, even nothing, keeps the count of pending copies fixed. Carried
// values that addresses need have a second copy, which runs ahead too.
//
// A loop with fewer than S iterations needs only a slot for each, and fills them all beforehand.

#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/FetchGroups.h"
#include "TileGPU/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class Pipeliner {
public:
  Pipeliner(scf::ForOp loop, FetchGroup group, unsigned stages)
      : slots(tripsUpTo(loop, stages)), lead(tripsUpTo(loop, stages - 1)), loop(loop),
        group(std::move(group)), address(loop) {}
  void run();

  const unsigned slots, lead;

private:
  /// `state` is the induction variable and the carried values of the iteration to fetch for.
  SmallVector<Value> fetchAhead(OpBuilder &builder, ValueRange state);

  scf::ForOp loop;
  FetchGroup group;
  Slice address;
  SmallVector<BlockArgument> carried;
  Value ring;
};

} // namespace

SmallVector<Value> Pipeliner::fetchAhead(OpBuilder &builder, ValueRange state) {
  Location location = group.fetches.front()->getLoc();
  Value isLeft = buildIsBefore(builder, location, loop, state[0], loop.getUpperBound());
  auto fetch = [&](OpBuilder &inner, Location) {
    IRMapping ahead;
    ahead.map(loop.getInductionVar(), state[0]);
    ahead.map(carried, state.drop_front());
    for (Operation &op : loop.getBody()->without_terminator())
      if (address.contains(&op))
        inner.clone(op, ahead);
    group.emitPuts(inner, ring, ahead);
    SmallVector<Value> next = {buildNextOrEnd(inner, loop, state[0])};
    for (BlockArgument argument : carried)
      next.push_back(ahead.lookupOrDefault(loop.getTiedLoopYieldedValue(argument)->get()));
    scf::YieldOp::create(inner, location, next);
  };
  auto idle = [&](OpBuilder &inner, Location) { scf::YieldOp::create(inner, location, state); };
  auto branch = scf::IfOp::create(builder, location, isLeft, fetch, idle);
  PublishOp::create(builder, location, ring);
  return branch.getResults();
}

void Pipeliner::run() {
  for (Operation *fetch : group.fetches)
    address.add(ValueRange(fetch->getOperands()));
  address.addNestedOps();
  SmallVector<Value> first = {loop.getLowerBound()};
  for (BlockArgument argument : loop.getRegionIterArgs())
    if (address.containsMerge(mergeOf(argument))) {
      carried.push_back(argument);
      first.push_back(loop.getTiedLoopInit(argument)->get());
    }

  IRRewriter builder(loop);
  Location location = loop.getLoc();
  ring = RingOp::create(builder, location, group.ringType(), slots, /*acrossRoles=*/false);
  auto constant = [&](unsigned value) {
    return arith::ConstantIntOp::create(builder, location, value, 32);
  };
  Value zero = constant(0);
  Value count = constant(lead);
  auto prologue =
      scf::ForOp::create(builder, location, zero, count, constant(1), first,
                         [&](OpBuilder &inner, Location, Value, ValueRange state) {
                           scf::YieldOp::create(inner, location, fetchAhead(inner, state));
                         });

  Operation *firstOp = &loop.getBody()->front();
  auto advance = [&](OpBuilder &inner, Location, ArrayRef<BlockArgument> state) {
    inner.setInsertionPoint(firstOp);
    return fetchAhead(inner, SmallVector<Value>(state));
  };
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(builder, prologue.getResults(),
                                                            /*replaceInitOperandUsesInLoop=*/false,
                                                            advance));
  builder.setInsertionPointToStart(loop.getBody());
  AwaitCopiesOp::create(builder, location, ring, lead - 1);
  group.replaceByGet(builder, ring);
}

void pipelineLoops(GpuKernel &kernel) {
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  for (scf::ForOp loop : llvm::reverse(loops)) {
    FetchGroup group;
    for (Operation &op : *loop.getBody())
      if (isFetch(&op))
        group.fetches.push_back(&op);
    if (group.fetches.empty())
      continue;
    Pipeliner pipeliner(loop, std::move(group), kernel.stagesOf(loop));
    kernel.note(loop, "this loop's loads run " + Twine(pipeliner.lead) + " iterations ahead");
    pipeliner.run();
  }
  eraseDeadCode(kernel.function);
}

} // namespace tritonc::tilegpu
