#include "TileGPU/Transforms/Resources/SharedAllocation.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Tma.h"
#include "TileGPU/Lowering/Scratch.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr unsigned kScratchAlignment = 128;
constexpr unsigned kLeastTmemAlignment = 4;
constexpr unsigned kTmemGranule = 32;

unsigned sharedBudget(const Kernel &kernel, unsigned blocks) {
  constexpr unsigned kSystemsShare = 1024;
  // Pairs and launch control add theirs when the rings have their depth.
  unsigned later =
      kernel.choices.formsPairs * kMbarrierBytes +
      kernel.choices.launchControl * kAnswerSlots * (kAnswerBytes + 2 * kMbarrierBytes);
  return (kernel.sharedLimit() + kSystemsShare) / blocks - kSystemsShare - later;
}

SlotLayout::SlotLayout(RingType ring) : offsets(ring.getMembers().size()) {
  ArrayRef<MemDescType> members = ring.getMembers();
  SmallVector<unsigned> order = llvm::to_vector(llvm::seq<unsigned>(members.size()));
  llvm::stable_sort(order, [&](unsigned a, unsigned b) {
    return members[a].getLayout().alignment() > members[b].getLayout().alignment();
  });
  for (unsigned member : order) {
    unsigned needed = members[member].getLayout().alignment();
    alignment = std::max(alignment, needed);
    offsets[member] = llvm::alignTo(bytes, needed);
    bytes = offsets[member] + members[member].getBytes();
  }
  bytes = llvm::alignTo(bytes, alignment);
}

unsigned ownedBytes(Operation *op) {
  auto alloc = dyn_cast<AllocOp>(op);
  return alloc ? alloc.getType().getTotalBytes() : scratchBytes(op);
}

std::optional<unsigned> offsetOf(Operation *op) {
  if (auto alloc = dyn_cast<AllocOp>(op))
    return alloc.getOffset();
  return scratchOffsetOf(op);
}

namespace {

class Collector {
public:
  explicit Collector(func::FuncOp kernel);

  SmallVector<Allocation> allocations, tmemAllocations;

private:
  Lifetime lifetimeOf(Operation *op) const;
  void request(Operation *op);

  bool isSpecialized;
  DenseMap<Operation *, Lifetime> spans;
  /// Small scratch areas stay apart while this lasts, which saves the barriers between their uses.
  unsigned spareBytes = 4096;
};

} // namespace

Collector::Collector(func::FuncOp kernel)
    : isSpecialized(!kernel.getOps<WarpSpecializeOp>().empty()) {
  unsigned clock = 0;
  kernel.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = ++clock;
    spans[op].last = clock;
  });
  kernel.walk([&](Operation *op) { request(op); });
}

Lifetime Collector::lifetimeOf(Operation *op) const {
  // The other partitions may be anywhere meanwhile, so only the first one reuses memory.
  auto split = op->getParentOfType<WarpSpecializeOp>();
  if (isSpecialized && !(split && split.getConsumer().isAncestor(op->getParentRegion())))
    return {};
  if (auto alloc = dyn_cast<AllocOp>(op); alloc && alloc.getSynchronized())
    return {};
  Lifetime lifetime = spans.at(op);
  if (!isa<AllocOp, RingOp, TmemAllocOp>(op))
    return lifetime;
  for (Operation *user : usersThroughViews(op->getResult(0))) {
    Operation *beside = op->getBlock()->findAncestorOpInBlock(*user);
    if (!beside)
      return {};
    lifetime.last = std::max(lifetime.last, spans.at(beside).last);
  }
  return lifetime;
}

