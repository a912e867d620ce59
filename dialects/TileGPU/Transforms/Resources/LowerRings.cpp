// A ring becomes its memory, and each side's place in it two values that loops carry: the slot,
// and a phase that flips on each lap.
//
// Within one partition, the slots are ordered by `async_wait` and barriers. Across partitions, each
// has two mbarriers. `full` completes when the slot's copies have landed: TMA counts off its bytes
// there, and each thread that copies arrives when its copies are done. `empty` completes when every
// consuming warp has arrived. The lap before the first counts as complete, so the producer starts
// with the opposite phase and finds every slot free.
//
//   acquire    mbarrier_wait empty[slot]; mbarrier_expect full[slot]
//   put        tma_load, or async_copy
//   publish    async_arrive full[slot], or async_commit within one partition
//   get        mbarrier_wait full[slot], or a barrier within one partition
//   release    mbarrier_arrive empty[slot]
//
// Products in tensor memory arrive by a `tmem_commit`: at `empty` for a slot that they read, and at
// `full` in a ring of products. In a pair of blocks they arrive in both, and the first block counts
// the bytes of both.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/IR/Cluster.h"
#include "TileGPU/Transforms/Access/TmaRows.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

enum Side : unsigned { Filling, Getting, Releasing };
using CursorId = std::pair<Operation *, unsigned>;
struct Cursor {
  Value slot, phase;
};
using Cursors = llvm::MapVector<CursorId, Cursor>;

struct Ring {
  explicit Ring(RingOp op);

  SlotLayout layout;
  /// What TMA brings to each slot.
  unsigned tmaBytes = 0;
  /// The warps that copy some member themselves, and those that read.
  unsigned copyingWarps = 0, readingWarps = 0;
  /// Those that arrive for their ordinary accesses: the stores that stand in for a copy that is not
  /// aligned, or the loads before a slot with no data.
  unsigned arrivingWarps = 0;
  /// Whether one thread arrives, with the bytes that TMA will bring.
  bool expectsBytes = false;
  /// Whether the blocks of a cluster share copies, and so free a slot together.
  bool spansCluster = false;
  /// The matrix unit and TMA reach shared memory by another path than threads do.
  bool fencesAfterGet = false, fencesBeforeRelease = false;
  /// Whether products in tensor memory read it.
  bool isReadByProducts = false;
  /// Whether those are the products of a pair of blocks.
  bool isPaired = false;
  /// The members that count among `tmaBytes`, although threads may copy them.
  llvm::SmallDenseSet<unsigned> gathered;

  Value memory, full, empty;
  /// Of the slot that was acquired last.
  Value acquired, acquiredFull;
  /// The number of the slot that was acquired or got last.
  Value lastSlot;
};

class RingLowering {
public:
  explicit RingLowering(Kernel &kernel)
      : kernel(kernel), builder(kernel.function.getLoc(), kernel.function.getContext()) {}
  void run();

private:
  void lower(Block &block, Cursors &cursors);
  void lowerControlFlow(Operation *op, Cursors &cursors);
  void lowerPartitions(WarpSpecializeOp op, const Cursors &cursors);
  void lowerRing(RingOp op, Cursors &cursors);
  void lowerStep(Operation *op, Cursors &cursors);
  void acquire(RingOp op, Ring &ring, Cursor at);
  void put(PutOp op, Ring &ring, Value target);
  void put(PutTmaOp op, Ring &ring, Value target);
  void get(GetOp op, Ring &ring, Cursor at);
  void setUpBarriers();

  Value constant(unsigned value) { return arith::ConstantIntOp::create(builder, value, 32); }
  /// Gives the cursor as it is, and moves it on.
  Cursor advance(Cursor &cursor, unsigned slots);
  Value memberOf(RingOp op, Value slot, unsigned member);
  void onOneThread(function_ref<void()> body);

  Kernel &kernel;
  ImplicitLocOpBuilder builder;
  llvm::MapVector<Operation *, Ring> rings;
};

} // namespace

