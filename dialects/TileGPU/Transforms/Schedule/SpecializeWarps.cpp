// Both partitions start as copies of the kernel. The producer keeps only what its fetches need, and
// the consumer what is left when each fetch is taken from a ring:
//
//   for k { a = fetch; b = fetch; acc = dot(a, b, acc) }; store acc
//
//   producer: for k { acquire; put a; put b; publish }
//   consumer: for k { a, b = get; acc = dot(a, b, acc) }; store acc
//
// Both take the same path through the control flow, so they agree on the order of a ring's slots.
// For that, a load that both do must give both the same.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Schedule/FetchGroups.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The depth of the last dot in its block that needs a fetch. Fetches that are done with at the
/// same time share a ring; attention's keys are free long before its values.
static unsigned lastDepthOf(Operation *fetch) {
  unsigned depth = 0;
  llvm::SetVector<Operation *> reached;
  reached.insert(fetch);
  for (unsigned next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next]->getUsers()) {
      if (user->getBlock() != fetch->getBlock())
        continue;
      if (isDot(user))
        depth = std::max(depth, depthOf(user));
      else
        reached.insert(user);
    }
  return depth;
}

/// No group reaches across nested fetches: the consumer would wait for it, while the producer
/// waited for the consumer to drain the nested ones.
static void findGroups(Block &block, SmallVectorImpl<FetchGroup> &groups) {
  llvm::MapVector<unsigned, FetchGroup> open;
  auto close = [&] {
    llvm::append_range(groups, llvm::make_second_range(open));
    open.clear();
  };
  for (Operation &op : block) {
    if (isFetch(&op)) {
      open[lastDepthOf(&op)].fetches.push_back(&op);
    } else if (contains<FetchOp, FetchTmaOp>(&op)) {
      close();
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          findGroups(inner, groups);
    }
  }
  close();
}

/// Groups of one shape can take turns with a ring if neither runs while the other holds a slot, as
/// in two loops one after the other.
static bool canShareRing(const FetchGroup &a, const FetchGroup &b) {
  Operation *first = a.fetches.front();
  Operation *second = b.fetches.front();
  auto sameKind = [](Operation *x, Operation *y) { return x->getName() == y->getName(); };
  return a.ringType() == b.ringType() && llvm::equal(a.fetches, b.fetches, sameKind) &&
         !first->getBlock()->findAncestorOpInBlock(*second) &&
         !second->getBlock()->findAncestorOpInBlock(*first);
}

static SmallVector<Value> createRings(OpBuilder &builder, ArrayRef<FetchGroup> groups) {
  SmallVector<Value> rings;
  llvm::MapVector<Value, SmallVector<const FetchGroup *>> owners;
  for (const FetchGroup &group : groups) {
    auto *found = llvm::find_if(owners, [&](const auto &ring) {
      return llvm::all_of(ring.second,
                          [&](const FetchGroup *owner) { return canShareRing(*owner, group); });
    });
    rings.push_back(found != owners.end()
                        ? found->first
                        : RingOp::create(builder, group.fetches.front()->getLoc(), group.ringType(),
                                         /*slots=*/1, /*acrossPartitions=*/true));
    owners[rings.back()].push_back(&group);
    constexpr unsigned kMany = 64;
    unsigned fills = 1;
    for (Operation *loop = group.fetches.front(); (loop = loopAround(loop));)
      fills = std::min(fills * tripsUpTo(loop, kMany), kMany);
    Operation *ring = rings.back().getDefiningOp();
    setNumberOn(ring, kMostTripsAttr, numberOn(ring, kMostTripsAttr, 0) + fills);
  }
  return rings;
}

/// The op before which a group's copies must have landed: their first user, or an earlier op that
/// may overwrite their source. Another program may do that after a release.
static Operation *deadlineOf(const FetchGroup &group) {
  Block *block = group.fetches.front()->getBlock();
  Operation *first = block->getTerminator();
  for (Operation *fetch : group.fetches)
    for (Operation *user : fetch->getUsers())
      if (Operation *here = block->findAncestorOpInBlock(*user); here->isBeforeInBlock(first))
        first = here;
  auto mayOverwrite = [](Operation *op) {
    bool found = isa<tile::StoreOp, TmaStoreOp, tile::AtomicRMWOp>(op) || isSynchronizing(op);
    return found ? WalkResult::interrupt() : WalkResult::advance();
  };
  for (Operation *op = group.fetches.front(); op != first; op = op->getNextNode())
    if (op->walk(mayOverwrite).wasInterrupted())
      return op;
  return first;
}

namespace {

/// The producer may be late with its own copy of a load, and any store may be to those bytes. So
/// the consumer does not write before it has got a slot that was published after the load. Where
/// there is none, as when a loop may be empty, a ring with no data gives one.
struct RepeatedLoads {
  /// Gives whether the block may end before the consumer knows of all its loads.
  bool order(Block &block);
  void signal(Operation *after, Operation *before);

