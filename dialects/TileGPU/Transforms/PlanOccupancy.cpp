// A multiprocessor's registers are dealt out evenly at launch, and roles then trade them: the
// producer keeps a few dozen, and the consumers take the rest. Its shared memory goes to as many
// blocks as can each have the depth that was asked for, and what remains makes their rings deeper.

#include "TileGPU/IR/Rings.h"
#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/DotPlans.h"
#include "TileGPU/Transforms/Passes.h"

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
/// The system's share of each block's shared memory.
constexpr unsigned kReservedSharedBytes = 1024;
constexpr unsigned kMaxSlots = 8;
constexpr unsigned kMaxBlocks = 4;

/// A vector needs one address. This looks for the access that a tile of pointers leads to.
static unsigned addressesShared(Value pointers, const Layout &layout) {
  for (Operation *user : pointers.getUsers()) {
    if (auto access = user->getAttrOfType<AccessAttr>(kAccessAttr))
      return std::min(
          access.getAligned(),
          layout.runLength(AxisBits(tile::shapeOf(pointers.getType()), access.getAxis())));
    if (isa<tile::AddPtrOp>(user))
      return addressesShared(user->getResult(0), layout);
  }
  return 1;
}

/// The registers that hold a tile. Copies made by a broadcast take none.
static unsigned wordsOf(Value value) {
  while (isa_and_nonnull<tile::BroadcastOp, tile::ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  if (!isa<RankedTensorType>(value.getType()) ||
      isa_and_nonnull<tile::SplatOp, tile::RangeOp, arith::ConstantOp>(value.getDefiningOp()))
    return 0;
  Layout layout = layoutOf(value.getType());
  unsigned count = layout.registerCount();
  if (isa<tile::PointerType>(getElementTypeOrSelf(value)))
    count /= addressesShared(value, layout);
  return llvm::divideCeil(count * tile::elementBits(value.getType()), 32);
}

/// The registers of the tiles that are live right after `point`.
static unsigned liveWordsAfter(Operation *point) {
  unsigned words = 0;
  for (Operation *at = point; !isa<func::FuncOp, RolesOp>(at); at = at->getParentOp()) {
    Block *block = at->getBlock();
    auto count = [&](Value value) {
      bool isLive = llvm::any_of(value.getUses(), [&](OpOperand &use) {
        Operation *user = block->findAncestorOpInBlock(*use.getOwner());
        return at->isBeforeInBlock(user) || (user == at && isLoop(at) && use.getOwner() != at);
      });
      words += isLive ? wordsOf(value) : 0;
    };
    llvm::for_each(block->getArguments(), count);
    for (Operation &op : llvm::make_range(block->begin(), at->getIterator()))
      llvm::for_each(op.getResults(), count);
    if (at == point)
      llvm::for_each(at->getResults(), count);
  }
  return words;
}

/// Between products the assembler interleaves the arithmetic, so only the peaks at them count.
static unsigned estimateConsumerRegisters(func::FuncOp function) {
  unsigned words = 0;
  function.walk([&](Operation *op) {
    if (isDot(op) && loopAround(op))
      words = std::max(words, liveWordsAfter(op));
    if (isa<ReadOp>(op) && isa_and_nonnull<GroupDotOp, ReadOp>(op->getPrevNode()))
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
static unsigned estimateProducerRegisters(RolesOp roles) {
  constexpr unsigned kPerCopy = 4;
  unsigned copies = 0;
  roles.walk([&](PutOp put) {
    BufferType member = put.getRing().getType().getMembers()[put.getMember()];
    copies += llvm::divideCeil(
        layoutOf(put.getPointer().getType()).registerCount() * member.getElementBytes(), 16);
  });
  return llvm::alignTo(40 + kPerCopy * copies, kRegisterGranule);
}

static RegisterSplit splitRegisters(GpuKernel &kernel, unsigned blocks, unsigned needed) {
  RolesOp roles = kernel.roles();
  const Chip &chip = kernel.chip;
  unsigned warps = kernel.strategy.warps + roles.getProducerWarps();
  unsigned most = llvm::alignDown(chip.maxRegistersPerThread, kRegisterGranule);
  unsigned atLaunch = llvm::alignDown(
      chip.registersPerMultiprocessor / (blocks * warps * chip.warpSize), kRegisterGranule);
  if (std::optional<unsigned> limit = kernel.strategy.registerLimit)
    atLaunch = std::min<unsigned>(atLaunch, llvm::alignDown(*limit, kRegisterGranule));
  if (atLaunch >= most)
    return {0, 0, chip.maxRegistersPerThread};
  auto leftBy = [&](unsigned producer) {
    unsigned left = atLaunch * warps - producer * roles.getProducerWarps();
    return std::min<unsigned>(llvm::alignDown(left / kernel.strategy.warps, kRegisterGranule),
                              most);
  };
  unsigned producer = std::min(estimateProducerRegisters(roles), atLaunch);
  // A producer that is short of registers computes its addresses again; a consumer spills.
  bool copies = contains<PutOp>(roles);
  unsigned least = copies ? kLeastCopierRegisters : kLeastProducerRegisters;
  while (producer > least && needed + 3 * kRegisterGranule > leftBy(producer))
    producer -= kRegisterGranule;
  return {atLaunch, producer, leftBy(producer)};
}

/// The assembler wants room for each single instruction even in the launch's share.
static bool hasRoomForEachProduct(GpuKernel &kernel, const RegisterSplit &split) {
  return !split.atLaunch || llvm::all_of(collect<GroupDotOp>(kernel.function), [&](GroupDotOp dot) {
    int64_t columns = dot.getType().getDimSize(!dot.getResultTransposed());
    return std::min<unsigned>(wordsOf(dot), columns / 2) + kSpareRegisters + 4 <= split.atLaunch;
  });
}

static bool hasRegistersFor(GpuKernel &kernel, unsigned blocks, unsigned needed) {
  RegisterSplit split = splitRegisters(kernel, blocks, needed);
  return hasRoomForEachProduct(kernel, split) && needed + kRegisterGranule <= split.consumer;
}

static bool hasRowsForMoreWarps(GpuKernel &kernel) {
  unsigned rows = 2 * kernel.strategy.warps * kernel.chip.matrixInstructions.front().m;
  return !contains<tile::DotOp>(kernel.function) &&
         llvm::all_of(collect<GroupDotOp>(kernel.function), [&](GroupDotOp dot) {
           return dot.getType().getDimSize(dot.getResultTransposed()) >= rows;
         });
}

/// Whether an innermost loop computes with a product's result.
static bool hasArithmeticBetweenDots(func::FuncOp function) {
  auto isUsedByArithmetic = [](Operation &op) {
    return (isDot(&op) || isa<DotWaitOp>(op)) && llvm::any_of(op.getUsers(), isPointwise);
  };
  return llvm::any_of(collect<scf::ForOp>(function), [&](scf::ForOp loop) {
    return collect<scf::ForOp>(loop).size() == 1 &&
           llvm::any_of(*loop.getBody(), isUsedByArithmetic);
  });
}

/// Whether a loop of group products loads some factor through registers.
static bool waitsForFactors(func::FuncOp function) {
  return llvm::any_of(collect<ShareOp>(function), [](ShareOp share) {
    return loopAround(share) && !share->getBlock()->getOps<GroupDotOp>().empty() &&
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
  explicit RingSizer(GpuKernel &kernel)
      : kernel(kernel), stores(collect<StoreBoxOp>(kernel.function)) {
    for (RingOp ring : collect<RingOp>(kernel.function)) {
      bool cycles = llvm::any_of(ring->getUsers(), loopAround);
      (cycles ? loopRings : onceRings).push_back(ring);
    }
  }

  /// Sets the least sizes, with `slots` in loops, and gives the bytes needed.
  unsigned reset(unsigned slots) {
    for (RingOp ring : loopRings)
      ring.setSlots(std::max(tripsUpTo(ring, slots), 2U));
    return allocateShared(kernel);
  }

  void grow(unsigned bytes) {
    budget = bytes;
    unsigned most = kernel.strategy.slots.value_or(kMaxSlots);
    deepen(loopRings, std::min({kernel.strategy.stages, 3U, most}));
    deepen(loopRings, std::min(kernel.strategy.stages, most));
    attempt(
        [&](unsigned depth) {
          for (StoreBoxOp store : stores)
            store.setDepth(depth);
        },
        1);
    deepen(loopRings, std::min(4U, most));
    deepen(onceRings, 2);
    deepen(loopRings, most);
    allocateShared(kernel);
  }

private:
  /// Raises a size from `now` by one if that fits.
  void attempt(function_ref<void(unsigned)> set, unsigned now) {
    set(now + 1);
    if (allocateShared(kernel) > budget)
      set(now);
  }

  void deepen(ArrayRef<RingOp> rings, unsigned most) {
    for (unsigned slots = 1; slots < most; ++slots)
      for (RingOp ring : rings)
        if (ring.getSlots() == slots)
          attempt([&](unsigned count) { ring.setSlots(count); }, slots);
  }

  GpuKernel &kernel;
  SmallVector<StoreBoxOp> stores;
  SmallVector<RingOp> loopRings, onceRings;
  unsigned budget = 0;
};

} // namespace

Occupancy planOccupancy(GpuKernel &kernel) {
  const Chip &chip = kernel.chip;
  unsigned needed = estimateConsumerRegisters(kernel.function);
  RolesOp roles = kernel.roles();
  auto budgetOf = [&](unsigned blocks) {
    return (chip.sharedBytes + kReservedSharedBytes) / blocks - kReservedSharedBytes;
  };
  unsigned share = chip.registersPerMultiprocessor / (kernel.strategy.warps * chip.warpSize);
  bool hasDots = contains<tile::DotOp, GroupDotOp>(kernel.function);
  if (unsigned most = std::min(kernel.strategy.registers.value_or(0), share);
      !roles && most >= needed + (hasDots ? 2 * kRegisterGranule : 0))
    setNumberOn(kernel.function, kMaxRegistersAttr, most);
  if (!hasDots)
    return {};
  unsigned peak =
      std::max(needed, estimateRegistersAt<ConvertLayoutOp, tile::ReduceOp>(kernel.function));
  if (!roles) {
    // A thread also holds the addresses that a producer would.
    constexpr unsigned kAddressRegisters = 16;
    unsigned blocks =
        std::max(share / std::min(peak + kAddressRegisters, chip.maxRegistersPerThread), 1U);
    unsigned bytes = allocateShared(kernel), most = std::min(share, chip.maxRegistersPerThread);
    while (blocks > 1 && bytes > budgetOf(blocks))
      --blocks;
    // Unless it is given a limit, ptxas saves registers by starting loads late. That is in vain if
    // shared memory keeps further blocks out, and costly between a loop's products.
    if (chip.hasAsyncCopy && !kernel.strategy.registers &&
        (bytes > budgetOf(share / most + 1) || waitsForFactors(kernel.function)))
      setNumberOn(kernel.function, kMaxRegistersAttr, most);
    return {blocks, needed <= most};
  }

  RingSizer sizer(kernel);
  auto mostBlocks = [&](unsigned slots, unsigned blocks) {
    unsigned bytes = sizer.reset(slots);
    while (blocks > 1 && (bytes > budgetOf(blocks) || !hasRegistersFor(kernel, blocks, peak)))
      --blocks;
    return blocks;
  };
  unsigned blocks = 0;
  if (std::optional<unsigned> wanted = kernel.strategy.blocksPerMultiprocessor) {
    blocks = mostBlocks(2, *wanted);
  } else {
    // Warps that stop for arithmetic need others beside them more than they need a deep ring.
    constexpr unsigned kBusyWarps = 16;
    blocks = mostBlocks(std::max(kernel.strategy.stages, 2U), kMaxBlocks);
    if (hasArithmeticBetweenDots(kernel.function))
      blocks = std::max(blocks, mostBlocks(2, std::max(kBusyWarps / kernel.strategy.warps, 1U)));
  }
  sizer.reset(2);
  sizer.grow(budgetOf(blocks));

  // An epilogue's loads land while the sums are still there.
  RegisterSplit split = splitRegisters(
      kernel, blocks, std::max(needed, estimateRegistersAt<tile::LoadOp>(kernel.function)));
  if (split.atLaunch)
    setNumberOn(kernel.function, kMaxRegistersAttr, split.atLaunch);
  if (split.producer < split.atLaunch && split.atLaunch < split.consumer) {
    roles.setProducerRegisters(split.producer);
    roles.setConsumerRegisters(split.consumer);
  }
  kernel.note(llvm::formatv("{0} block(s) to a multiprocessor; a consumer has {1} registers and "
                            "needs about {2}",
                            blocks, split.consumer, needed));
  return {.blocks = blocks,
          .fitsRegisters = needed <= split.consumer && hasRoomForEachProduct(kernel, split),
          .spareRegisters = split.consumer - std::min(needed, split.consumer),
          .hasRowsForMoreWarps = hasRowsForMoreWarps(kernel),
          .stopsForArithmetic = hasArithmeticBetweenDots(kernel.function),
          .hasShortLoops = hasShortLoops(kernel.function)};
}

} // namespace tritonc::tilegpu
