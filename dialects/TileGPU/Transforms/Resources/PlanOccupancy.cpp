// A multiprocessor's registers are dealt out evenly at launch, and partitions then trade them: the
// producer keeps a few dozen, and the consumers take the rest. Its shared memory goes to as many
// blocks as can each have the depth that was asked for, and what remains makes their rings deeper.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/RegisterPressure.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct RegisterSplit {
  unsigned atLaunch = 0, producer = 0, consumer = 0;
};

} // namespace

constexpr unsigned kRegisterGranule = 8;
constexpr unsigned kLeastProducerRegisters = 24;
constexpr unsigned kLeastCopierRegisters = 56;
/// For addresses, counters and temporaries, beside the tiles.
constexpr unsigned kSpareRegisters = 28;
constexpr unsigned kMaxBlocks = 4;

/// Whether `op` is one of the reads that follow the start of an asynchronous product.
static bool isReadUnderProduct(Operation *op) {
  Operation *before = op;
  while (isa_and_nonnull<LocalLoadOp>(before))
    before = before->getPrevNode();
  return before != op && isa_and_nonnull<WarpGroupMmaOp>(before);
}

/// Where lanes hold each operand twice, the fragments on their way from shared memory count too.
static unsigned wordsOfWideFragments(Operation *op) {
  auto dot = dyn_cast<MmaOp>(op);
  if (!dot)
    return 0;
  const MatrixInstruction &instruction = chipOf(op)->warpMmaShapes()[dot.getInstruction()];
  bool hasCopies = llvm::is_contained(instruction.lhs, FragmentStep());
  return hasCopies ? 2 * instruction.k * tile::elementBits(dot.getLhs().getType()) / 32 : 0;
}

/// Between products the assembler interleaves the arithmetic, so only the peaks at them count.
static unsigned estimateConsumerRegisters(func::FuncOp function) {
  unsigned words = 0;
  function.walk([&](Operation *op) {
    if (isDot(op) && loopAround(op))
      words = std::max(words, liveWordsAfter(op) + wordsOfWideFragments(op));
    if (isReadUnderProduct(op) || isa<TmemLoadOp>(op))
      words = std::max(words, liveWordsAfter(op));
  });
  return words + kSpareRegisters;
}

/// Nor can it interleave across a wait for other threads. A spill there costs less than one in a
/// product's loop, but more than a further block gains.
template <typename... Ops>
static unsigned estimateRegistersAt(func::FuncOp function) {
  constexpr size_t kMostPoints = 32;
  SmallVector<Operation *> points = collect<Operation *>(function);
  llvm::erase_if(points, [](Operation *op) { return !isa<Ops...>(op); });
  unsigned words = 0;
  for (Operation *point : ArrayRef(points).take_back(kMostPoints))
    words = std::max(words, liveWordsAfter(point));
  return words + kSpareRegisters;
}

/// A producer that copies with its threads holds an address and a mask for each of their vectors.
static unsigned estimateProducerRegisters(WarpSpecializeOp partitions) {
  constexpr unsigned kPerCopy = 4;
  unsigned copies = 0;
  partitions.walk([&](PutOp put) {
    MemDescType member = put.getRing().getType().getMembers()[put.getMember()];
    copies += llvm::divideCeil(
        layoutOf(put.getPointer().getType()).registerCount() * member.getElementBytes(), 16);
  });
  return llvm::alignTo(40 + kPerCopy * copies, kRegisterGranule);
}