static bool hasTiles(Region &partition) {
  WalkResult walk = partition.walk([](Operation *op) {
    return llvm::any_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return walk.wasInterrupted();
}

static Region &partitionOf(Operation *op) {
  while (!isa<WarpSpecializeOp>(op->getParentOp()))
    op = op->getParentOp();
  return *op->getParentRegion();
}

Ring::Ring(RingOp op) : layout(op.getType()) {
  // Several loops may fill one ring, each in the same way.
  llvm::SmallDenseSet<unsigned> byTma, byThreads;
  for (Operation *user : op->getUsers()) {
    if (auto put = dyn_cast<PutOp>(user)) {
      byThreads.insert(put.getMember());
      copyingWarps = warpsOf(put);
      if (put.getAccess() != accessOf(put))
        arrivingWarps = copyingWarps;
      if (put.getPointer().getDefiningOp<TmaRowsOp>())
        gathered.insert(put.getMember());
    } else if (auto put = dyn_cast<PutTmaOp>(user)) {
      spansCluster |= !put.getPeerStarts().empty();
      byTma.insert(put.getMember());
    }
  }
  byTma.insert_range(gathered);
  for (unsigned member : byTma)
    tmaBytes += op.getType().getMembers()[member].getBytes();
  expectsBytes = tmaBytes;
  if (op.getAcrossPartitions() && !op.getOfProducts() && !tmaBytes && !copyingWarps)
    for (Operation *user : llvm::make_filter_range(op->getUsers(), llvm::IsaPred<PublishOp>)) {
      // A producer that has no tiles runs on one thread.
      expectsBytes = !hasTiles(user->getParentOfType<WarpSpecializeOp>().getProducer());
      arrivingWarps = expectsBytes ? 0 : warpsOf(user);
    }
  for (Operation *user : llvm::make_filter_range(op->getUsers(), llvm::IsaPred<GetOp>)) {
    readingWarps = warpsOf(user);
    for (OpResult member : user->getResults())
      for (Operation *reader : usersThroughViews(member)) {
        bool isCommitted = isa<TmemMmaOp, TmemScaledMmaOp, TmemCopyOp>(reader);
        fencesAfterGet |= (isCommitted || isa<WarpGroupMmaOp>(reader)) &&
                          byThreads.contains(member.getResultNumber());
        isReadByProducts |= isCommitted;
        fencesBeforeRelease |= isa<LocalLoadOp>(reader) && byTma.contains(member.getResultNumber());
      }
    // A partition that only starts products runs on one thread.
    if (isReadByProducts && op.getAcrossPartitions() && !hasTiles(partitionOf(user)))
      readingWarps = 0;
  }
  isPaired = isReadByProducts && tmemBlocksOf(op) > 1;
  spansCluster |= op.getOfProducts() && tmemBlocksOf(op) > 1;
}

static std::optional<CursorId> cursorOf(Operation *op) {
  if (!isa<AcquireOp, GetOp, ReleaseOp>(op))
    return std::nullopt;
  return CursorId(op->getOperand(0).getDefiningOp(), isa<AcquireOp>(op) ? Filling
                                                     : isa<GetOp>(op)   ? Getting
                                                                        : Releasing);
}

Cursor RingLowering::advance(Cursor &cursor, unsigned slots) {
  Cursor now = cursor;
  if (slots == 1)
    now.slot = constant(0);
  Value next = arith::AddIOp::create(builder, now.slot, constant(1));
  Value wraps = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, next, constant(slots));
  cursor.slot = arith::SelectOp::create(builder, wraps, constant(0), next);
  cursor.phase = arith::XOrIOp::create(
      builder, now.phase, arith::ExtUIOp::create(builder, builder.getI32Type(), wraps));
  return now;
}

Value RingLowering::memberOf(RingOp op, Value slot, unsigned member) {
  return ReinterpretOp::create(builder, op.getType().getMembers()[member], slot,
                               rings.find(op)->second.layout.offsets[member]);
}

void RingLowering::onOneThread(function_ref<void()> body) {
  auto elect = ElectOp::create(builder);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&elect.getRegion());
  body();
}

