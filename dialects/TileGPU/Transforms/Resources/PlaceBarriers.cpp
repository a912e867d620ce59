// One forward analysis places all barriers. Its state is the set of accesses that some thread may
// have made since the last barrier; an op that conflicts with one of them gets a barrier first.
// Synchronized memory takes no part, since the kernel orders its accesses; nor does the ordering of
// atomics, which their lowering provides.

#include "Tile/Analysis/IndexAnalysis.h"
#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/IR/TensorMemory.h"
#include "TileGPU/Lowering/Scratch.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Access {
  enum class Space : uint8_t { Shared, Tensor, Global };
  Space space = Space::Shared;
  bool writes = false;
  /// Shared: the bytes. Tensor: the columns.
  unsigned begin = 0, end = 0;
  /// Shared: only the partition's elected thread makes it.
  bool isElected = false;
  /// Global: the argument that the pointer derives from, if that is known.
  Value root = nullptr;
  /// Tensor and global: the tile's shape and layout, if each element has one thread; else null.
  Type owners = nullptr;
  /// Global: the tile's elements and the bytes of each. Zero for a dot's operand that runs ahead.
  std::pair<int64_t, int64_t> size = {};
  /// Global: the outermost loop around it within one program.
  Operation *loop = nullptr;
  /// Global: whether the program sees what was there.
  bool reads = false;
  /// Global: an atomic update that commutes with others of its kind, since no result is used.
  std::optional<tile::AtomicKind> reduction = {};
  bool isAtomic = false, isTmaStore = false;

  bool operator==(const Access &) const = default;
};

/// What an op must not overtake, and what it leaves for later ops to respect.
struct Effects {
  SmallVector<Access, 2> checks;
  SmallVector<Access, 2> leaves;
};

using Pending = SmallVector<Access>;

class BarrierPlacer {
public:
  void visit(Region &region, Pending &pending);

private:
  void visitLoop(Operation *loop, Pending &pending);
  void visitOp(Operation *op, Pending &pending);

  /// All that has reached each loop's top so far. With it an inner loop is walked again only for
  /// what is new, not once more for each round of each loop around it.
  DenseMap<Operation *, std::pair<Pending, Pending>> loops;
};

} // namespace

static bool conflict(const Access &earlier, const Access &later) {
  if (earlier.space != later.space || (!earlier.writes && !later.writes))
    return false;
  if (later.space == Access::Space::Shared)
    return earlier.begin < later.end && later.begin < earlier.end &&
           !(earlier.isElected && later.isElected);
  bool sameOwners = earlier.owners && earlier.owners == later.owners;
  if (later.space == Access::Space::Tensor)
    return earlier.begin < later.end && later.begin < earlier.end &&
           !(sameOwners && earlier.begin == later.begin);
  // A program that goes over one array with tiles of one shape expects each element to stay with
  // its thread, as it does under Triton.
  if (sameOwners || (earlier.reduction && earlier.reduction == later.reduction))
    return false;
  // Two arguments may be one array. Under Triton that is safe with tiles of one size. A load of any
  // size waits too, unless that would cost a barrier in each iteration.
  bool isInPlace = later.size.first && earlier.size == later.size;
  bool readsBack = later.reads && (!later.loop || earlier.loop != later.loop);
  return (later.root && earlier.root == later.root) || isInPlace || readsBack ||
         (!earlier.root && !later.root && !later.isTmaStore);
}

static bool conflict(ArrayRef<Access> pending, const Effects &effects) {
  return llvm::any_of(pending, [&](const Access &earlier) {
    return llvm::any_of(effects.checks,
                        [&](const Access &later) { return conflict(earlier, later); });
  });
}

static void waitBefore(Operation *op, Pending &pending) {
  OpBuilder builder(op);
  BarrierOp::create(builder, op->getLoc());
  pending.clear();
}

/// Says whether `into` grew.
static bool merge(Pending &into, ArrayRef<Access> more) {
  size_t before = into.size();
  for (const Access &access : more)
    if (!llvm::is_contained(into, access))
      into.push_back(access);
  return into.size() != before;
}

