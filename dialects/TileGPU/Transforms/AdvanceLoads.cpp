// A thread issues its instructions in order, and no assembler moves a load above a store that might
// hit the same bytes, or into an earlier iteration. So a loop waits out the latency of memory in
// every iteration, and a small grid has no other warps to fill that time. This starts the loads
// earlier, in registers, under a guard that the loop's stores do not change what they read.
//
//                                    x = load p(first) if first < end
//   for i {                          for i {
//     x = load p(i)         ->         next = load p(i + step) if i + step < end
//     store q(i), f(x)                 store q(i), f(x)
//   }                                  x = next
//                                    }
//
// A loop that does too little in an iteration to cover a load's latency is unrolled first. A large
// grid is faster with those registers spent on more warps, so the guard also asks for a small one.

#include "Tile/Transforms/UnrollLoops.h"
#include "TileGPU/Transforms/Footprints.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The most that early loads may hold of each thread's registers, in bytes.
constexpr int64_t kMostCarriedBytes = 128;
/// Unrolling stops at this many.
constexpr int64_t kMostUnrolledBytes = 64;
/// A grid is small if it has at most this many warps for each multiprocessor.
constexpr unsigned kFewWarps = 16;
/// Each pair of a load and a store lengthens the guard.
constexpr size_t kMostStores = 8;
constexpr size_t kMostLoops = 16;
/// About as many instructions as a thread runs while a load comes from the cache.
constexpr int64_t kLatencyInstructions = 256;
constexpr int64_t kLargestUnrolling = 8;
/// Marks the loads of a loop while it is unrolled.
constexpr llvm::StringLiteral kEarlyAttr = "tilegpu.early";

namespace {

class LoadAdvancer {
public:
  explicit LoadAdvancer(GpuKernel &kernel)
      : kernel(kernel), threads(int64_t{kernel.strategy.warps} * kernel.chip.warpSize) {}
  bool run(bool isForced);

private:
  int64_t bytesEach(tile::LoadOp load) const {
    return std::max<int64_t>(bytesOf(load) / threads, 4);
  }
  int64_t markEarlyLoads(scf::ForOp loop, Footprints &footprints);
  int64_t unrollingFor(scf::ForOp loop, int64_t carriedBytes) const;

  GpuKernel &kernel;
  int64_t threads;
  HostExpr guard = 1;
};

} // namespace

/// The ops of `loop` that the operands of `load` are computed by, in order, if they need nothing of
/// the loop but its counter.
static std::optional<SmallVector<Operation *>> arithmeticFor(tile::LoadOp load, scf::ForOp loop) {
  llvm::SetVector<Operation *> found;
  SmallVector<Value> pending(load->getOperands());
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (value == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(value))
      continue;
    Operation *op = value.getDefiningOp();
    if (!op || !isPointwise(op))
      return std::nullopt;
    if (found.insert(op))
      llvm::append_range(pending, op->getOperands());
  }
  SmallVector<Operation *> ops(found.getArrayRef());
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

/// Gives the bytes that each thread will carry. All loads that can run ahead do, or none: the loop
/// would still wait for one that is left behind.
int64_t LoadAdvancer::markEarlyLoads(scf::ForOp loop, Footprints &footprints) {
  SmallVector<tile::LoadOp> loads;
  int64_t bytes = 0;
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>())
    if (getElementTypeOrSelf(load.getType()).isIntOrFloat() && arithmeticFor(load, loop)) {
      loads.push_back(load);
      bytes += bytesEach(load);
    }
  // An eighth of each thread's registers.
  int64_t room = std::min(kMostCarriedBytes, kernel.chip.registersPerMultiprocessor / threads / 2);
  SmallVector<Operation *> body = collect<Operation *>(loop);
  if (bytes > room || static_cast<size_t>(llvm::count_if(body, writesGlobalMemory)) > kMostStores)
    return 0;

  HostExpr unwritten = 1;
  for (tile::LoadOp load : loads) {
    std::optional<HostExpr> own = footprints.guardReadableEarly(load, body);
    if (!own) {
      kernel.note(load, "this load cannot run ahead: the loop may change its data");
      return 0;
    }
    unwritten = both(unwritten, *own);
  }
  guard = both(guard, unwritten);
  for (tile::LoadOp load : loads)
    load->setAttr(kEarlyAttr, UnitAttr::get(load.getContext()));
  return bytes;
}

int64_t LoadAdvancer::unrollingFor(scf::ForOp loop, int64_t carriedBytes) const {
  constexpr int64_t kReductionInstructions = 64;
  int64_t instructions = 1;
  loop.getBody()->walk([&](Operation *op) {
    if (isa<tile::ReduceOp, tile::ScanOp>(op))
      instructions += kReductionInstructions;
    if (op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1)
      instructions += llvm::divideCeil(tile::elementCount(op->getResult(0).getType()), threads);
  });
  return std::clamp<int64_t>(
      std::min(kLatencyInstructions / instructions, kMostUnrolledBytes / carriedBytes), 1,
      kLargestUnrolling);
}