void RingLowering::lowerRing(RingOp op, Cursors &cursors) {
  Ring &ring = rings.find(op)->second;
  MLIRContext *context = op.getContext();
  unsigned slots = op.getSlots();
  if (op.getAcrossPartitions() || op.getOfProducts()) {
    auto each = MemDescType::getPlain(context, 64, 1, slots);
    Value both = AllocOp::create(builder, each.withSlots(2 * slots), op.getAcrossPartitions(),
                                 kMbarrierBytes);
    ring.full = ReinterpretOp::create(builder, each, both, 0);
    ring.empty = ReinterpretOp::create(builder, each, both, slots * kMbarrierBytes);
  }
  ring.memory =
      AllocOp::create(builder, MemDescType::getPlain(context, 8, ring.layout.bytes, slots),
                      op.getAcrossPartitions(), ring.layout.alignment);
  for (Side side : {Filling, Getting, Releasing})
    cursors[{op, side}] = {constant(0), constant(side == Filling && !op.getOfProducts())};
  if (!op.getOfProducts() || kernel.warpSpecialization())
    return;
  onOneThread([&] { setUpBarriers(); });
  BarrierOp::create(builder);
  // Memory that has held an mbarrier is not used again.
  builder.setInsertionPoint(kernel.function.front().getTerminator());
  KeepAliveOp::create(builder, ring.full);
}

void RingLowering::acquire(RingOp op, Ring &ring, Cursor at) {
  ring.acquired = ViewOp::create(builder, ring.memory, at.slot);
  if (ring.full)
    ring.acquiredFull = ViewOp::create(builder, ring.full, at.slot);
  if (!op.getAcrossPartitions())
    return;
  Value empty = ViewOp::create(builder, ring.empty, at.slot);
  if (ring.copyingWarps || ring.arrivingWarps || op.getOfProducts())
    MbarrierWaitOp::create(builder, empty, at.phase);
  if (!ring.expectsBytes)
    return;
  onOneThread([&] {
    // A thread that has no part in filling a slot could fall two laps behind, so it must not wait.
    if (!ring.copyingWarps)
      MbarrierWaitOp::create(builder, empty, at.phase);
    if (ring.isPaired) {
      Value isSecond = arith::TruncIOp::create(builder, builder.getI1Type(),
                                               BlockIdOp::create(builder, builder.getI32Type()));
      builder.setInsertionPointToStart(scf::IfOp::create(builder, isSecond, true).elseBlock());
    }
    MbarrierExpectOp::create(builder, ring.acquiredFull, ring.tmaBytes << ring.isPaired);
  });
}

void RingLowering::put(PutOp op, Ring &ring, Value target) {
  auto rows = op.getPointer().getDefiningOp<TmaRowsOp>();
  if (rows) {
    auto branch = scf::IfOp::create(builder, rows.getFits(), /*withElseRegion=*/true);
    builder.setInsertionPoint(branch.thenYield());
    onOneThread([&] {
      TmaReadOp::create(builder, viewAsRows(builder, target), ring.acquiredFull, rows.getMap(),
                        rows.getStart(), rows.getRows(), ValueRange(), Value(), {1});
    });
    builder.setInsertionPoint(branch.elseYield());
  }
  auto copy = AsyncCopyOp::create(builder, target, rows ? rows.getPointer() : op.getPointer(),
                                  op.getMask(), op.getAccess());
  if (Attribute mark = op->getAttr(kBufferAddressingAttr))
    copy->setAttr(kBufferAddressingAttr, mark);
  if (ring.gathered.contains(op.getMember()))
    onOneThread([&] {
      MbarrierCompleteOp::create(builder, ring.acquiredFull, copy.getTarget().getType().getBytes());
    });
}

