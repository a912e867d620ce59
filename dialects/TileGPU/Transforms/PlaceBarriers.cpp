// One forward analysis places all barriers. Its state is the set of accesses that some thread may
// have made since the last barrier; an op that conflicts with one of them gets a barrier first.
// Rings across roles take no part, since their slots have barriers of their own; so does the
// ordering of atomics, which their lowering provides.

#include "Tile/Analysis/IndexAnalysis.h"
#include "TileGPU/IR/Rings.h"
#include "TileGPU/Lowering/Scratch.h"
#include "TileGPU/Transforms/Passes.h"
#include "TileGPU/Transforms/Prefetching.h"
#include "TileGPU/Transforms/SharedUse.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Access {
  enum class Space : uint8_t { Shared, Global };
  Space space = Space::Shared;
  bool writes = false;
  /// Shared: the bytes.
  unsigned begin = 0, end = 0;
  /// Global: the argument that the pointer derives from, if that is known.
  Value root = nullptr;
  /// Global: the tile's shape and layout, if each element has one thread; else null.
  Type owners = nullptr;
  /// Global: the tile's elements and the bytes of each. Zero for a dot's operand that runs ahead.
  std::pair<int64_t, int64_t> size = {};
  /// Global: the outermost loop around it within one program.
  Operation *loop = nullptr;
  bool isAtomic = false, isBoxStore = false;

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
  explicit BarrierPlacer(const Chip &chip) : chip(chip) {}
  void visit(Region &region, Pending &pending);

private:
  void visitLoop(Operation *loop, Pending &pending);
  void visitOp(Operation *op, Pending &pending);
  Access sharedAccess(Operation *storage, bool writes) const;
  Effects effectsOf(Operation *op) const;

  const Chip &chip;
  /// All that has reached each loop's top so far. With it an inner loop is walked again only for
  /// what is new, not once more for each round of each loop around it.
  DenseMap<Operation *, std::pair<Pending, Pending>> loops;
};

} // namespace

static bool conflict(const Access &earlier, const Access &later) {
  if (earlier.space != later.space || (!earlier.writes && !later.writes))
    return false;
  if (later.space == Access::Space::Shared)
    return earlier.begin < later.end && later.begin < earlier.end;
  // A program that goes over one array with tiles of one shape expects each element to stay with
  // its thread, as it does under Triton.
  bool sameOwners = earlier.owners && earlier.owners == later.owners;
  if (sameOwners || (earlier.isAtomic && later.isAtomic))
    return false;
  // Two arguments may be one array. Under Triton that is safe with tiles of one size. A load of any
  // size waits too, unless that would cost a barrier in each iteration.
  bool isInPlace = later.size.first && earlier.size == later.size;
  bool readsBack = !later.writes && (!later.loop || earlier.loop != later.loop);
  return (later.root && earlier.root == later.root) || isInPlace || readsBack ||
         (!earlier.root && !later.root && !later.isBoxStore);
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
  auto box = dyn_cast<StoreBoxOp>(op);
  Value pointer = isa<PutOp>(op) ? op->getOperand(1) : pointerOf(op);
  if (!pointer && !box)
    return {};
  Access access{.space = Access::Space::Global,
                .writes = !isa<tile::LoadOp, tile::AtomicLoadOp, PutOp>(op),
                .root = box ? Value() : tile::rootPointer(pointer),
                .isAtomic = isa<tile::AtomicRMWOp, tile::AtomicCASOp, tile::AtomicLoadOp>(op),
                .isBoxStore = isa<StoreBoxOp>(op)};
  Type type = box ? box.getValue().getType() : pointer.getType();
  int64_t bytes = box ? tile::elementBits(type) / 8 : tile::pointeeBytes(type);
  if (!isa<PutOp>(op))
    access.size = {tile::elementCount(type), bytes};
  for (Operation *loop = loopAround(op); loop && !loop->hasAttr(kProgramsAttr);
       loop = loopAround(loop))
    access.loop = loop;
  // Of the threads that hold an element all load it, but only the first one stores it.
  bool hasCopies = !isa<RankedTensorType>(type) || layoutOf(type).lanes.ignoredBits() ||
                   layoutOf(type).warps.ignoredBits();
  if (access.writes || !hasCopies)
    access.owners = tile::withElementType(type, IntegerType::get(op->getContext(), 8 * bytes));
  // Guards keep later accesses away from a box that is still on its way.
  return box ? Effects{{access}, {}} : Effects{{access}, {access}};
}

Access BarrierPlacer::sharedAccess(Operation *storage, bool writes) const {
  if (auto ring = dyn_cast<RingOp>(storage); ring && ring.getAcrossRoles())
    return {};
  unsigned offset = numberOn(storage, kOffsetAttr);
  return {.writes = writes, .begin = offset, .end = offset + ownedBytes(storage, chip)};
}