static RegisterSplit splitRegisters(Kernel &kernel, unsigned blocks, unsigned needed) {
  WarpSpecializeOp partitions = kernel.warpSpecialization();
  const Chip &chip = kernel.chip;
  unsigned warps = kernel.choices.warps + partitions.getProducerWarps();
  unsigned most = llvm::alignDown(chip.maxRegistersPerThread, kRegisterGranule);
  unsigned atLaunch = llvm::alignDown(
      chip.registersPerMultiprocessor / (blocks * warps * chip.warpSize), kRegisterGranule);
  if (std::optional<unsigned> limit = kernel.choices.registerLimit)
    atLaunch = std::min<unsigned>(atLaunch, llvm::alignDown(*limit, kRegisterGranule));
  if (atLaunch >= most)
    return {0, 0, chip.maxRegistersPerThread};
  if (!chip.tradesRegisters)
    return {atLaunch, atLaunch, atLaunch};
  auto leftBy = [&](unsigned producer) {
    unsigned left = atLaunch * warps - producer * partitions.getProducerWarps();
    return std::min<unsigned>(llvm::alignDown(left / kernel.choices.warps, kRegisterGranule), most);
  };
  unsigned producer = std::min(estimateProducerRegisters(partitions), atLaunch);
  // A producer that is short of registers computes its addresses again; a consumer spills.
  bool copies = contains<PutOp>(partitions);
  unsigned least = copies ? kLeastCopierRegisters : kLeastProducerRegisters;
  while (producer > least && needed + 3 * kRegisterGranule > leftBy(producer))
    producer -= kRegisterGranule;
  return {atLaunch, producer, leftBy(producer)};
}

/// The assembler wants room for each single instruction even in the launch's share.
static bool hasRoomForEachProduct(Kernel &kernel, const RegisterSplit &split) {
  return !split.atLaunch ||
         llvm::all_of(collect<WarpGroupMmaOp>(kernel.function), [&](WarpGroupMmaOp dot) {
           int64_t columns = dot.getType().getDimSize(!dot.getResultTransposed());
           return std::min<unsigned>(wordsOf(dot), columns / 2) + kSpareRegisters + 4 <=
                  split.atLaunch;
         });
}

static bool hasRegistersFor(Kernel &kernel, unsigned blocks, unsigned needed) {
  RegisterSplit split = splitRegisters(kernel, blocks, needed);
  return hasRoomForEachProduct(kernel, split) && needed + kRegisterGranule <= split.consumer;
}

static bool hasRowsForMoreWarps(Kernel &kernel) {
  unsigned rows = 2 * kernel.choices.warps * kernel.chip.warpMmaShapes().front().m;
  return !contains<tile::DotOp, MmaOp, TmemMmaOp, TmemScaledMmaOp>(kernel.function) &&
         llvm::all_of(collect<WarpGroupMmaOp>(kernel.function), [&](WarpGroupMmaOp dot) {
           return dot.getType().getDimSize(dot.getResultTransposed()) >= rows;
         });
}

/// Whether an innermost loop computes with a product's result, or takes exponentials for a factor.
static bool hasArithmeticBetweenDots(func::FuncOp function) {
  auto stopsProducts = [](Operation &op) {
    if (isa<math::ExpOp, math::Exp2Op>(op))
      return isa<RankedTensorType>(op.getResult(0).getType());
    return (isDot(&op) || isa<MmaWaitOp, TmemLoadOp>(op)) &&
           llvm::any_of(op.getUsers(), isPointwise);
  };
  return llvm::any_of(collect<scf::ForOp>(function), [&](scf::ForOp loop) {
    return collect<scf::ForOp>(loop).size() == 1 && llvm::any_of(*loop.getBody(), stopsProducts);
  });
}

/// Whether a loop of group products loads some factor through registers.
static bool waitsForFactors(func::FuncOp function) {
  return llvm::any_of(collect<AllocOp>(function), [](AllocOp share) {
    return loopAround(share) && !share->getBlock()->getOps<WarpGroupMmaOp>().empty() &&
           llvm::any_of(pointwiseSources(share.getSource()),
                        [](Value source) { return source.getDefiningOp<tile::LoadOp>(); });
  });
}

static bool hasShortLoops(func::FuncOp function) {
  constexpr unsigned kFewTrips = 4;
  return llvm::all_of(collect<scf::ForOp>(function), [](scf::ForOp loop) {
    return !loopAround(loop) && tripsUpTo(loop, kFewTrips + 1) <= kFewTrips;
  });
}

