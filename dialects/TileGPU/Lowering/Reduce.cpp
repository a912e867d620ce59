// A reduction combines the bits of its axis in the order of their cost: registers, lanes, warps.
//
// Across lanes, a butterfly takes one shuffle for each register and lane bit. A thread with several
// results does better by keeping half of them at each step and sending its partner the other half:
// 8 results over 32 lanes take 4 + 2 + 1 + 1 + 1 shuffles in place of 40. That leaves the results
// scattered over the lanes, which costs nothing if they go on through shared memory.
//
// Across warps there is one barrier: each warp reads all the partial results and combines them.

#include "TileGPU/Lowering/Combining.h"
#include "TileGPU/Lowering/Lowerings.h"
#include "TileGPU/Lowering/RegisterOrder.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// A chain fuses with the products that feed it, and a tree runs in parallel, so this does both.
static Tuple combineAll(const Combiner &combiner, ArrayRef<Tuple> tuples) {
  constexpr size_t kLongestChain = 8;
  if (tuples.size() > kLongestChain) {
    Tuple earlier = combineAll(combiner, tuples.take_front(tuples.size() / 2));
    return combiner.combine(earlier, combineAll(combiner, tuples.drop_front(tuples.size() / 2)));
  }
  Tuple total = tuples.front();
  for (const Tuple &tuple : tuples.drop_front())
    total = combiner.combine(total, tuple);
  return total;
}

static Partials reduceRegisters(const Combiner &combiner, const Partials &partials) {
  uint32_t bits = partials.axis & partials.layout.registerMask();
  RegisterOrder order(partials.layout, bitsOf(bits));
  unsigned width = 1U << std::popcount(bits);
  Partials result = partials.without(bits);
  for (unsigned first = 0; first < order.size(); first += width) {
    SmallVector<Tuple, 4> group;
    for (unsigned position = first; position < first + width; ++position)
      group.push_back(partials.tuples[order.registerAt(position)]);
    result.tuples.push_back(combineAll(combiner, group));
  }
  return result;
}

/// Combines across one lane bit, which then tells apart what the highest register bit did.
static void halve(const Combiner &combiner, Partials &partials, unsigned laneBit) {
  llvm::IRBuilder<> &builder = combiner.emitter.builder;
  llvm::Value *keepsUpper =
      builder.CreateIsNotNull(builder.CreateAnd(combiner.emitter.threadId(), 1U << laneBit));
  unsigned half = partials.tuples.size() / 2;
  for (unsigned number = 0; number < half; ++number) {
    const Tuple &lower = partials.tuples[number];
    const Tuple &upper = partials.tuples[number + half];
    Tuple received = combiner.shuffleXor(combiner.select(keepsUpper, lower, upper), 1U << laneBit);
    partials.tuples[number] = combiner.combine(combiner.select(keepsUpper, upper, lower), received);
  }
  partials.tuples.truncate(half);
  IndexBits lanes(partials.layout.lanes.columns());
  lanes[laneBit] = std::bit_floor(partials.layout.registerMask());
  partials.layout.lanes = BitMatrix(lanes);
}

/// Uses the chip's instruction for a whole warp, if there is one for this combiner.
static bool reduceWholeWarp(const Combiner &combiner, Partials &partials) {
  Operation *op = combiner.commutativeOp();
  for (Tuple &tuple : partials.tuples) {
    llvm::Value *total = op ? combiner.emitter.primitives.reduceWarp(op, tuple[0]) : nullptr;
    if (!total)
      return false;
    tuple[0] = total;
  }
  return true;
}

/// With `mayScatter`, the result may be in any layout, and only its first copy counts.
static Partials reduceLanes(const Combiner &combiner, const Partials &partials, bool mayScatter) {
  ThreadEmitter &emitter = combiner.emitter;
  uint32_t bits = partials.axis & partials.layout.lanes.reachedBits();
  Partials result = partials.without(bits);
  result.tuples = partials.tuples;
  Layout everywhere = result.layout;
  unsigned steps = std::popcount(bits);
  if (steps == 0 || (1U << steps == emitter.chip.warpSize && reduceWholeWarp(combiner, result)))
    return result;

  // Bringing scattered results back takes a shuffle each, which pays from three steps on.
  bool scatters = mayScatter || steps >= 3;
  uint32_t butterflyLanes = 0;
  for (unsigned laneBit = 0; laneBit < partials.layout.lanes.size(); ++laneBit) {
    if (!(partials.layout.lanes[laneBit] & bits))
      continue;
    if (scatters && result.tuples.size() > 1) {
      halve(combiner, result, laneBit);
      continue;
    }
    butterflyLanes |= 1U << laneBit;
    for (Tuple &tuple : result.tuples)
      tuple = combiner.combine(tuple, combiner.shuffleXor(tuple, 1U << laneBit));
  }
  if (mayScatter)
    return result;

  // Partners combine in opposite orders, and all copies of a result must agree to the last bit.
  if (butterflyLanes && !combiner.commutativeOp()) {
    llvm::Value *firstLane = emitter.builder.CreateAnd(emitter.laneId(), ~butterflyLanes);
    for (Tuple &tuple : result.tuples)
      tuple = combiner.shuffle(tuple, firstLane);
  }
  return combiner.exchangeWithinWarp(result, everywhere);
}

static Partials reduceWarps(const Combiner &combiner, const Partials &scattered,
                            const Partials &shape) {
  // A thread reads up to eight partial results of each element, as vectors. Lanes share any more,
  // or all of them if a step of the combiner costs more than its shuffles.
  IndexBits bits = bitsOf(shape.axis);
  unsigned ownBits = shape.layout.registerCount() > 2 || combiner.isCostly() ? 0 : 3;
  uint32_t spread = bits.size() > ownBits ? shape.axis & -bits[ownBits] : 0;
  Partials gathered = combiner.exchange(scattered, shape.gatheredIntoWarps(spread));
  return reduceLanes(combiner, reduceRegisters(combiner, gathered), /*mayScatter=*/false);
}

/// What is left for the warps to combine.
static Partials shapeAcrossWarps(tile::ReduceOp op) {
  Partials shape = shapeOfOperands(op, op.getAxis());
  return shape.without(shape.axis & ~shape.layout.warps.reachedBits());
}

unsigned reduceScratchBytes(tile::ReduceOp op) {
  Partials shape = shapeAcrossWarps(op);
  return shape.axis ? exchangeBytes(op, shape.layout.indexBits) : 0;
}

static void lowerReduce(ThreadEmitter &emitter, tile::ReduceOp op) {
  Combiner combiner(emitter, op);
  Partials partials = reduceRegisters(combiner, combiner.operands(op.getAxis()));

  // A lane that fused its own product into a sum would round differently from its partner.
  bool fuses = emitter.scalars.fusesMultiplyAdd();
  emitter.scalars.setFusesMultiplyAdd(false);
  Partials acrossWarps = shapeAcrossWarps(op);
  partials = reduceLanes(combiner, partials, /*mayScatter=*/acrossWarps.axis != 0);
  if (acrossWarps.axis)
    partials = reduceWarps(combiner, partials, acrossWarps);
  emitter.scalars.setFusesMultiplyAdd(fuses);
  combiner.setResults(partials);
}

void addReduceLowerings(ThreadEmitter &emitter) { emitter.on<tile::ReduceOp>(lowerReduce); }

} // namespace tritonc::tilegpu