/// What `load` gives when its loop's counter is `counter`. It reads nothing unless `exists`.
static Value loadAt(OpBuilder &builder, tile::LoadOp load, IRMapping &mapping, Value exists) {
  auto loop = cast<scf::ForOp>(load->getParentOp());
  for (Operation *op : arithmeticFor(load, loop).value_or(SmallVector<Operation *>()))
    if (!mapping.contains(op))
      builder.clone(*op, mapping);
  Value mask = exists;
  if (isa<RankedTensorType>(load.getType()))
    mask = tile::SplatOp::create(builder, load.getLoc(),
                                 tile::withElementType(load.getType(), builder.getI1Type()), mask);
  if (load.getMask())
    mask = arith::AndIOp::create(builder, load.getLoc(), mask,
                                 mapping.lookupOrDefault(load.getMask()));
  auto copy = cast<tile::LoadOp>(builder.clone(*load, mapping));
  copy.getMaskMutable().assign(mask);
  return copy;
}

static void carryEarlyLoads(scf::ForOp loop) {
  SmallVector<tile::LoadOp> loads;
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>())
    if (load->removeAttr(kEarlyAttr))
      loads.push_back(load);
  IRRewriter builder(loop);
  Location location = loop.getLoc();
  Value counter = loop.getInductionVar(), end = loop.getUpperBound();
  auto loadAll = [&](Value iteration, Value exists) {
    IRMapping mapping;
    mapping.map(counter, iteration);
    return llvm::map_to_vector(
        loads, [&](tile::LoadOp load) { return loadAt(builder, load, mapping, exists); });
  };

  auto firsts = loadAll(loop.getLowerBound(),
                        buildIsBefore(builder, location, loop, loop.getLowerBound(), end));
  builder.setInsertionPointToStart(loop.getBody());
  Value next = arith::AddIOp::create(builder, location, counter, loop.getStep());
  auto nexts = loadAll(next, buildGoesOn(builder, loop, counter, loop.getStep()));
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      builder, firsts, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return SmallVector<Value>(nexts); }));
  for (auto [load, carried] :
       llvm::zip_equal(loads, loop.getRegionIterArgs().take_back(loads.size())))
    builder.replaceOp(load, carried);
}

bool LoadAdvancer::run(bool isForced) {
  unsigned blocks = kFewWarps / kernel.strategy.warps;
  // Kept rows are for any grid, and must not come under this guard.
  bool suits = blocks && kernel.strategy.keepsRows != true;
  if ((!isForced && !suits) || !contains<scf::ForOp>(kernel.function) ||
      contains<tile::DotOp>(kernel.function))
    return false;
  if (!isForced)
    guard = lessEqual(HostExpr::gridSize(0) * HostExpr::gridSize(1) * HostExpr::gridSize(2),
                      HostExpr::multiprocessors() * blocks);

  // The analysis does not outlive the first change to a loop.
  tile::IndexAnalysis indices(kernel.function);
  Footprints footprints(indices);
  SmallVector<std::pair<scf::ForOp, int64_t>> loops;
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function))
    if (loops.size() < kMostLoops && llvm::count_if(collect<Operation *>(loop), isLoop) == 1)
      if (int64_t bytes = markEarlyLoads(loop, footprints))
        loops.emplace_back(loop, bytes);
  if (loops.empty() || guard == 0) {
    kernel.function.walk([](tile::LoadOp load) { load->removeAttr(kEarlyAttr); });
    return false;
  }
  for (auto [loop, bytes] : loops) {
    auto factor = static_cast<int64_t>(std::bit_floor<uint64_t>(unrollingFor(loop, bytes)));
    scf::ForOp unrolled = tile::unrollLoop(loop, factor);
    kernel.note(loop, "this loop's loads run " + Twine(unrolled ? factor : 1) +
                          " iteration(s) ahead, in registers");
    if (unrolled)
      loop.walk([](tile::LoadOp load) { load->removeAttr(kEarlyAttr); });
    carryEarlyLoads(unrolled ? unrolled : loop);
  }
  eraseDeadCode(kernel.function);
  kernel.entry.guard = both(kernel.entry.guard, guard);
  return true;
}

void advanceLoads(GpuKernel &kernel) {
  std::optional<bool> &wanted = kernel.strategy.earlyLoads;
  if (wanted != false)
    wanted = LoadAdvancer(kernel).run(wanted.has_value());
}

} // namespace tritonc::tilegpu