void RingLowering::put(PutTmaOp op, Ring &ring, Value target) {
  onOneThread([&] {
    if (ring.isPaired)
      TmaReadOp::create(
          builder, target,
          PeerViewOp::create(builder, ring.acquiredFull.getType(), ring.acquiredFull, constant(0)),
          op.getMap(), op.getStarts(), Value(), ValueRange(), Value(), op.getAxes());
    else
      TmaLoadOp::create(builder, target, ring.acquiredFull, op.getMap(), op.getStarts(),
                        op.getPeerStarts(), op.getIsBox(), op.getAxes())
          .getElements()
          .takeBody(op.getElements());
  });
}

void RingLowering::get(GetOp op, Ring &ring, Cursor at) {
  auto whole = op.getRing().getDefiningOp<RingOp>();
  if (ring.full)
    MbarrierWaitOp::create(builder, ViewOp::create(builder, ring.full, at.slot), at.phase);
  if (ring.fencesAfterGet)
    AsyncFenceOp::create(builder);
  if (!ring.full)
    BarrierOp::create(builder);
  Value slot = ViewOp::create(builder, ring.memory, at.slot);
  for (OpResult member : op.getMembers())
    member.replaceAllUsesWith(memberOf(whole, slot, member.getResultNumber()));
}

void RingLowering::lowerStep(Operation *step, Cursors &cursors) {
  auto op = step->getOperand(0).getDefiningOp<RingOp>();
  Ring &ring = rings.find(op)->second;
  Cursor at;
  if (std::optional<CursorId> id = cursorOf(step)) {
    at = advance(cursors[*id], op.getSlots());
    ring.lastSlot = at.slot;
  }
  llvm::TypeSwitch<Operation *>(step)
      .Case([&](AcquireOp) { acquire(op, ring, at); })
      .Case<PutOp, PutTmaOp>(
          [&](auto copy) { put(copy, ring, memberOf(op, ring.acquired, copy.getMember())); })
      .Case([&](PublishOp) {
        if (op.getOfProducts())
          onOneThread([&] { TmemCommitOp::create(builder, ring.acquiredFull); });
        else if (!op.getAcrossPartitions())
          AsyncCommitOp::create(builder);
        else if (ring.copyingWarps)
          AsyncArriveOp::create(builder, ring.acquiredFull);
        if (op.getAcrossPartitions() && ring.arrivingWarps)
          MbarrierArriveOp::create(builder, ring.acquiredFull, /*cluster=*/false);
      })
      .Case([&](GetOp getOp) { get(getOp, ring, at); })
      .Case([&](ReleaseOp) {
        Value empty = ViewOp::create(builder, ring.empty, at.slot);
        if (ring.fencesBeforeRelease)
          AsyncFenceOp::create(builder);
        if (ring.isReadByProducts)
          onOneThread([&] { TmemCommitOp::create(builder, empty); });
        if (ring.readingWarps)
          MbarrierArriveOp::create(builder, empty, ring.spansCluster);
      })
      .Case([&](SlotOp slot) { slot.replaceAllUsesWith(ring.lastSlot); });
  step->erase();
}