void Collector::request(Operation *op) {
  if (auto tmem = dyn_cast<TmemAllocOp>(op)) {
    if (tmemAllocations.empty() && !tmem.getBase())
      allocations.push_back({op, kTmemMailboxBytes, kTmemMailboxBytes, {}});
    unsigned alignment = std::clamp(tmem.getType().getWidth(), kLeastTmemAlignment, kTmemGranule);
    tmemAllocations.push_back({op, tmem.getWidth(), alignment, lifetimeOf(op)});
    return;
  }
  if (auto ring = dyn_cast<RingOp>(op)) {
    SlotLayout slot(ring.getType());
    if (ring.getAcrossPartitions() || ring.getOfProducts())
      allocations.push_back({op, 2 * kMbarrierBytes * ring.getSlots(), kMbarrierBytes, {}});
    allocations.push_back({op, ring.getSlots() * slot.bytes, slot.alignment, lifetimeOf(op)});
    return;
  }
  unsigned bytes = ownedBytes(op);
  if (bytes == 0)
    return;
  Allocation allocation{op, bytes, kScratchAlignment, lifetimeOf(op)};
  if (auto alloc = dyn_cast<AllocOp>(op)) {
    allocation.alignment = alloc.getAlignment().value_or(alloc.getType().getLayout().alignment());
  } else if (unsigned padded = llvm::alignTo(bytes, kScratchAlignment); padded <= spareBytes / 2) {
    spareBytes -= padded;
    allocation.lifetime = {};
  }
  allocations.push_back(allocation);
}

SmallVector<Allocation> collectAllocations(func::FuncOp kernel) {
  return Collector(kernel).allocations;
}

SmallVector<Allocation> collectTmemAllocations(func::FuncOp kernel) {
  return Collector(kernel).tmemAllocations;
}

unsigned tmemColumnsNeeded(func::FuncOp kernel) {
  if (!contains<TmemAllocOp>(kernel))
    return 0;
  SmallVector<Allocation> allocations = collectTmemAllocations(kernel);
  return std::bit_ceil(std::max(placeAllocations(allocations), kTmemGranule));
}

unsigned placeAllocations(MutableArrayRef<Allocation> allocations) {
  llvm::stable_sort(allocations, [](const Allocation &a, const Allocation &b) {
    return std::pair(a.alignment, a.bytes) > std::pair(b.alignment, b.bytes);
  });
  unsigned total = 0;
  // By offset, so that one sweep finds the first gap.
  SmallVector<const Allocation *> placed;
  for (Allocation &next : allocations) {
    for (const Allocation *other : placed)
      if (other->lifetime.overlaps(next.lifetime) && other->offset < next.offset + next.bytes)
        next.offset = std::max<unsigned>(
            next.offset, llvm::alignTo(other->offset + other->bytes, next.alignment));
    placed.insert(
        llvm::partition_point(
            placed, [&](const Allocation *other) { return other->offset <= next.offset; }),
        &next);
    total = std::max(total, next.offset + next.bytes);
  }
  return total;
}

// TMA drains a warp's staging memory at any later time, so it is never given to others.
void reserveStaging(func::FuncOp kernel, unsigned depth) {
  SmallVector<TmaStoreOp> stores = collect<TmaStoreOp>(kernel);
  if (stores.empty())
    return;
  unsigned alignment = 1, bytes = 0;
  for (TmaStoreOp store : stores) {
    alignment = std::max(alignment, store.getPiece()->getLayout().alignment());
    bytes = std::max(bytes, depth * pieceBytes(store));
  }
  Value old = stores.front().getStaging();
  OpBuilder builder(kernel.front().findAncestorOpInBlock(*stores.front()));
  auto type = MemDescType::getPlain(kernel.getContext(), 8, llvm::alignTo(bytes, alignment),
                                    warpsOf(stores.front()));
  Value staging =
      AllocOp::create(builder, stores.front().getLoc(), type, /*synchronized=*/true, alignment);
  for (TmaStoreOp store : stores) {
    store.getStagingMutable().assign(staging);
    store.setDepth(depth);
  }
  if (old)
    old.getDefiningOp()->erase();
}

} // namespace tritonc::tilegpu
