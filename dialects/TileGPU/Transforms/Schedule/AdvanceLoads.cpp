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
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Analysis/Footprints.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Schedule/ExpandPipeline.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// The most that early loads may hold of each thread's registers, in bytes.
constexpr int64_t kMostCarriedBytes = 128;
/// Unrolling stops at this many.
constexpr int64_t kMostUnrolledBytes = 64;
/// Each pair of a load and a store lengthens the guard.
constexpr size_t kMostStores = 8;
constexpr size_t kMostLoops = 16;
constexpr int64_t kLargestUnrolling = 8;
/// Marks the loads of a loop while it is unrolled.
constexpr llvm::StringLiteral kEarlyAttr = "tilegpu.early";

namespace {

class LoadAdvancer {
public:
  explicit LoadAdvancer(Kernel &kernel)
      : kernel(kernel), threads(int64_t{kernel.choices.warps} * kernel.chip.warpSize) {}
  void run(bool isForced);

private:
  int64_t bytesEach(tile::LoadOp load) const {
    return std::max<int64_t>(bytesOf(load) / threads, 4);
  }
  int64_t markEarlyLoads(scf::ForOp loop, Footprints &footprints);
  int64_t unrollingFor(scf::ForOp loop, int64_t carriedBytes) const;

  Kernel &kernel;
  int64_t threads;
  HostExpr guard = 1;
};

} // namespace

/// Whether the operands of `load` need nothing of `loop` but its counter.
static bool followsFromCounter(tile::LoadOp load, scf::ForOp loop) {
  llvm::SetVector<Value> parts;
  parts.insert_range(load->getOperands());
  for (unsigned next = 0; next < parts.size(); ++next) {
    if (parts[next] == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(parts[next]))
      continue;
    Operation *op = parts[next].getDefiningOp();
    if (!op || !isPointwise(op))
      return false;
    parts.insert_range(op->getOperands());
  }
  return true;
}

/// Gives the bytes that each thread will carry. All loads that can run ahead do, or none: the loop
/// would still wait for one that is left behind.
int64_t LoadAdvancer::markEarlyLoads(scf::ForOp loop, Footprints &footprints) {
  SmallVector<tile::LoadOp> loads;
  int64_t bytes = 0;
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>())
    if (getElementTypeOrSelf(load.getType()).isIntOrFloat() && followsFromCounter(load, loop)) {
      loads.push_back(load);
      bytes += bytesEach(load);
    }
  // An eighth of each thread's registers.
  int64_t room = std::min(kMostCarriedBytes, kernel.chip.registersPerMultiprocessor / threads / 2);
  SmallVector<Operation *> body = collect<Operation *>(loop);
  if (bytes > room || static_cast<size_t>(llvm::count_if(body, writesGlobalMemory)) > kMostStores)
    return 0;

  Dependence dependence(kernel, loop, &footprints);
  HostExpr unwritten = 1;
  for (tile::LoadOp load : loads) {
    Verdict verdict = dependence.judge(load, body);
    if (verdict.obstacle) {
      kernel.remark(load, Twine("this load cannot run ahead: ") + verdict.obstacle);
      return 0;
    }
    unwritten = both(unwritten, verdict.guard);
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
  return std::clamp<int64_t>(std::min(kernel.chip.tuning.latencyInstructions / instructions,
                                      kMostUnrolledBytes / carriedBytes),
                             1, kLargestUnrolling);
}

static void carryEarlyLoads(scf::ForOp loop) {
  EarlySchedule::Group loads{.before = &loop.getBody()->front()};
  for (tile::LoadOp load : loop.getOps<tile::LoadOp>())
    if (load->removeAttr(kEarlyAttr))
      loads.ops.push_back(load);
  expand(loop, EarlySchedule{.groups = {loads}, .end = EarlySchedule::End::Mask});
}

void LoadAdvancer::run(bool isForced) {
  unsigned blocks = kernel.chip.tuning.fewWarps / kernel.choices.warps;
  // Kept rows are for any grid, and must not come under this guard.
  bool suits = blocks && !kernel.hasGuardFor("keep");
  if ((!isForced && !suits) || !contains<scf::ForOp>(kernel.function) ||
      contains<tile::DotOp>(kernel.function))
    return;
  if (!isForced)
    guard = lessEqual(programCount(), HostExpr::multiprocessors() * blocks);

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
    return;
  }
  for (auto [loop, bytes] : loops) {
    auto factor = static_cast<int64_t>(std::bit_floor<uint64_t>(unrollingFor(loop, bytes)));
    scf::ForOp unrolled = tile::unrollLoop(loop, factor);
    kernel.remark(loop, "this loop's loads run " + Twine(unrolled ? factor : 1) +
                            " iteration(s) ahead, in registers");
    if (unrolled)
      loop.walk([](tile::LoadOp load) { load->removeAttr(kEarlyAttr); });
    carryEarlyLoads(unrolled ? unrolled : loop);
  }
  eraseDeadCode(kernel.function);
  kernel.require("early", guard);
}

static void advanceLoads(Kernel &kernel) {
  if (kernel.chip.tuning.loadsEarly && kernel.choices.earlyLoads != false)
    LoadAdvancer(kernel).run(kernel.choices.earlyLoads.has_value());
}

#define GEN_PASS_DEF_ADVANCELOADS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct AdvanceLoads : KernelPass<impl::AdvanceLoadsBase<AdvanceLoads>, advanceLoads> {};
} // namespace

} // namespace tritonc::tilegpu
