#include "TileGPU/Transforms/Layout/LayoutRules.h"

#include "Tile/Analysis/IndexFacts.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Transforms/Access/DirectLoads.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr unsigned kVectorBytes = 16;

static Shape firstTileShape(TypeRange types) {
  for (Type type : types)
    if (auto tile = dyn_cast<RankedTensorType>(type))
      return tile.getShape();
  return {};
}

static Shape operandShape(Operation *op) { return firstTileShape(op->getOperandTypes()); }

Shape ownShapeOf(Operation *op) {
  Shape result = firstTileShape(op->getResultTypes());
  bool isOfOperand = result.empty() || isa<tile::ReduceOp, tile::JoinOp, tile::HistogramOp>(op);
  return isOfOperand ? operandShape(op) : result;
}

bool takesAnyLayout(OpOperand &operand) {
  Operation *op = operand.getOwner();
  return isa<AllocOp, TmaStoreOp, tile::PrintOp, tile::AssertOp, tile::ItemOp>(op) ||
         (isa<tile::GatherOp>(op) && operand.getOperandNumber() == 0);
}

/// The layout with a new last axis of size 2 in each thread's registers.
static Layout withPairs(const Layout &layout) {
  BitMatrix shift;
  for (unsigned bit = 0; bit < layout.indexBits; ++bit)
    shift.append(2U << bit);
  return layout.mapped(shift, layout.indexBits + 1);
}

static Layout without(const Layout &layout, uint32_t bits) {
  return layout.mapped(dropBits(layout.indexBits, bits), layout.indexBits - std::popcount(bits));
}

static std::optional<Layout> withoutPairs(const Layout &layout) {
  return layout.registerMask() & 1 ? std::optional(without(layout, 1)) : std::nullopt;
}

Layout operandLayout(Operation *op, const Layout &own) {
  if (auto transpose = dyn_cast<tile::TransposeOp>(op))
    return own.mapped(*transposeBits(operandShape(op), transpose.getOrder()).inverse(),
                      own.indexBits);
  if (auto part = dyn_cast<ClusterPartOp>(op))
    return wholeLayout(own, blocksOf(part.getBlocks()));
  if (isa<ClusterWholeOp>(op))
    return partLayout(own, own.blocks);
  if (isa<tile::BroadcastOp>(op))
    return without(own, broadcastBits(operandShape(op), ownShapeOf(op)));
  return isa<tile::SplitOp>(op) ? withPairs(own) : own;
}

Layout resultLayout(Operation *op, const Layout &own, Threads threads) {
  if (auto reduce = dyn_cast<tile::ReduceOp>(op))
    return without(own, AxisBits(operandShape(op), reduce.getAxis()).mask());
  if (auto histogram = dyn_cast<tile::HistogramOp>(op))
    return blockedLayout(histogram.getType().getShape(), 0, 1, threads);
  return isa<tile::JoinOp>(op) ? withPairs(own) : own;
}

std::optional<Layout> ownLayoutFromOperand(Operation *op, const Layout &layout) {
  if (auto transpose = dyn_cast<tile::TransposeOp>(op))
    return layout.mapped(transposeBits(operandShape(op), transpose.getOrder()), layout.indexBits);
  if (auto part = dyn_cast<ClusterPartOp>(op))
    return partLayout(layout, blocksOf(part.getBlocks()));
  if (auto whole = dyn_cast<ClusterWholeOp>(op))
    return wholeLayout(layout, blocksOf(whole.getBlocks()));
  if (isa<tile::BroadcastOp>(op))
    return std::nullopt;
  return isa<tile::SplitOp>(op) ? withoutPairs(layout) : layout;
}

std::optional<Layout> ownLayoutFromResult(Operation *op, const Layout &layout) {
  // A user's layout may hold many copies of each element, which a scan or a gather would repeat.
  if (isa<tile::ReduceOp, tile::HistogramOp>(op) ||
      (isa<tile::ScanOp, tile::GatherOp>(op) && layout.lanes.ignoredBits()))
    return std::nullopt;
  return isa<tile::JoinOp>(op) ? withoutPairs(layout) : layout;
}

static unsigned accessedBytes(Operation *access) {
  return tile::pointeeBytes(access->getOperand(isa<PutOp>(access)).getType());
}

static unsigned vectorLength(Operation *access, AccessAttr facts) {
  if (isa<PrefetchOp>(access))
    return facts.getContiguous();
  return std::min({facts.getAligned(), facts.getMaskRun(), kVectorBytes / accessedBytes(access)});
}

/// Moves the register bits of a blocked layout's outer `axis` from its top to its bottom.
static Layout withNeighboursAlong(const Layout &layout, AxisBits axis) {
  unsigned shift = std::popcount(layout.registerMask() & axis.mask());
  BitMatrix move;
  for (uint32_t bit = 1; bit >> layout.indexBits == 0; bit *= 2)
    move.append(bit & axis.mask() ? bit << shift : bit);
  return layout.mapped(move, layout.indexBits);
}