Effects BarrierPlacer::effectsOf(Operation *op) const {
  Effects effects = globalEffects(op);
  // A copy must not overtake the reads of its slot, but it counts as a write only once awaited.
  auto ring = [&](bool writes) { return sharedAccess(op->getOperand(0).getDefiningOp(), writes); };
  if (isa<PutOp>(op)) {
    effects.checks.push_back(ring(true));
  } else if (isa<AwaitCopiesOp>(op)) {
    effects.leaves.push_back(ring(true));
  } else if (isa<GetOp>(op)) {
    effects.checks.push_back(ring(false));
  } else if (op->hasAttr(kOffsetAttr) && !isa<RingOp, StoreBoxOp>(op)) {
    effects.checks.push_back(sharedAccess(op, true));
    effects.leaves.push_back(sharedAccess(op, isa<ShareOp>(op)));
  } else if (isa<ReadOp, GroupDotOp, DotWaitOp>(op)) {
    for (Value operand : op->getOperands())
      if (isa<BufferType>(operand.getType())) {
        effects.checks.push_back(sharedAccess(storageOf(operand), false));
        effects.leaves.push_back(effects.checks.back());
      }
  }
  return effects;
}

void BarrierPlacer::visitOp(Operation *op, Pending &pending) {
  if (isa<BarrierOp, tile::BarrierOp>(op))
    return pending.clear();
  Effects effects = effectsOf(op);
  if (conflict(pending, effects))
    waitBefore(op, pending);
  // An op with scratch has a barrier of its own, between writing and reading that.
  if (scratchBytes(op, chip) && !pointerOf(op))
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
    if (loop->hasAttr(kProgramsAttr))
      llvm::erase_if(pending, [](Access &access) { return access.space == Access::Space::Global; });
  }
  loops[loop] = {top, exit};
  pending = exit;
}

void BarrierPlacer::visit(Region &region, Pending &pending) {
  for (Operation &op : region.getOps()) {
    if (isLoop(&op)) {
      visitLoop(&op, pending);
    } else if (isa<scf::IfOp, RolesOp>(op)) {
      Pending other = pending;
      visit(op.getRegion(0), pending);
      visit(op.getRegion(1), other);
      merge(pending, other);
    } else {
      visitOp(&op, pending);
    }
  }
}

/// Whether some member of a ring is filled by a `Put` and read by a `Reader`.
template <typename Put, typename Reader>
static bool passesFromTo(Value ring) {
  auto isRead = [](Value buffer) {
    return llvm::any_of(buffer.getUses(), [](OpOperand &use) {
      // Only products read a buffer that a loop carries.
      return mergeFedBy(use) ? std::is_same_v<Reader, GroupDotOp> : isa<Reader>(use.getOwner());
    });
  };
  for (Operation *filler : ring.getUsers())
    if (auto put = dyn_cast<Put>(filler))
      for (Operation *user : ring.getUsers())
        if (isa<GetOp>(user) && isRead(user->getResult(put.getMember())))
          return true;
  return false;
}

/// The matrix unit and the copy engine reach shared memory by another path than threads do.
static bool needsAsyncFence(Operation *op) {
  if (isa<ShareOp>(op))
    return llvm::any_of(op->getUsers(), llvm::IsaPred<GroupDotOp>);
  if (auto release = dyn_cast<ReleaseOp>(op))
    return passesFromTo<PutBoxOp, ReadOp>(release.getRing());
  if (!isa<AwaitCopiesOp, GetOp>(op))
    return false;
  auto ring = op->getOperand(0).getDefiningOp<RingOp>();
  return isa<GetOp>(op) == ring.getAcrossRoles() && passesFromTo<PutOp, GroupDotOp>(ring);
}

static void placeAsyncFences(func::FuncOp function) {
  function.walk([](Operation *op) {
    // One fence serves a run of writes.
    Operation *next = op->getNextNode();
    if (!needsAsyncFence(op) || (isa<ShareOp>(op) && isa<ShareOp>(next) && needsAsyncFence(next)))
      return;
    OpBuilder builder(op);
    if (!isa<ReleaseOp>(op))
      builder.setInsertionPointAfter(op);
    AsyncFenceOp::create(builder, op->getLoc());
  });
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

void placeBarriers(GpuKernel &kernel) {
  if (!ordersGlobalMemory(kernel.function))
    kernel.function->setAttr(kSharedOnlyBarriersAttr, UnitAttr::get(kernel.function.getContext()));
  placeAsyncFences(kernel.function);
  Pending pending;
  BarrierPlacer(kernel.chip).visit(kernel.function.getBody(), pending);
}

} // namespace tritonc::tilegpu
