// A row that is too long for registers is read by one loop for its statistics, and by another for
// the result. When all running programs' rows together outgrow the cache, the second reading comes
// from memory. So the first loop leaves as many of its tiles as fit in slots of shared memory:
//
//   for i { x = load p(i) }            for i { x = load p(i); if i < slots { kept[i] = x } }
//                               ->     barrier
//   for i { y = load p(i) }            for i { y = i < slots ? kept[i] : load p(i) }
//
// This is right if nothing writes a tile between its two readings. Other programs could only do so
// through an atomic or a barrier, which rule it out. The program's own stores must be to other
// arrays, which a guard checks, or be the second loop's update of the tile that it has just read.

#include "Tile/Analysis/SymbolicValues.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Analysis/Footprints.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The threads that are left to a multiprocessor. Smaller blocks than half of that would get too
/// little shared memory each.
constexpr int64_t kResidentThreads = 1024;
/// For reductions, and the system's share of each block.
constexpr int64_t kSpareBytes = 2048;
constexpr unsigned kAlignment = 128;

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

static Verdict isUnchanged(tile::LoadOp first, tile::LoadOp second, const Dependence &dependence) {
  SmallVector<Operation *> ops;
  for (Operation &outer :
       llvm::make_range(loopOf(first)->getIterator(), std::next(loopOf(second)->getIterator())))
    ops.append(collect<Operation *>(&outer));
  return dependence.judge(second, ops);
}

/// The loads of the first loop that has any which are read again.
static SmallVector<Reread> findRereads(Kernel &kernel, const tile::IndexAnalysis &indices) {
  // The search is quadratic, and a kernel with more loads than this has no room for them.
  constexpr size_t kMostLoads = 64;
  SmallVector<tile::LoadOp> loads = collect<tile::LoadOp>(kernel.function);
  llvm::erase_if(loads, [](tile::LoadOp load) {
    return !isa<scf::ForOp>(load->getParentOp()) || !accessOf(load) ||
           tile::elementBits(load.getType()) < 8 ||
           !getElementTypeOrSelf(load.getType()).isIntOrFloat();
  });
  loads.truncate(std::min(loads.size(), kMostLoads));

  Footprints footprints(indices);
  Dependence dependence(kernel, kernel.function, &footprints);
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
      if (Verdict verdict = isUnchanged(first, second, dependence); !verdict.obstacle) {
        reread.later.push_back(second);
        reread.guard = both(reread.guard, verdict.guard);
        served.insert(second);
      } else {
        kernel.remark(second, Twine("this load goes to memory again: ") + verdict.obstacle);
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

/// The number of the iteration that `load` is in, as an i32, and whether its tile is kept.
static std::pair<Value, Value> buildSlot(ImplicitLocOpBuilder &builder, tile::LoadOp load,
                                         AllocOp kept) {
  scf::ForOp loop = loopOf(load);
  Value passed = builder.createOrFold<arith::SubIOp>(loop.getInductionVar(), loop.getLowerBound());
  Value number = builder.createOrFold<arith::DivUIOp>(passed, loop.getStep());
  Value isKept = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ult, number,
      arith::ConstantIntOp::create(builder, number.getType(), kept.getType().getSlots()));
  if (tile::elementBits(number.getType()) > 32)
    number = arith::TruncIOp::create(builder, builder.getI32Type(), number);
  return {number, isKept};
}

static void recall(tile::LoadOp first, tile::LoadOp load, AllocOp kept) {
  ImplicitLocOpBuilder builder(load.getLoc(), loopOf(load));
  BarrierOp::create(builder);
  builder.setInsertionPoint(load);
  auto [slot, isKept] = buildSlot(builder, load, kept);
  bool fillsAlike = areAlike(first.getOther(), loopOf(first), load.getOther(), loopOf(load));
  auto branch = scf::IfOp::create(builder, load.getType(), isKept, /*withElseRegion=*/true);
  load.replaceAllUsesWith(branch.getResult(0));

  builder.setInsertionPointToStart(branch.thenBlock());
  Value tile = LocalLoadOp::create(builder, load.getType(), ViewOp::create(builder, kept, slot));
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

static void keep(Kernel &kernel, Reread &reread, unsigned slots) {
  tile::LoadOp load = reread.first;
  auto builder = ImplicitLocOpBuilder::atBlockBegin(load.getLoc(), &kernel.function.front());
  unsigned axis = accessOf(load).getAxis();
  auto kept = AllocOp::create(
      builder, bufferFor(cast<RankedTensorType>(load.getType()), axis).withSlots(slots),
      /*synchronized=*/true, kAlignment);
  builder.setInsertionPoint(loopOf(load));
  if (loopAround(loopOf(load)))
    BarrierOp::create(builder);
  // At the end of the iteration, so that no other load has to wait for this one.
  builder.setInsertionPoint(load->getBlock()->getTerminator());
  auto [slot, isKept] = buildSlot(builder, load, kept);
  builder.setInsertionPointToStart(scf::IfOp::create(builder, isKept).thenBlock());
  LocalStoreOp::create(builder, load, ViewOp::create(builder, kept, slot));
  for (tile::LoadOp second : reread.later) {
    kernel.remark(second, "the first " + Twine(slots) + " tiles come from shared memory");
    recall(load, second, kept);
  }
  kernel.require("keep", reread.guard);
}

static void keepRows(Kernel &kernel) {
  if (kernel.choices.keepsRows == false)
    return;
  bool isForced = kernel.choices.keepsRows.has_value();
  int64_t cachedBytes = kernel.chip.tuning.cachedBytes;
  int64_t threads = int64_t{kernel.choices.warps} * kernel.chip.warpSize;
  if (contains<tile::DotOp>(kernel.function) || collect<scf::ForOp>(kernel.function).size() < 2 ||
      (!isForced && (2 * threads < kResidentThreads || kernel.sharedLimit() < cachedBytes)))
    return;
  tile::IndexAnalysis indices(kernel.function);
  SmallVector<Reread> rereads = findRereads(kernel, indices);
  int64_t bytes = 0;
  for (const Reread &reread : rereads)
    bytes += bytesOf(reread.first);
  int64_t blocks = std::max<int64_t>(kResidentThreads / threads, 1);
  int64_t slots = bytes ? (kernel.sharedLimit() / blocks - kSpareBytes) / bytes : 0;
  if (slots <= 0 || tile::elementBits(loopOf(rereads.front().first).getStep().getType()) < 32)
    return;
  if (!isForced) {
    HostExpr isLong =
        runsLongerThan(loopOf(rereads.front().first), cachedBytes / blocks / bytes, indices);
    if (isLong == 0 || bytes > kMostBytesEach * threads)
      return;
    kernel.require("keep", isLong);
  }
  for (Reread &reread : rereads)
    keep(kernel, reread, slots);
}

#define GEN_PASS_DEF_KEEPROWS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct KeepRows : KernelPass<impl::KeepRowsBase<KeepRows>, keepRows> {};
} // namespace

} // namespace tritonc::tilegpu