  const IRMapping &copies;
  Slice &producer;
  const DenseMap<Operation *, Operation *> &publishers;
  OpBuilder top;
};

} // namespace

static bool mayWrite(Operation *op) {
  return contains<tile::StoreOp, TmaStoreOp, tile::AtomicRMWOp, tile::AtomicCASOp>(op) ||
         llvm::any_of(collect<tile::InlineAsmOp>(op), isSynchronizing);
}

void RepeatedLoads::signal(Operation *after, Operation *before) {
  Location location = after->getLoc();
  MemDescType nothing = MemDescType::getPlain(top.getContext(), 8, 1, 0);
  Value ring = RingOp::create(top, location, RingType::get(top.getContext(), nothing), /*slots=*/1,
                              /*acrossPartitions=*/true);
  OpBuilder builder(before);
  GetOp::create(builder, location, TypeRange(nothing), ring);
  builder.setInsertionPointAfter(copies.lookup(after));
  producer.add(AcquireOp::create(builder, location, ring).getOperation());
  producer.add(PublishOp::create(builder, location, ring).getOperation());
}

bool RepeatedLoads::order(Block &block) {
  Operation *pending = nullptr;
  for (Operation &op : block) {
    if (isa<RingOp, WarpSpecializeOp>(op))
      continue;
    if (Operation *publish = publishers.lookup(&op);
        pending && publish && copies.lookup(pending)->isBeforeInBlock(publish))
      pending = nullptr;
    bool goesRound = op.hasTrait<OpTrait::IsTerminator>() && isLoop(block.getParentOp());
    if (pending && mayWrite(goesRound ? block.getParentOp() : &op))
      signal(std::exchange(pending, nullptr), &op);
    if (isa<tile::LoadOp>(op) && producer.contains(copies.lookup(&op)))
      pending = &op;
    if (isControlFlow(&op))
      for (Region &region : op.getRegions())
        if (!region.empty() && order(region.front()))
          pending = &op;
  }
  return pending;
}

static void specializeWarps(Kernel &kernel) {
  if (!contains<FetchTmaOp>(kernel.function) &&
      llvm::none_of(collect<FetchOp>(kernel.function),
                    [](FetchOp op) { return op.getOnProducer(); }))
    return;
  Block &body = kernel.function.front();
  SmallVector<FetchGroup> groups;
  findGroups(body, groups);
  SmallVector<Operation *> original =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));

  OpBuilder builder = OpBuilder::atBlockBegin(&body);
  SmallVector<Value> rings = createRings(builder, groups);
  builder.setInsertionPoint(body.getTerminator());
  SmallVector<int32_t> warps = {static_cast<int32_t>(kernel.choices.warps),
                                static_cast<int32_t>(kernel.chip.warpGroupSize)};
  auto partitions = WarpSpecializeOp::create(builder, kernel.function.getLoc(), warps,
                                             ArrayRef<int32_t>(), warps.size());
  updateLaunch(kernel.function, [&](LaunchShape &launch) { launch.warps = warps[0] + warps[1]; });
  builder.createBlock(&partitions.getProducer());
  IRMapping copies;
  for (Operation *op : original)
    builder.clone(*op, copies);

  Slice producer(partitions);
  DenseMap<Operation *, Operation *> publishers;
  bool threadsCopy = contains<FetchOp>(partitions);
  for (auto [group, ring] : llvm::zip(groups, rings)) {
    Operation *last = copies.lookup(group.fetches.back());
    builder.setInsertionPointAfter(last);
    group.emitPuts(builder, ring, copies);
    auto publish = PublishOp::create(builder, last->getLoc(), ring);
    for (Operation *step = publish; step != last; step = step->getPrevNode())
      producer.add(step);

    builder.setInsertionPoint(deadlineOf(group));
    // A slot that TMA alone fills speaks for just one of the producer's threads.
    bool speaksForAll = !threadsCopy || llvm::any_of(group.fetches, llvm::IsaPred<FetchOp>);
    group.replaceByGet(builder, ring);
    if (speaksForAll)
      publishers[builder.getInsertionPoint()->getPrevNode()] = publish;
  }
  RepeatedLoads{copies, producer, publishers, OpBuilder::atBlockBegin(&body)}.order(body);
  producer.eraseRest(partitions.getProducer());

  Block &consumer = partitions.getConsumer().emplaceBlock();
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
    if (!isa<RequireOp, RingOp, WarpSpecializeOp>(op))
      op.moveBefore(&consumer, consumer.end());
  eraseDeadCode(kernel.function);
  kernel.remark("loads run ahead on producer warps");
}

#define GEN_PASS_DEF_SPECIALIZEWARPS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct SpecializeWarps : KernelPass<impl::SpecializeWarpsBase<SpecializeWarps>, specializeWarps> {};
} // namespace

} // namespace tritonc::tilegpu