namespace {

/// Spends a block's shared memory on rings and staging, in the order of what gains most.
class RingSizer {
public:
  explicit RingSizer(Kernel &kernel) : kernel(kernel) {
    for (RingOp ring : collect<RingOp>(kernel.function)) {
      if (ring.getOfProducts())
        continue;
      bool cycles = llvm::any_of(ring->getUsers(), loopAround);
      (cycles ? loopRings : onceRings).push_back(ring);
    }
  }

  /// Sets the least sizes, with `slots` in loops, and gives the bytes needed.
  unsigned reset(unsigned slots) {
    for (RingOp ring : loopRings)
      ring.setSlots(std::max(tripsUpTo(ring, slots), kernel.choices.leastSlots));
    return sharedBytesNeeded(kernel.function);
  }

  void grow(unsigned bytes) {
    budget = bytes;
    unsigned most = kernel.choices.slots.value_or(kMaxSlots);
    deepen(loopRings, std::min({kernel.choices.stages, 3U, most}));
    deepen(loopRings, std::min(kernel.choices.stages, most));
    attempt([&](unsigned depth) { reserveStaging(kernel.function, depth); }, 1);
    deepen(loopRings, std::min(4U, most));
    deepen(onceRings, 2);
    deepen(loopRings, most);
  }

private:
  /// Raises a size from `now` by one if that fits.
  void attempt(function_ref<void(unsigned)> set, unsigned now) {
    set(now + 1);
    if (sharedBytesNeeded(kernel.function) > budget)
      set(now);
  }

  void deepen(ArrayRef<RingOp> rings, unsigned most) {
    for (unsigned slots = 1; slots < most; ++slots)
      for (RingOp ring : rings)
        if (ring.getSlots() == slots)
          attempt([&](unsigned count) { ring.setSlots(count); }, slots);
  }

  Kernel &kernel;
  SmallVector<RingOp> loopRings, onceRings;
  unsigned budget = 0;
};

} // namespace

/// As many of `blocks` as have tensor memory together.
static unsigned withinTensorMemory(const Kernel &kernel, unsigned blocks) {
  unsigned columns = tmemColumnsNeeded(kernel.function);
  return columns ? std::clamp(kernel.chip.tensorMemoryColumns / columns, 1U, blocks) : blocks;
}

static void limitRegisters(Kernel &kernel, unsigned registers) {
  updateLaunch(kernel.function, [&](LaunchShape &launch) { launch.registers = registers; });
}

static unsigned peakRegisters(Kernel &kernel, unsigned needed) {
  return std::max(needed, estimateRegistersAt<ConvertLayoutOp, tile::ReduceOp>(kernel.function));
}

static void planWithoutPartitions(Kernel &kernel, unsigned needed) {
  const Chip &chip = kernel.chip;
  unsigned share = chip.registersPerMultiprocessor / (kernel.choices.warps * chip.warpSize);
  bool hasDots =
      contains<tile::DotOp, MmaOp, WarpGroupMmaOp, TmemMmaOp, TmemScaledMmaOp>(kernel.function);
  if (unsigned most = std::min(kernel.choices.registers.value_or(0), share);
      most >= needed + (hasDots ? 2 * kRegisterGranule : 0))
    limitRegisters(kernel, most);
  if (!hasDots)
    return;
  // A thread also holds the addresses that a producer would.
  constexpr unsigned kAddressRegisters = 16;
  unsigned each =
      std::min(peakRegisters(kernel, needed) + kAddressRegisters, chip.maxRegistersPerThread);
  unsigned blocks = withinTensorMemory(kernel, std::max(share / each, 1U));
  unsigned most = std::min(share, chip.maxRegistersPerThread);
  unsigned bytes = sharedBytesNeeded(kernel.function);
  while (blocks > 1 && bytes > sharedBudget(kernel, blocks))
    --blocks;
  // Unless it is given a limit, ptxas saves registers by starting loads late. That is in vain if
  // shared memory keeps further blocks out, and costly between a loop's products.
  if (chip.assemblerTakesRegisterLimit && !kernel.choices.registers &&
      (bytes > sharedBudget(kernel, share / most + 1) || waitsForFactors(kernel.function)))
    limitRegisters(kernel, most);
  kernel.function->setAttr(kOccupancyAttr,
                           OccupancyAttr::get(kernel.function.getContext(), blocks, needed > most,
                                              0, false, false, false));
}