/// Empty for an op that does not touch global memory.
static Effects globalEffects(Operation *op) {
  auto box = dyn_cast<TmaStoreOp>(op);
  Value pointer = isa<AsyncCopyOp>(op) ? op->getOperand(1) : pointerOf(op);
  if (!pointer && !box)
    return {};
  Access access{.space = Access::Space::Global,
                .writes = !isa<tile::LoadOp, tile::AtomicLoadOp, AsyncCopyOp>(op),
                .root = box ? Value() : tile::rootPointer(pointer),
                .isAtomic = isa<tile::AtomicRMWOp, tile::AtomicCASOp, tile::AtomicLoadOp>(op),
                .isTmaStore = isa<TmaStoreOp>(op)};
  access.reads = !access.writes || !op->use_empty();
  if (auto update = dyn_cast<tile::AtomicRMWOp>(op);
      update && !access.reads && update.getKind() != tile::AtomicKind::Exchange)
    access.reduction = update.getKind();
  Type type = box ? box.getValue().getType() : pointer.getType();
  int64_t bytes = box ? tile::elementBits(type) / 8 : tile::pointeeBytes(type);
  if (!isa<AsyncCopyOp>(op))
    access.size = {tile::elementCount(type), bytes};
  for (Operation *loop = loopAround(op); loop && !isOverPrograms(loop); loop = loopAround(loop))
    access.loop = loop;
  // Of the threads that hold an element all load it, but only the first one stores it.
  bool hasCopies = !isa<RankedTensorType>(type) || layoutOf(type).lanes.ignoredBits() ||
                   layoutOf(type).warps.ignoredBits();
  if (access.writes || !hasCopies)
    access.owners = tile::withElementType(type, IntegerType::get(op->getContext(), 8 * bytes));
  // Guards keep later accesses away from a box that is still on its way.
  return box ? Effects{{access}, {}} : Effects{{access}, {access}};
}

static bool isSynchronized(Operation *storage) {
  auto alloc = dyn_cast<AllocOp>(storage);
  return alloc && alloc.getSynchronized();
}

static Access sharedAccess(Operation *storage, bool writes) {
  if (isSynchronized(storage))
    return {};
  unsigned offset = *offsetOf(storage);
  return {.writes = writes, .begin = offset, .end = offset + ownedBytes(storage)};
}

static Access tensorAccess(Value memory, bool writes) {
  auto alloc = cast<TmemAllocOp>(storageOf(memory));
  return {.space = Access::Space::Tensor,
          .writes = writes,
          .begin = *alloc.getOffset(),
          .end = *alloc.getOffset() + alloc.getWidth()};
}

/// A product leaves nothing, since each thread waits for its end on an mbarrier.
static void addTensorEffects(Operation *op, Effects &effects) {
  auto memory = tmemOf(op);
  if (!memory) {
    for (Value operand : op->getOperands())
      if (isa<TmemType>(operand.getType()) && !isa<TmemViewOp, KeepAliveOp>(op))
        effects.checks.push_back(tensorAccess(operand, /*writes=*/true));
    return;
  }
  bool writes = isa<TmemStoreOp>(op);
  Type tile = (writes ? op->getOperand(0) : op->getResult(0)).getType();
  Access access = tensorAccess(memory, writes);
  if (!layoutOf(tile).warps.ignoredBits())
    access.owners = TupleType::get(op->getContext(), {memory.getType(), tile});
  effects.checks.push_back(access);
  effects.leaves.push_back(access);
}

/// An author orders partitions and asynchronous accesses, but thinks of a partition as one thread.
/// So its arrival speaks for all that its warps have done, and none of them may still be waiting
/// for the phase before. Likewise a product has been read only once every warp has waited for it.
static void addAuthorsEffects(Operation *op, Effects &effects) {
  if (isa<MmaWaitOp>(op)) {
    effects.leaves.push_back({.end = ~0U});
  } else if (isa<MbarrierExpectOp, MbarrierSignalOp, MbarrierCompleteOp>(op)) {
    effects.checks.push_back({.writes = true, .end = ~0U, .isElected = true});
    effects.checks.push_back({.space = Access::Space::Tensor, .writes = true, .end = ~0U});
  } else if (isa<MbarrierInitOp, MbarrierInvalidateOp, AsyncArriveOp>(op)) {
    bool setsUp = !isa<AsyncArriveOp>(op);
    Access access = sharedAccess(storageOf(op->getOperand(0)), setsUp);
    access.isElected = setsUp;
    effects.checks.push_back(access);
    effects.leaves.push_back(access);
  }
}

