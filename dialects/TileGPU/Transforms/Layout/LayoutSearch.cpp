// What suits a seed need not suit all that its layout spreads to: wide loads of 16-bit values make
// stores of 32-bit ones skip sectors, and a state that no access touches has no preference at all.
// So one decision after another is tried in every way, and the whole kernel's cost says which
// stays.

#include "TileGPU/Transforms/Layout/LayoutSearch.h"

#include "Tile/Analysis/IndexAnalysis.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Lowering/RegisterOrder.h"
#include "TileGPU/Transforms/Layout/LayoutRules.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// The ops that all tried plans may have together, which keeps the search linear.
constexpr size_t kMostWork = 40000;
/// The estimate is too rough to act on less.
constexpr double kLeastGain = 0.06;
constexpr unsigned kMostRunBits = 3;

class Search {
public:
  Search(Kernel &kernel, const TileOps &ops);
  LayoutDecisions run();

private:
  void trySeed(Operation *seed);
  void keepIfCheaper(const LayoutDecisions &trial, double gain);
  bool hasWorkLeft() const { return work + ops.fixed.size() <= kMostWork; }

  Kernel &kernel;
  const TileOps &ops;
  size_t work = 0;
  /// Sources often read back what they stored with no barrier, which works if each thread reads
  /// its own elements. These accesses to one array must keep one layout.
  SmallVector<std::pair<Operation *, Operation *>> ties;
  LayoutDecisions best;
  uint64_t bestCost = 0;
  SmallVector<Operation *> seeds, broadcasts;
};

} // namespace

/// Each thread has `runBits` neighbours along `axis`, and that has `laneBits` of the lanes. The
/// other axes get the other lanes, and keep their lowest bits in registers, for vectors of their
/// own.
static std::optional<Layout> gridLayout(Shape shape, unsigned axis, unsigned runBits,
                                        unsigned laneBits, bool warpsAlongAxis, Threads threads) {
  Layout layout{indexBitsOf(shape), {}, {}};
  uint32_t along = AxisBits(shape, axis).mask();
  IndexBits inner = bitsOf(along), outer = bitsOf(((1U << layout.indexBits) - 1) & ~along);
  unsigned outerLanes = llvm::Log2_32(threads.warpSize) - laneBits;
  if (runBits + laneBits > inner.size() || outerLanes > outer.size())
    return std::nullopt;
  unsigned innerLeft = inner.size() - runBits - laneBits, outerLeft = outer.size() - outerLanes;
  unsigned warps = llvm::Log2_32(threads.warps);
  if (warps > innerLeft + outerLeft)
    return std::nullopt;
  unsigned innerWarps =
      warpsAlongAxis ? std::min(warps, innerLeft) : warps - std::min(warps, outerLeft);

  auto take = [](BitMatrix &into, ArrayRef<uint32_t> &from, unsigned count) {
    for (uint32_t bit : from.take_front(count))
      into.append(bit);
    from = from.drop_front(count);
  };
  ArrayRef<uint32_t> inners = ArrayRef(inner).drop_front(runBits);
  ArrayRef<uint32_t> outers =
      ArrayRef(outer).drop_front(std::min(outerLeft - (warps - innerWarps), kMostRunBits));
  take(layout.lanes, inners, laneBits);
  take(layout.lanes, outers, outerLanes);
  take(layout.warps, inners, innerWarps);
  take(layout.warps, outers, warps - innerWarps);
  return layout;
}

static SmallVector<Layout> candidatesFor(Operation *seed, Threads threads) {
  Shape shape = ownShapeOf(seed);
  auto access = accessOf(seed);
  unsigned axis = access ? access.getAxis() : shape.size() - 1;
  SmallVector<Layout> candidates;
  for (unsigned runBits = kMostRunBits + 1; runBits-- > 0;)
    for (unsigned laneBits = llvm::Log2_32(threads.warpSize) + 1; laneBits-- > 0;)
      for (bool warpsAlongAxis : {false, true})
        if (auto layout = gridLayout(shape, axis, runBits, laneBits, warpsAlongAxis, threads);
            layout && !llvm::is_contained(candidates, *layout))
          candidates.push_back(*layout);
  return candidates;
}

Search::Search(Kernel &kernel, const TileOps &ops) : kernel(kernel), ops(ops) {
  LayoutPlan plain(kernel, ops, best);
  bestCost = costOf(plain, ops);
  seeds = plain.seeds;
  broadcasts = plain.copyingBroadcasts;

  DenseMap<Value, SmallVector<Operation *>> stores;
  for (Operation *op : llvm::make_filter_range(ops.fixed, llvm::IsaPred<tile::StoreOp>)) {
    SmallVector<Operation *> &firsts = stores[tile::rootPointer(op->getOperand(0))];
    auto *alike = llvm::find_if(
        firsts, [&](Operation *first) { return plain.own.at(first) == plain.own.at(op); });
    if (alike == firsts.end())
      firsts.push_back(op);
    else
      ties.emplace_back(*alike, op);
  }
  for (Operation *op : llvm::make_filter_range(ops.fixed, llvm::IsaPred<tile::LoadOp>))
    for (Operation *store : stores.lookup(tile::rootPointer(op->getOperand(0))))
      if (plain.own.at(store) == plain.own.at(op))
        ties.emplace_back(store, op);
}

void Search::keepIfCheaper(const LayoutDecisions &trial, double gain) {
  if (!hasWorkLeft())
    return;
  work += ops.fixed.size();
  LayoutPlan plan(kernel, ops, trial);
  uint64_t cost = costOf(plan, ops);
  auto holds = [&](auto tie) { return plan.own.at(tie.first) == plan.own.at(tie.second); };
  if (static_cast<double>(cost) >= static_cast<double>(bestCost) * (1 - gain) ||
      !llvm::all_of(ties, holds))
    return;
  best = trial;
  bestCost = cost;
  seeds = plan.seeds;
  broadcasts = plan.copyingBroadcasts;
}

void Search::trySeed(Operation *seed) {
  if (isa<PutOp, PrefetchOp>(seed) || seed->hasAttr(kSecondAxisAttr))
    return;
  LayoutDecisions trial = best;
  for (const Layout &layout : candidatesFor(seed, kernel.threadsOf(seed))) {
    trial.seeds[seed] = layout;
    keepIfCheaper(trial, best.seeds.contains(seed) ? 0 : kLeastGain);
  }
}

LayoutDecisions Search::run() {
  // A decision may change which seeds come after it.
  for (unsigned number = 0; number < seeds.size() && hasWorkLeft(); ++number)
    trySeed(seeds[number]);
  for (Operation *broadcast : llvm::to_vector(broadcasts)) {
    LayoutDecisions trial = best;
    trial.compactBroadcasts.insert(broadcast);
    keepIfCheaper(trial, kLeastGain);
  }
  if (!best.seeds.empty() || !best.compactBroadcasts.empty())
    kernel.remark("a search found cheaper layouts than the accesses prefer");
  return best;
}

LayoutDecisions searchLayouts(Kernel &kernel, const TileOps &ops) {
  return Search(kernel, ops).run();
}

} // namespace tritonc::tilegpu
