// A row that is too long for registers is read by one loop for its statistics, and by another for
// the result. When all running programs' rows together outgrow the cache, the second reading comes
// from memory. So the first loop leaves as many of its tiles as fit on a shelf in shared memory:
//
//   for i { x = load p(i) }            for i { x = load p(i); if i < slots { keep shelf, i, x } }
//                               ->     barrier
//   for i { y = load p(i) }            for i { y = i < slots ? recall shelf, i : load p(i) }
//
// This is right if nothing writes a tile between its two readings. Other programs could only do so
// through an atomic or a barrier, which rule it out. The program's own stores must be to other
// arrays, which a guard checks, or be the second loop's update of the tile that it has just read.

#include "Tile/Analysis/SymbolicValues.h"
#include "TileGPU/Transforms/DotPlans.h"
#include "TileGPU/Transforms/Footprints.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The threads that are left to a multiprocessor. Smaller blocks than half of that would get too
/// little shared memory each.
constexpr int64_t kResidentThreads = 1024;
/// For reductions, and the system's share of each block.
constexpr int64_t kSpareBytes = 2048;
/// The caches hold this much for each multiprocessor anyway.
constexpr int64_t kCachedBytes = 128 * 1024;

/// A thread with more than this of a tile is short of registers already.
constexpr int64_t kMostBytesEach = 64;

namespace {

struct Reread {
  tile::LoadOp first;
  SmallVector<tile::LoadOp> later;
  HostExpr guard = 1;
};

} // namespace

static scf::ForOp loopOf(Operation *op) { return cast<scf::ForOp>(op->getParentOp()); }

static bool readsAgain(tile::LoadOp first, tile::LoadOp second) {
  scf::ForOp one = loopOf(first), other = loopOf(second);
  return one != other && one->getBlock() == other->getBlock() &&
         one.getLowerBound() == other.getLowerBound() &&
         one.getUpperBound() == other.getUpperBound() && one.getStep() == other.getStep() &&
         one.getUnsignedCmp() == other.getUnsignedCmp() &&
         areAlike(first.getPointer(), one, second.getPointer(), other) &&
         areAlike(first.getMask(), one, second.getMask(), other);
}

static std::optional<HostExpr> guardUnchanged(tile::LoadOp first, tile::LoadOp second,
                                              Footprints &footprints) {
  SmallVector<Operation *> ops;
  for (Operation &outer :
       llvm::make_range(loopOf(first)->getIterator(), std::next(loopOf(second)->getIterator())))
    ops.append(collect<Operation *>(&outer));
  return footprints.guardReadableEarly(second, ops);
}

/// The loads of the first loop that has any which are read again.
static SmallVector<Reread> findRereads(GpuKernel &kernel, const tile::IndexAnalysis &indices) {
  // The search is quadratic, and a kernel with more loads than this has no room for them.
  constexpr size_t kMostLoads = 64;
  SmallVector<tile::LoadOp> loads = collect<tile::LoadOp>(kernel.function);
  llvm::erase_if(loads, [](tile::LoadOp load) {
    return !isa<scf::ForOp>(load->getParentOp()) || !load->hasAttr(kAccessAttr) ||
           tile::elementBits(load.getType()) < 8 ||
           !getElementTypeOrSelf(load.getType()).isIntOrFloat();
  });
  loads.truncate(std::min(loads.size(), kMostLoads));

  Footprints footprints(indices);
  SmallVector<Reread> rereads;
  DenseSet<Operation *> served;
  for (auto [position, first] : llvm::enumerate(loads)) {
    if (!rereads.empty() && loopOf(rereads.front().first) != loopOf(first))
      break;
    if (!differsBetweenPrograms(first))
      continue;
    Reread reread{first, {}};
    for (tile::LoadOp second : llvm::drop_begin(loads, position + 1)) {
      if (served.contains(second) || !readsAgain(first, second))
        continue;
      if (std::optional<HostExpr> guard = guardUnchanged(first, second, footprints)) {
        reread.later.push_back(second);
        reread.guard = both(reread.guard, *guard);
        served.insert(second);
      } else {
        kernel.note(second, "this load goes to memory again: its data may have changed");
      }
    }
    if (!reread.later.empty())
      rereads.push_back(std::move(reread));
  }
  return rereads;
}

/// Only decides what is faster, so it need not be exact.
static HostExpr runsLongerThan(scf::ForOp loop, int64_t iterations,
                               const tile::IndexAnalysis &indices) {
  tile::SymbolicValues values(indices);
  auto of = [&](Value scalar) { return values.formulaOf(scalar, {})->value; };
  std::optional<HostExpr> excess = values.bounds().toHost(
      of(loop.getUpperBound()) - of(loop.getLowerBound()) - of(loop.getStep()) * iterations);
  return excess ? less(0, *excess) : 0;
}