/// No warp may still be waiting for the phase before the one that a commit ends.
static void addPhaseEffects(Operation *op, Effects &effects) {
  if (!isa<MbarrierWaitOp, TmemCommitOp>(op))
    return;
  bool commits = isa<TmemCommitOp>(op);
  Access access = sharedAccess(storageOf(op->getOperand(0)), commits);
  access.isElected = commits;
  effects.checks.push_back(access);
  if (!commits)
    effects.leaves.push_back(access);
}

static void addEffects(Operation *op, Effects &effects) {
  if (isa<TileGPUDialect>(op->getDialect()) && isExplicit(op))
    addAuthorsEffects(op, effects);
  addPhaseEffects(op, effects);
  addTensorEffects(op, effects);
  Effects global = globalEffects(op);
  effects.checks.append(global.checks);
  effects.leaves.append(global.leaves);
  if (auto alloc = dyn_cast<AllocOp>(op);
      alloc ? alloc.getSource() != nullptr : scratchOffsetOf(op).has_value()) {
    effects.checks.push_back(sharedAccess(op, true));
    // Scratch has been read by the time its op ends.
    effects.leaves.push_back(sharedAccess(op, alloc));
  }
  SmallVector<MemoryEffects::EffectInstance> declared;
  if (auto described = dyn_cast<MemoryEffectOpInterface>(op))
    described.getEffectsOnResource(SharedMemory::get(), declared);
  for (const MemoryEffects::EffectInstance &effect : declared) {
    if (isa<AllocOp>(op) || !isa<MemDescType>(effect.getValue().getType()))
      continue;
    effects.checks.push_back(
        sharedAccess(storageOf(effect.getValue()), isa<MemoryEffects::Write>(effect.getEffect())));
    // A copy must not overtake the reads of its slot, but its own wait says when it has landed.
    if (!isa<AsyncCopyOp, TmaLoadOp, TmaReadOp, TdmLoadOp, CancelProgramOp>(op) ||
        !effects.checks.back().writes)
      effects.leaves.push_back(effects.checks.back());
  }
}

static Effects effectsOf(Operation *op) {
  Effects effects;
  if (isa<ElectOp>(op))
    op->walk([&](Operation *inner) { addEffects(inner, effects); });
  else
    addEffects(op, effects);
  return effects;
}

void BarrierPlacer::visitOp(Operation *op, Pending &pending) {
  if (isa<BarrierOp, BlockBarrierOp, ClusterBarrierOp, tile::BarrierOp>(op))
    return pending.clear();
  Effects effects = effectsOf(op);
  if (conflict(pending, effects))
    waitBefore(op, pending);
  // An op with scratch has a barrier of its own, between writing and reading that.
  if (scratchBytes(op) && !pointerOf(op))
    pending.clear();
  merge(pending, effects.leaves);
}

void BarrierPlacer::visitLoop(Operation *loop, Pending &pending) {
  // A global access that must wait for what came before the loop need only do so once.
  loop->walk([&](Operation *op) {
    if (conflict(pending, globalEffects(op)))
      waitBefore(loop, pending);
  });

  bool isNew = !loops.contains(loop);
  auto [top, exit] = loops.lookup(loop);
  while (merge(top, pending) || isNew) {
    isNew = false;
    pending = top;
    if (isa<scf::WhileOp>(loop))
      visit(loop->getRegion(0), pending);
    merge(exit, pending);
    visit(loop->getRegions().back(), pending);
    if (isOverPrograms(loop))
      llvm::erase_if(pending, [](Access &access) { return access.space == Access::Space::Global; });
  }
  loops[loop] = {top, exit};
  pending = exit;
}

void BarrierPlacer::visit(Region &region, Pending &pending) {
  for (Operation &op : region.getOps()) {
    if (isLoop(&op)) {
      visitLoop(&op, pending);
    } else if (auto split = dyn_cast<WarpSpecializeOp>(op)) {
      // The whole block meets before and after it.
      for (Region &partition : split.getPartitions()) {
        pending.clear();
        visit(partition, pending);
      }
      pending.clear();
    } else if (isa<scf::IfOp>(op)) {
      Pending other = pending;
      visit(op.getRegion(0), pending);
      visit(op.getRegion(1), other);
      merge(pending, other);
    } else {
      visitOp(&op, pending);
    }
  }
}