/// Passes the cursors that a loop or a branch moves through it, as further values.
void RingLowering::lowerControlFlow(Operation *op, Cursors &cursors) {
  llvm::SetVector<CursorId> moved;
  op->walk([&](Operation *inner) {
    if (std::optional<CursorId> id = cursorOf(inner); id && cursors.contains(*id))
      moved.insert(*id);
  });
  auto flatten = [&](Cursors &from) {
    SmallVector<Value> values;
    for (CursorId id : moved)
      values.append({from[id].slot, from[id].phase});
    return values;
  };
  auto takeLast = [&](Cursors &into, ValueRange values) {
    values = values.take_back(2 * moved.size());
    for (auto [number, id] : llvm::enumerate(moved))
      into[id] = {values[2 * number], values[2 * number + 1]};
  };
  SmallVector<Value> initial = flatten(cursors);
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && !branch.elseBlock() && !moved.empty())
    scf::IfOp::ensureTerminator(branch.getElseRegion(), builder, op->getLoc());
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      Cursors inner = cursors;
      if (isLoop(op)) {
        for (Value value : initial)
          block.addArgument(value.getType(), op->getLoc());
        takeLast(inner, block.getArguments());
      }
      lower(block, inner);
      Operation *end = block.getTerminator();
      end->insertOperands(end->getNumOperands(), flatten(inner));
    }
  if (moved.empty())
    return;
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                       op->getAttrs());
  state.addOperands(isLoop(op) ? ValueRange(initial) : ValueRange());
  state.addTypes(ValueRange(initial).getTypes());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *longer = OpBuilder(op).create(state);
  op->replaceAllUsesWith(longer->getResults().drop_back(initial.size()));
  op->erase();
  takeLast(cursors, longer->getResults());
}

void RingLowering::setUpBarriers() {
  for (Value parameter : kernel.function.getArguments())
    if (isa<TensorMapType>(parameter.getType()))
      TmaPrefetchOp::create(builder, parameter);
  for (auto &[op, ring] : rings)
    for (unsigned slot = 0; ring.full && slot < cast<RingOp>(op).getSlots(); ++slot) {
      MbarrierInitOp::create(builder, ViewOp::create(builder, ring.full, constant(slot)),
                             ring.copyingWarps * kernel.chip.warpSize + ring.arrivingWarps +
                                 ring.expectsBytes + cast<RingOp>(op).getOfProducts());
      if (cast<RingOp>(op).getAcrossPartitions())
        MbarrierInitOp::create(builder, ViewOp::create(builder, ring.empty, constant(slot)),
                               ring.readingWarps * (ring.spansCluster ? 2 : 1) +
                                   ring.isReadByProducts);
    }
  MbarrierFenceOp::create(builder);
}

void RingLowering::lowerPartitions(WarpSpecializeOp op, const Cursors &cursors) {
  onOneThread([&] { setUpBarriers(); });
  for (Region &partition : op.getPartitions()) {
    Cursors own = cursors;
    lower(partition.front(), own);
    // The block's shared memory must outlive all copies to and from it.
    builder.setInsertionPointToEnd(&partition.front());
    if (contains<AsyncCopyOp>(partition)) {
      AsyncCommitOp::create(builder);
      AsyncWaitOp::create(builder, 0);
    }
    if (contains<TmaStoreOp>(partition))
      TmaStoreWaitOp::create(builder);
  }
}

void RingLowering::lower(Block &block, Cursors &cursors) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    builder.setInsertionPoint(&op);
    builder.setLoc(op.getLoc());
    if (auto ring = dyn_cast<RingOp>(op))
      lowerRing(ring, cursors);
    else if (auto split = dyn_cast<WarpSpecializeOp>(op))
      lowerPartitions(split, cursors);
    else if (isControlFlow(&op))
      lowerControlFlow(&op, cursors);
    else if (op.getNumOperands() && isa<RingType>(op.getOperand(0).getType()))
      lowerStep(&op, cursors);
  }
}

void RingLowering::run() {
  for (RingOp ring : collect<RingOp>(kernel.function))
    rings.try_emplace(ring, ring);
  if (rings.empty())
    return;
  Cursors cursors;
  lower(kernel.function.front(), cursors);
  for (Operation *ring : rings.keys())
    ring->erase();
  eraseDeadCode(kernel.function);
}

static void lowerRings(Kernel &kernel) { RingLowering(kernel).run(); }

#define GEN_PASS_DEF_LOWERRINGS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct LowerRings : KernelPass<impl::LowerRingsBase<LowerRings>, lowerRings> {};
} // namespace

} // namespace tritonc::tilegpu
