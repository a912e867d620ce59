#include "TileGPU/IR/Rings.h"
#include "TileGPU/Lowering/Scratch.h"
#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/SharedUse.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// From one op to another, in the order of a walk.
struct Lifetime {
  unsigned first = 0;
  unsigned last = std::numeric_limits<unsigned>::max();

  bool overlaps(const Lifetime &other) const { return first <= other.last && other.first <= last; }
};

struct Allocation {
  SmallVector<Operation *, 1> owners;
  StringRef attribute;
  unsigned bytes = 0;
  unsigned alignment = 0;
  Lifetime lifetime;
  unsigned offset = 0;
};

class Allocator {
public:
  explicit Allocator(GpuKernel &kernel) : kernel(kernel) {}
  unsigned run();

private:
  Lifetime lifetimeOf(Operation *op);
  void request(Operation *op);
  void requestStaging();

  GpuKernel &kernel;
  DenseMap<Operation *, Lifetime> spans;
  SmallVector<Allocation> allocations;
  /// Small scratch areas stay apart while this lasts, which saves the barriers between their uses.
  unsigned spareBytes = 4096;
};

} // namespace

constexpr unsigned kScratchAlignment = 128;

unsigned ownedBytes(Operation *op, const Chip &chip) {
  if (auto share = dyn_cast<ShareOp>(op))
    return share.getType().getBytes();
  if (auto ring = dyn_cast<RingOp>(op))
    return ring.getSlots() * SlotLayout(ring.getType()).bytes;
  if (auto shelf = dyn_cast<ShelfOp>(op))
    return shelf.getSlots() * shelf.getType().getBytes();
  return scratchBytes(op, chip);
}

Lifetime Allocator::lifetimeOf(Operation *op) {
  // The other role may be anywhere meanwhile.
  RolesOp roles = kernel.roles();
  if (roles && !roles.getConsumer().isAncestor(op->getParentRegion()))
    return {};
  if (isa<ShelfOp>(op))
    return {};
  Lifetime lifetime = spans.at(op);
  if (!isa<ShareOp, RingOp>(op))
    return lifetime;
  // A ring's members are used in the same loop as the ring.
  for (Operation *user : op->getUsers())
    lifetime.last =
        std::max(lifetime.last, spans.at(op->getBlock()->findAncestorOpInBlock(*user)).last);
  return lifetime;
}

void Allocator::request(Operation *op) {
  unsigned bytes = ownedBytes(op, kernel.chip);
  if (bytes == 0)
    return;
  Allocation allocation{{op}, kOffsetAttr, bytes, kScratchAlignment, lifetimeOf(op)};
  if (auto share = dyn_cast<ShareOp>(op)) {
    allocation.alignment = share.getType().getLayout().alignment();
  } else if (auto ring = dyn_cast<RingOp>(op)) {
    allocation.alignment = SlotLayout(ring.getType()).alignment;
    if (ring.getAcrossRoles())
      allocations.push_back(
          {{op}, kBarriersAttr, 2 * kBarrierBytes * ring.getSlots(), kBarrierBytes, {}});
  } else if (unsigned padded = llvm::alignTo(bytes, kScratchAlignment); padded <= spareBytes / 2) {
    spareBytes -= padded;
    allocation.lifetime = {};
  }
  allocations.push_back(allocation);
}

/// The engine drains a warp's staging memory at any later time, so it is never given to others.
void Allocator::requestStaging() {
  Allocation staging{{}, kOffsetAttr, 0, 0, {}};
  unsigned stride = 0;
  kernel.function.walk([&](StoreBoxOp store) {
    staging.owners.push_back(store);
    staging.alignment = std::max(staging.alignment, store.getPiece()->getLayout().alignment());
    stride = std::max(stride, stagingBytes(store));
  });
  if (staging.owners.empty())
    return;
  stride = llvm::alignTo(stride, staging.alignment);
  for (Operation *store : staging.owners)
    setNumberOn(store, kStagingStrideAttr, stride);
  staging.bytes = stride * kernel.strategy.warps;
  allocations.push_back(staging);
}

unsigned Allocator::run() {
  unsigned clock = 0;
  kernel.function.walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      spans[op].first = ++clock;
    spans[op].last = clock;
  });
  kernel.function.walk([&](Operation *op) { request(op); });
  requestStaging();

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
    for (Operation *owner : next.owners)
      setNumberOn(owner, next.attribute, next.offset);
    total = std::max(total, next.offset + next.bytes);
  }
  setNumberOn(kernel.function, kSharedBytesAttr, total);
  return kernel.entry.sharedBytes = total;
}

unsigned allocateShared(GpuKernel &kernel) { return Allocator(kernel).run(); }

} // namespace tritonc::tilegpu