/// Whether an author's own fence follows, with nothing between that could reach the memory.
static bool isFencedLater(Operation *access) {
  Operation *op = access->getNextNode();
  while (op && !op->getNumRegions() && !isa<AsyncFenceOp, WarpGroupMmaOp, BlockBarrierOp>(op))
    op = op->getNextNode();
  return isa_and_nonnull<AsyncFenceOp>(op);
}

/// The matrix unit and TMA reach shared memory by another path than threads do.
static bool needsAsyncFence(Operation *op) {
  Operation *storage = nullptr;
  if (auto alloc = dyn_cast_or_null<AllocOp>(op); alloc && alloc.getSource())
    storage = op;
  else if (auto store = dyn_cast_or_null<LocalStoreOp>(op))
    storage = storageOf(store.getTarget());
  else if (auto scatter = dyn_cast_or_null<LocalScatterOp>(op))
    storage = storageOf(scatter.getTarget());
  else if (isa_and_nonnull<LocalLoadOp>(op) && isExplicit(op))
    storage = storageOf(op->getOperand(0));
  auto conflicts = [&](Operation *user) {
    if (isa<LocalLoadOp>(op))
      return isa<TmaLoadOp, TmaReadOp>(user);
    return isa<WarpGroupMmaOp, TmemMmaOp, TmemScaledMmaOp, TmemCopyOp>(user) ||
           (isa<TmaWriteOp, TmaScatterOp>(user) && storageOf(user->getOperand(0)) == storage);
  };
  return storage && !isSynchronized(storage) && !(isExplicit(op) && isFencedLater(op)) &&
         llvm::any_of(usersThroughViews(storage->getResult(0)), conflicts);
}

static void placeAsyncFences(func::FuncOp function) {
  function.walk([](Operation *op) {
    // One fence serves a run of accesses.
    if (!needsAsyncFence(op) || needsAsyncFence(op->getNextNode()))
      return;
    OpBuilder builder(op->getContext());
    builder.setInsertionPointAfter(op);
    AsyncFenceOp::create(builder, op->getLoc());
  });
}

/// An author cannot know that the allocator gave TMA memory which threads have used before.
static void fenceReusedMemory(func::FuncOp function) {
  SmallVector<Allocation> allocations = collectAllocations(function);
  for (const Allocation &allocation : allocations) {
    Operation *owner = allocation.owner;
    auto isReused = [&](const Allocation &other) {
      return other.owner != owner &&
             conflict(sharedAccess(other.owner, true), sharedAccess(owner, true));
    };
    if (!isa<AllocOp>(owner) || llvm::none_of(allocations, isReused) ||
        llvm::none_of(usersThroughViews(owner->getResult(0)),
                      llvm::IsaPred<TmaLoadOp, TmaReadOp, CancelProgramOp>))
      continue;
    OpBuilder builder(owner);
    AsyncFenceOp::create(builder, owner->getLoc());
    BarrierOp::create(builder, owner->getLoc());
  }
}

/// Any barrier may be the one that keeps two global accesses apart, so this asks about all pairs.
static bool ordersGlobalMemory(func::FuncOp function) {
  Pending all;
  WalkResult walk = function.walk([&](Operation *op) {
    for (const Access &later : globalEffects(op).leaves) {
      // A load through another argument has long been issued when its barrier is passed.
      auto needsFence = [&](const Access &earlier) {
        return conflict(earlier, later) && (earlier.writes || earlier.root == later.root ||
                                            (later.loop && earlier.loop == later.loop));
      };
      if (later.isAtomic || llvm::any_of(all, needsFence))
        return WalkResult::interrupt();
      merge(all, later);
    }
    return isa<tile::BarrierOp>(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

static void placeBarriers(Kernel &kernel) {
  if (!ordersGlobalMemory(kernel.function))
    kernel.function->setAttr(kSharedOnlyBarriersAttr, UnitAttr::get(kernel.function.getContext()));
  placeAsyncFences(kernel.function);
  if (isExplicit(kernel.function))
    fenceReusedMemory(kernel.function);
  Pending pending;
  BarrierPlacer().visit(kernel.function.getBody(), pending);
}

#define GEN_PASS_DEF_PLACEBARRIERS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct PlaceBarriers : KernelPass<impl::PlaceBarriersBase<PlaceBarriers>, placeBarriers> {};
} // namespace

} // namespace tritonc::tilegpu
