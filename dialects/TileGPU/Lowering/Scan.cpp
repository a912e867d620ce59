// A scan must keep the order of its axis, whose bits may lie in registers, lanes and warps in any
// interleaving. It takes the lowest run of bits of one kind, finds the total of each group that the
// run spans, and recurses on the totals to learn what precedes each group.
//
// The combiner has no identity. So the first element along the axis has no prefix, and whatever
// stands in for one is dropped by a select.

#include "TileGPU/Lowering/Combining.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/RegisterOrder.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The lowest bits of `axis`, as far as they are all in `kind`.
static uint32_t lowestRun(uint32_t axis, uint32_t kind) {
  uint32_t others = axis & ~kind;
  return others ? axis & ((others & -others) - 1) : axis;
}

namespace {
class Scanner {
public:
  Scanner(const Combiner &combiner, bool reverse)
      : combiner(combiner), emitter(combiner.emitter), builder(emitter.builder), reverse(reverse) {}

  /// Each element combined with all that precede it, or with `inclusive` false, only those.
  Partials scan(const Partials &values, bool inclusive);

private:
  Partials scanRegisters(const Partials &values, uint32_t run, bool inclusive);
  Partials scanLanes(const Partials &values, uint32_t run, bool inclusive);
  Partials scanWarps(const Partials &values, bool inclusive);

  /// Whether anything precedes a register's element.
  llvm::Value *hasPrefix(const Partials &values, unsigned number);
  /// `later`, after the prefix in a register of `prefixes` if there is one.
  Tuple append(const Partials &prefixes, unsigned number, const Tuple &later);

  const Combiner &combiner;
  ThreadEmitter &emitter;
  llvm::IRBuilder<> &builder;
  bool reverse;
};
} // namespace

llvm::Value *Scanner::hasPrefix(const Partials &values, unsigned number) {
  uint32_t start = reverse ? values.axis : 0;
  uint32_t inRegisters = values.axis & values.layout.registerMask();
  if ((values.layout.registers()(number) ^ start) & inRegisters)
    return builder.getTrue();
  uint32_t inThreads = values.axis & ~inRegisters;
  if (!inThreads)
    return builder.getFalse();
  return builder.CreateICmpNE(builder.CreateAnd(emitter.firstIndex(values.layout), inThreads),
                              builder.getInt32(start & inThreads));
}

Tuple Scanner::append(const Partials &prefixes, unsigned number, const Tuple &later) {
  llvm::Value *exists = hasPrefix(prefixes, number);
  if (exists == builder.getFalse())
    return later;
  return combiner.select(exists, combiner.combine(prefixes.tuples[number], later), later);
}

Partials Scanner::scanRegisters(const Partials &values, uint32_t run, bool inclusive) {
  RegisterOrder order(values.layout, bitsOf(run));
  unsigned width = 1U << std::popcount(run);
  unsigned groups = order.size() / width;
  auto registerAt = [&](unsigned group, unsigned step) {
    return order.registerAt(group * width + (reverse ? width - 1 - step : step));
  };

  Partials totals = values.without(run);
  for (unsigned group = 0; group < groups; ++group) {
    Tuple total = values.tuples[registerAt(group, 0)];
    for (unsigned step = 1; totals.axis && step < width; ++step)
      total = combiner.combine(total, values.tuples[registerAt(group, step)]);
    totals.tuples.push_back(total);
  }
  Partials prefixes = scan(totals, /*inclusive=*/false);

  Partials result = values;
  for (unsigned group = 0; group < groups; ++group) {
    Tuple before = prefixes.tuples[group];
    for (unsigned step = 0; step < width; ++step) {
      Tuple &element = result.tuples[registerAt(group, step)];
      Tuple after = step ? combiner.combine(before, element) : append(prefixes, group, element);
      element = inclusive ? after : before;
      before = after;
    }
  }
  return result;
}

Partials Scanner::scanLanes(const Partials &values, uint32_t run, bool inclusive) {
  // A lane's rank is its place in the order of the scan, among the lanes that the run spans.
  unsigned shift = std::countr_zero(run);
  uint32_t last = run >> shift;
  BitMatrix toRank;
  IndexBits toLane(std::popcount(run));
  for (auto [laneBit, column] : llvm::enumerate(values.layout.lanes.columns())) {
    toRank.append((column & run) >> shift);
    if (column & run)
      toLane[llvm::Log2_32(column) - shift] = 1U << laneBit;
  }
  llvm::Value *rank =
      builder.CreateXor(emitter.apply(toRank, emitter.threadId()), reverse ? last : 0);
  llvm::Value *groupLane = builder.CreateAnd(emitter.laneId(), toRank.ignoredBits());
  auto laneAt = [&](llvm::Value *otherRank) {
    llvm::Value *place = builder.CreateXor(otherRank, reverse ? last : 0);
    return builder.CreateOr(groupLane, emitter.apply(BitMatrix(toLane), place));
  };

  Partials sums = values;
  for (unsigned distance = 1; distance <= last; distance *= 2) {
    llvm::Value *lane = laneAt(builder.CreateSub(rank, builder.getInt32(distance)));
    llvm::Value *reaches = builder.CreateICmpUGE(rank, builder.getInt32(distance));
    for (Tuple &sum : sums.tuples)
      sum = combiner.select(reaches, combiner.combine(combiner.shuffle(sum, lane), sum), sum);
  }

  Partials totals = values.without(run);
  for (const Tuple &sum : sums.tuples)
    totals.tuples.push_back(totals.axis ? combiner.shuffle(sum, laneAt(builder.getInt32(last)))
                                        : sum);
  Partials prefixes = scan(totals, /*inclusive=*/false);

  llvm::Value *previousLane = laneAt(builder.CreateSub(rank, builder.getInt32(1)));
  for (auto [number, sum] : llvm::enumerate(sums.tuples)) {
    sum = append(prefixes, number, sum);
    if (!inclusive)
      sum = combiner.select(builder.CreateIsNull(rank), prefixes.tuples[number],
                            combiner.shuffle(sum, previousLane));
  }
  return sums;
}

/// Each warp scans all that is left of the axis, then picks out its own elements.
Partials Scanner::scanWarps(const Partials &values, bool inclusive) {
  Layout gathered = values.gatheredIntoWarps(values.axis & ~values.layout.lanes.reachedBits());
  return combiner.exchangeWithinWarp(scan(combiner.exchange(values, gathered), inclusive),
                                     values.layout);
}

Partials Scanner::scan(const Partials &values, bool inclusive) {
  if (!values.axis)
    return values;
  if (uint32_t run = lowestRun(values.axis, values.layout.registerMask()))
    return scanRegisters(values, run, inclusive);
  if (uint32_t run = lowestRun(values.axis, values.layout.lanes.reachedBits()))
    return scanLanes(values, run, inclusive);
  return scanWarps(values, inclusive);
}

unsigned scanScratchBytes(tile::ScanOp op) {
  Partials shape = shapeOfOperands(op, op.getAxis());
  uint32_t belowWarps = lowestRun(shape.axis, ~shape.layout.warps.reachedBits());
  if (belowWarps == shape.axis)
    return 0;
  return exchangeBytes(op, shape.without(belowWarps).layout.indexBits);
}

void addScanLowerings(ThreadEmitter &emitter) {
  emitter.on<tile::ScanOp>([](ThreadEmitter &emitter, tile::ScanOp op) {
    Combiner combiner(emitter, op);
    combiner.setResults(
        Scanner(combiner, op.getReverse()).scan(combiner.operands(op.getAxis()), true));
  });
}

} // namespace tritonc::tilegpu