/// The number of the iteration that `load` is in, as an i32, and whether the shelf has its tile.
static std::pair<Value, Value> buildSlot(ImplicitLocOpBuilder &builder, tile::LoadOp load,
                                         ShelfOp shelf) {
  scf::ForOp loop = loopOf(load);
  Value passed = builder.createOrFold<arith::SubIOp>(loop.getInductionVar(), loop.getLowerBound());
  Value number = builder.createOrFold<arith::DivUIOp>(passed, loop.getStep());
  Value isKept = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ult, number,
      arith::ConstantIntOp::create(builder, number.getType(), shelf.getSlots()));
  if (tile::elementBits(number.getType()) > 32)
    number = arith::TruncIOp::create(builder, builder.getI32Type(), number);
  return {number, isKept};
}

static void recall(tile::LoadOp first, tile::LoadOp load, ShelfOp shelf) {
  ImplicitLocOpBuilder builder(load.getLoc(), loopOf(load));
  BarrierOp::create(builder);
  builder.setInsertionPoint(load);
  auto [slot, isKept] = buildSlot(builder, load, shelf);
  bool fillsAlike = areAlike(first.getOther(), loopOf(first), load.getOther(), loopOf(load));
  auto branch = scf::IfOp::create(builder, load.getType(), isKept, /*withElseRegion=*/true);
  load.replaceAllUsesWith(branch.getResult(0));

  builder.setInsertionPointToStart(branch.thenBlock());
  Value tile = RecallOp::create(builder, load.getType(), shelf, slot);
  if (load.getMask() && !fillsAlike) {
    Value other = load.getOther();
    if (!other)
      other = arith::ConstantOp::create(builder, builder.getZeroAttr(load.getType()));
    tile = arith::SelectOp::create(builder, load.getMask(), tile, other);
  }
  scf::YieldOp::create(builder, tile);
  builder.setInsertionPointToStart(branch.elseBlock());
  load->moveBefore(scf::YieldOp::create(builder, load.getResult()));
}

static void keep(GpuKernel &kernel, Reread &reread, unsigned slots) {
  tile::LoadOp load = reread.first;
  auto builder = ImplicitLocOpBuilder::atBlockBegin(load.getLoc(), &kernel.function.front());
  unsigned axis = load->getAttrOfType<AccessAttr>(kAccessAttr).getAxis();
  auto shelf =
      ShelfOp::create(builder, bufferFor(cast<RankedTensorType>(load.getType()), axis), slots);
  builder.setInsertionPoint(loopOf(load));
  if (loopAround(loopOf(load)))
    BarrierOp::create(builder);
  // At the end of the iteration, so that no other load has to wait for this one.
  builder.setInsertionPoint(load->getBlock()->getTerminator());
  auto [slot, isKept] = buildSlot(builder, load, shelf);
  builder.setInsertionPointToStart(scf::IfOp::create(builder, isKept).thenBlock());
  KeepOp::create(builder, shelf, slot, load);
  for (tile::LoadOp second : reread.later) {
    kernel.note(second, "the first " + Twine(slots) + " tiles come from shared memory");
    recall(load, second, shelf);
  }
  kernel.entry.guard = both(kernel.entry.guard, reread.guard);
}

static bool tryToKeep(GpuKernel &kernel, bool isForced) {
  int64_t threads = int64_t{kernel.strategy.warps} * kernel.chip.warpSize;
  if (contains<tile::DotOp>(kernel.function) || collect<scf::ForOp>(kernel.function).size() < 2 ||
      (!isForced && (2 * threads < kResidentThreads || kernel.chip.sharedBytes < kCachedBytes)))
    return false;
  tile::IndexAnalysis indices(kernel.function);
  SmallVector<Reread> rereads = findRereads(kernel, indices);
  int64_t bytes = 0;
  for (const Reread &reread : rereads)
    bytes += bytesOf(reread.first);
  int64_t blocks = std::max<int64_t>(kResidentThreads / threads, 1);
  int64_t slots = bytes ? (kernel.chip.sharedBytes / blocks - kSpareBytes) / bytes : 0;
  if (slots <= 0 || tile::elementBits(loopOf(rereads.front().first).getStep().getType()) < 32)
    return false;
  if (!isForced) {
    HostExpr isLong =
        runsLongerThan(loopOf(rereads.front().first), kCachedBytes / blocks / bytes, indices);
    if (isLong == 0 || bytes > kMostBytesEach * threads)
      return false;
    kernel.entry.guard = both(kernel.entry.guard, isLong);
  }
  for (Reread &reread : rereads)
    keep(kernel, reread, slots);
  return true;
}

void keepRows(GpuKernel &kernel) {
  std::optional<bool> &wanted = kernel.strategy.keepsRows;
  if (wanted != false)
    wanted = tryToKeep(kernel, wanted.has_value());
}

} // namespace tritonc::tilegpu
