// Only differences between plans matter here, so what no layout changes is left out: scalars, free
// tiles and dots. A wait counts as a few instructions, since other warps fill most of it.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Lowering/WarpExchange.h"
#include "TileGPU/Transforms/Layout/LayoutPlan.h"
#include "TileGPU/Transforms/Layout/LayoutRules.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr unsigned kShuffleCost = 2;
constexpr unsigned kShuffleWait = 10;

static uint64_t frequencyOf(Operation *op) {
  constexpr unsigned kUsualTrips = 16;
  constexpr uint64_t kMostFrequency = 1 << 16;
  uint64_t frequency = 1;
  for (Operation *loop = loopAround(op); loop && frequency < kMostFrequency;
       loop = loopAround(loop))
    frequency *= tripsUpTo(loop, kUsualTrips);
  return frequency;
}

static unsigned costPerElement(Operation *op) {
  if (isa<tile::ReshapeOp, tile::BroadcastOp, tile::TransposeOp, tile::JoinOp, tile::SplitOp,
          MmaWaitOp>(op) ||
      isDot(op))
    return 0;
  bool isSlow = isa<math::MathDialect>(op->getDialect()) ||
                isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                    tile::LibraryCallOp>(op);
  return isSlow ? 6 : 1;
}

namespace {

/// How the axis of a reduction or scan lies in a layout.
struct Combining {
  Combining(Operation *op, unsigned axisNumber, const Layout &layout)
      : axis(ownShapeOf(op), axisNumber), registers(layout.registerCount()),
        steps(std::popcount(axis.mask() & layout.lanes.reachedBits())),
        warps(1U << std::popcount(axis.mask() & layout.warps.reachedBits())),
        shuffle(kShuffleCost * op->getNumOperands()) {
    for (Operation &inner : op->getRegion(0).front().without_terminator())
      combine += costPerElement(&inner);
  }

  uint64_t acrossWarps(uint64_t results) const {
    return warps > 1 ? kBarrierCost + results * std::min(warps, 8U) * (combine + 1) : 0;
  }

  AxisBits axis;
  unsigned registers, steps, warps, shuffle, combine = 0;
};

} // namespace

static uint64_t reductionCost(tile::ReduceOp op, const Layout &layout) {
  Combining work(op, op.getAxis(), layout);
  uint64_t results = work.registers >> std::popcount(work.axis.mask() & layout.registerMask());
  uint64_t cost = uint64_t{work.registers} * work.combine + work.acrossWarps(results);
  bool scatters = work.steps >= 3 || work.warps > 1;
  uint64_t left = results;
  for (unsigned step = 0; step < work.steps; ++step) {
    bool halves = scatters && left > 1;
    left >>= halves;
    cost += left * (work.combine + (work.shuffle << halves)) + kShuffleWait;
  }
  return cost + (left < results && work.warps == 1 ? results * work.shuffle : 0);
}

static uint64_t scanCost(tile::ScanOp op, const Layout &layout) {
  Combining work(op, op.getAxis(), layout);
  uint64_t runs = work.registers / layout.runLength(work.axis);
  return uint64_t{2} * work.registers * work.combine + work.acrossWarps(runs) +
         work.steps * (runs * (work.combine + work.shuffle) + kShuffleWait);
}

static uint64_t conversionCost(Type type, const Layout &from, const Layout &to) {
  auto words = [&](const Layout &layout) {
    return llvm::divideCeil(uint64_t{layout.registerCount()} * tile::elementBits(type), 32);
  };
  if (std::optional<unsigned> swaps = swapsWithinWarp(from, to); swaps && *swaps <= 2)
    return words(to) * kShuffleCost * (1 + *swaps) + kShuffleWait;
  return words(from) + words(to) + uint64_t{2} * kBarrierCost;
}

static uint64_t ownCost(Operation *op, const Layout &layout, unsigned mostBits) {
  // The largest tiles stream from memory, where a wasted request costs more than an instruction.
  constexpr uint64_t kStreamWeight = 4;
  if (accessOf(op))
    return accessCost(op, layout) * (layout.indexBits + 1 >= mostBits ? kStreamWeight : 1);
  if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    return reductionCost(reduce, layout);
  if (auto scan = dyn_cast<tile::ScanOp>(op))
    return scanCost(scan, layout);
  return uint64_t{layout.registerCount()} * costPerElement(op);
}

uint64_t costOf(const LayoutPlan &plan, const TileOps &ops) {
  unsigned mostBits = 0;
  for (const Layout &layout : llvm::make_second_range(plan.own))
    mostBits = std::max(mostBits, layout.indexBits);
  uint64_t total = 0;
  DenseMap<Value, SmallVector<Layout, 1>> converted;
  for (Operation *op : ops.fixed) {
    if (auto own = plan.own.find(op); own != plan.own.end())
      total += frequencyOf(op) * ownCost(op, own->second, mostBits);
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      auto has = plan.layouts.find(value);
      std::optional<Layout> wanted =
          has == plan.layouts.end() ? std::nullopt : plan.wantedBy(operand);
      if (!wanted || *wanted == has->second || llvm::is_contained(converted[value], *wanted))
        continue;
      converted[value].push_back(*wanted);
      total += frequencyOf(value.getParentBlock()->findAncestorOpInBlock(*op)) *
               conversionCost(value.getType(), has->second, *wanted);
    }
  }
  return total;
}

} // namespace tritonc::tilegpu