/// What a block cannot do with its own part of a tile, it does with all of it.
static Layout withLegalBlocks(Operation *op, Layout layout) {
  if (auto whole = dyn_cast<ClusterWholeOp>(op)) {
    BitMatrix blocks = blocksOf(whole.getBlocks());
    return wholeLayout(partLayout(layout, blocks), blocks);
  }
  auto scan = dyn_cast<tile::ScanOp>(op);
  if (isa<ClusterPartOp, LocalLoadOp, LocalStoreOp, LocalScatterOp, tile::GatherOp,
          tile::HistogramOp>(op) ||
      (scan && AxisBits(operandShape(op), scan.getAxis()).mask() & layout.blocks.reachedBits()))
    layout.blocks = {};
  return layout;
}

/// Assembly takes `pack` neighbours at a time, so one thread must hold them. A lane or warp bit
/// within a pack trades places with a register bit, or else makes copies.
Layout legalLayout(Operation *op, const Layout &wanted) {
  if (auto memory = tmemOf(op);
      memory && (wanted.blocks.size() || !planTmemAccess(memory.getType(), wanted)))
    return layoutByLanes(memory.getType(), warpsOf(op));
  auto assembly = dyn_cast<tile::InlineAsmOp>(op);
  if (!assembly)
    return withLegalBlocks(op, wanted);
  uint32_t withinPack = std::bit_ceil(assembly.getPack()) - 1;
  uint32_t spare = wanted.registerMask() & ~withinPack;
  BitMatrix move;
  for (uint32_t bit = 1; bit >> wanted.indexBits == 0; bit *= 2) {
    bool splitsPack = bit & withinPack & ~wanted.registerMask();
    move.append(splitsPack ? spare & -spare : bit);
    spare &= splitsPack ? spare - 1 : spare;
  }
  return wanted.mapped(move, wanted.indexBits);
}

Layout preferredLayout(Operation *op, Threads threads) {
  if (auto memory = tmemOf(op))
    return layoutByLanes(memory.getType(), threads.warps);
  Shape shape = ownShapeOf(op);
  auto facts = accessOf(op);
  if (!facts)
    return blockedLayout(shape, shape.size() - 1, isa<tile::ScanOp>(op) ? 4 : 1, threads);
  unsigned run = vectorLength(op, facts);
  if (auto put = dyn_cast<PutOp>(op); put && chipOf(op)->loadsInLaneOrder)
    return laneOrderLayout(put.getRing().getType().getMembers()[put.getMember()], run, threads);
  Layout layout = blockedLayout(shape, facts.getAxis(), run, threads);
  if (op->hasAttr(kSecondAxisAttr))
    return withNeighboursAlong(layout, AxisBits(shape, numberOn(op, kSecondAxisAttr)));
  if (!isa<PutOp>(op) || layout.runLength(AxisBits(shape, facts.getAxis())) >= run)
    return layout;
  // A copy has a least size, so a small tile leaves threads idle instead.
  unsigned busy = 1U << (layout.indexBits - llvm::Log2_32(run));
  Threads fewer{std::min(busy, threads.warpSize), std::max(busy / threads.warpSize, 1U)};
  layout = blockedLayout(shape, facts.getAxis(), run, fewer);
  while (layout.lanes.size() < llvm::Log2_32(threads.warpSize))
    layout.lanes.append(0);
  while (layout.warps.size() < llvm::Log2_32(threads.warps))
    layout.warps.append(0);
  return layout;
}

AccessAttr asRagged(AccessAttr access, unsigned width, unsigned rotated) {
  return AccessAttr::get(access.getContext(), access.getAxis(), access.getContiguous(), width,
                         width,
                         /*ragged=*/true, rotated);
}

// An instruction costs by the cache lines and the sectors that it touches.
unsigned accessCost(Operation *access, const Layout &layout) {
  constexpr unsigned kSectorBytes = 32;
  constexpr unsigned kLineBytes = 128;
  constexpr unsigned kIssueCost = 2;
  auto facts = accessOf(access);
  AxisBits axis(ownShapeOf(access), facts.getAxis());
  unsigned bytes = accessedBytes(access);
  // Indices that were loaded, as those of a resampling or a permutation are, tend to be close.
  unsigned near = access->hasAttr(kIndexedAttr) ? 1U << axis.count : facts.getContiguous();
  auto touched = [&](unsigned unit) {
    unsigned count = 1;
    for (uint32_t bit : layout.lanes.columns()) {
      uint32_t step = axis.coordinate(bit);
      if (bit && !(step && step < near && step * bytes < unit))
        count *= 2;
    }
    return count;
  };
  unsigned run = std::min(vectorLength(access, facts), layout.runLength(axis));
  // The cache keeps the rest of a sector for the next load, but each store goes on to the next
  // level.
  unsigned sectors = touched(kSectorBytes) * (isa<tile::LoadOp, PutOp>(access) ? 1 : 2);
  return layout.registerCount() / run * (2 * kIssueCost + touched(kLineBytes) + sectors) / 2;
}

bool isGoodEnoughFor(Operation *access, const Layout &layout, Threads threads) {
  Layout best = preferredLayout(access, threads);
  if (isa<PutOp, PrefetchOp>(access))
    return layout == best;
  unsigned words = (layout.registerCount() + best.registerCount()) * accessedBytes(access) / 4;
  return accessCost(access, layout) <= accessCost(access, best) + words + kBarrierCost;
}

} // namespace tritonc::tilegpu