/// Sets the depth of the rings, and gives the blocks on a multiprocessor.
static unsigned divideSharedMemory(Kernel &kernel, unsigned registers) {
  RingSizer sizer(kernel);
  auto mostBlocks = [&](unsigned slots, unsigned blocks) {
    unsigned bytes = sizer.reset(slots);
    blocks = withinTensorMemory(kernel, blocks);
    while (blocks > 1 &&
           (bytes > sharedBudget(kernel, blocks) || !hasRegistersFor(kernel, blocks, registers)))
      --blocks;
    return blocks;
  };
  unsigned blocks = 0;
  if (std::optional<unsigned> wanted = kernel.choices.blocksPerMultiprocessor) {
    blocks = mostBlocks(2, *wanted);
  } else {
    // Warps that stop for arithmetic need others beside them more than they need a deep ring.
    constexpr unsigned kBusyWarps = 16;
    blocks = mostBlocks(std::max(kernel.choices.stages, 2U), kMaxBlocks);
    if (hasArithmeticBetweenDots(kernel.function))
      blocks = std::max(blocks, mostBlocks(2, std::max(kBusyWarps / kernel.choices.warps, 1U)));
  }
  sizer.reset(kernel.choices.leastSlots);
  sizer.grow(sharedBudget(kernel, blocks));
  return blocks;
}

static void planWithPartitions(Kernel &kernel, unsigned needed) {
  unsigned blocks = divideSharedMemory(kernel, peakRegisters(kernel, needed));
  // An epilogue's loads land while the sums are still there.
  RegisterSplit split = splitRegisters(
      kernel, blocks, std::max(needed, estimateRegistersAt<tile::LoadOp>(kernel.function)));
  limitRegisters(kernel, split.atLaunch);
  if (split.producer < split.atLaunch && split.atLaunch < split.consumer)
    kernel.warpSpecialization().setRegisters(
        {static_cast<int32_t>(split.consumer), static_cast<int32_t>(split.producer)});
  kernel.remark(llvm::formatv("{0} block(s) to a multiprocessor; a consumer has {1} registers and "
                              "needs about {2}",
                              blocks, split.consumer, needed));
  bool spills = needed > split.consumer || !hasRoomForEachProduct(kernel, split);
  kernel.function->setAttr(kOccupancyAttr,
                           OccupancyAttr::get(kernel.function.getContext(), blocks, spills,
                                              split.consumer - std::min(needed, split.consumer),
                                              hasRowsForMoreWarps(kernel),
                                              hasArithmeticBetweenDots(kernel.function),
                                              hasShortLoops(kernel.function)));
}

static void planOccupancy(Kernel &kernel) {
  unsigned needed = estimateConsumerRegisters(kernel.function);
  if (kernel.warpSpecialization())
    planWithPartitions(kernel, needed);
  else
    planWithoutPartitions(kernel, needed);
  if (std::optional<unsigned> limit = kernel.choices.registerLimit)
    limitRegisters(kernel, std::min(registersAtLaunch(kernel.function), *limit));
}

#define GEN_PASS_DEF_PLANOCCUPANCY
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct PlanOccupancy : KernelPass<impl::PlanOccupancyBase<PlanOccupancy>, planOccupancy> {};
} // namespace

} // namespace tritonc::tilegpu
