// Each op that takes time lies in one mark, and a record goes wherever two neighbours lie in
// different ones. So one record both ends a wait and starts what follows:
//
//   record(loop)
//   for k {
//     record(wait for loads);  mbarrier_wait
//     record(product);         warp_group_mma; mma_wait; mbarrier_arrive
//   }
//   record(kernel);            tma_store

#include "TileGPU/Transforms/PlaceMarks.h"

#include "Tile/IR/Labels.h"
#include "Tile/Lowering/SourceLines.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Lowering/Recorder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

using Kind = Mark::Kind;
using tile::Label;
/// Marks from the outermost in, without the kernel.
using Path = SmallVector<unsigned>;

Mark markAt(Location location, Kind kind, std::string name) {
  tile::SourcePosition position = tile::positionOf(location);
  return {0, kind, std::move(name), position.file.str(), position.line};
}

SmallVector<Label> scopesOf(Operation *op) {
  return llvm::filter_to_vector(tile::labelsOf(op), [](const Label &label) {
    return label.kind == Label::Kind::EntersScope;
  });
}

/// The array of mbarriers that one lies in.
Value arrayOf(Value barrier) {
  while (isa_and_present<ViewOp, SubviewOp>(barrier.getDefiningOp()))
    barrier = barrier.getDefiningOp()->getOperand(0);
  return barrier;
}

std::string namePartition(Region &partition) {
  if (contains<WarpGroupMmaOp, MmaOp, tile::DotOp, TmemLoadOp>(partition))
    return "consumer";
  if (contains<TmemMmaOp, TmemScaledMmaOp>(partition))
    return "products";
  if (contains<TmaLoadOp, TmaReadOp, AsyncCopyOp>(partition))
    return "producer";
  return fmt::format("partition {}", partition.getRegionNumber());
}

/// The load that gives an operand, in this iteration or in the one before.
tile::LoadOp findLoad(Value value) {
  while (isa_and_present<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto carried = dyn_cast<BlockArgument>(value);
  auto loop = carried ? dyn_cast<scf::ForOp>(carried.getOwner()->getParentOp()) : nullptr;
  OpOperand *yielded = loop ? loop.getTiedLoopYieldedValue(carried) : nullptr;
  return (yielded ? yielded->get() : value).getDefiningOp<tile::LoadOp>();
}

/// The first reduction that runs beside a product, after the wait for an earlier one.
Operation *findReductionBeside(MmaWaitOp wait) {
  Operation *reduction = nullptr, *op = wait->getPrevNode();
  for (; op && !isa<WarpGroupMmaOp, MmaWaitOp>(op); op = op->getPrevNode())
    if (isa<tile::ReduceOp>(op))
      reduction = op;
  return isa_and_present<MmaWaitOp>(op) ? reduction : nullptr;
}

class MarkPlacer {
public:
  MarkPlacer(func::FuncOp kernel, Marking asked) {
    marks.push_back(markAt(kernel.getLoc(), Kind::Kernel, kernel.getName().str()));
    kernel.walk([&](Operation *op) { survey(op); });
    bool hasProducts =
        contains<WarpGroupMmaOp, MmaOp, TmemMmaOp, TmemScaledMmaOp>(kernel.getOperation());
    marksWaits = asked != Marking::Auto || !hasLabels;
    marksLines = asked == Marking::Lines || (asked == Marking::Auto && !hasLabels && !hasProducts);
    if (asked == Marking::Auto)
      kernel.walk([&](MmaWaitOp wait) { findOverlap(wait); });
    place(kernel.front(), {});
    for (auto &[op, words] : before)
      op->setAttr(kRecordsBeforeAttr, DenseI32ArrayAttr::get(op->getContext(), words));
    for (auto &[op, words] : after)
      op->setAttr(kRecordsAfterAttr, DenseI32ArrayAttr::get(op->getContext(), words));
    // Arithmetic that the assembler spreads around would be counted in the wrong place.
    kernel->setAttr(kRecordsAttr, BoolAttr::get(kernel.getContext(), marksLines || hasLabels));
  }

  std::vector<Mark> marks;

private:
  void survey(Operation *op) {
    for (const Label &label : tile::labelsOf(op)) {
      hasLabels = true;
      if (tile::takesTime(op))
        busyScopes.insert(label.number);
    }
    unsigned line = tile::positionOf(op->getLoc()).line;
    if (auto load = dyn_cast<TmaLoadOp>(op))
      loadLines[arrayOf(load.getBarrier())].insert(line);
    if (auto commit = dyn_cast<TmemCommitOp>(op))
      committed.insert(arrayOf(commit.getBarrier()));
    if (auto arrive = dyn_cast<AsyncArriveOp>(op)) {
      std::set<unsigned> &lines = loadLines[arrayOf(arrive.getBarrier())];
      for (Operation *copy = op->getPrevNode(); copy && !isa<AsyncArriveOp>(copy);
           copy = copy->getPrevNode())
        if (isa<AsyncCopyOp>(copy))
          lines.insert(tile::positionOf(copy->getLoc()).line);
    }
  }

  /// The assembler lifts such a wait to the reduction, and mixes the arithmetic on both its sides.
  /// A record at the wait would prevent that, and with none it would rise above the reduction.
  void findOverlap(MmaWaitOp wait) {
    if (Operation *reduction = findReductionBeside(wait))
      overlapping.insert({wait.getOperation(), reduction});
  }

  /// Whether an op is so quick that it may count towards whatever came before it.
  bool isNegligible(Operation *op) const {
    if (isa<scf::IfOp, ElectOp>(op))
      return llvm::all_of(op->getRegions(), [&](Region &region) {
        return llvm::all_of(region.getOps(),
                            [&](Operation &inner) { return isNegligible(&inner); });
      });
    if (isa<RequireOp, MbarrierArriveOp, MbarrierExpectOp, MbarrierInitOp, MbarrierFenceOp,
            AsyncFenceOp, AsyncCommitOp, AsyncArriveOp, PingPongPassOp, TmaPrefetchOp,
            NextProgramOp, ScratchOp, KeepAliveOp, TmemAllocOp, TmemCommitOp, MbarrierSignalOp,
            MbarrierInvalidateOp>(op) ||
        (isa<AllocOp>(op) && op->getNumOperands() == 0))
      return true;
    if (tile::takesTime(op))
      return false;
    if (!op->hasTrait<OpTrait::Elementwise>() ||
        llvm::none_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
      return true;
    // Indices are computed anew beside each user, which would tear their scopes to pieces.
    auto isBusy = [&](const Label &scope) { return busyScopes.contains(scope.number); };
    return hasLabels && !marksLines && llvm::all_of(scopesOf(op), isBusy);
  }

  Mark describeMbarrierWait(MbarrierWaitOp wait) const {
    auto loads = loadLines.find(arrayOf(wait.getBarrier()));
    if (loads != loadLines.end())
      return markAt(wait.getLoc(), Kind::Loads,
                    loads->second.size() > 1
                        ? fmt::format("wait for loads (lines {})", fmt::join(loads->second, ", "))
                        : "wait for loads");
    Region *region = wait->getParentRegion();
    while (!isa<WarpSpecializeOp, func::FuncOp>(region->getParentOp()))
      region = region->getParentRegion();
    bool fills =
        isa<WarpSpecializeOp>(region->getParentOp()) && contains<TmaLoadOp, AsyncArriveOp>(*region);
    if (!fills && committed.contains(arrayOf(wait.getBarrier())))
      return markAt(wait.getLoc(), Kind::Product, "product");
    return fills ? markAt(wait.getLoc(), Kind::Slot, "wait for a free slot")
                 : markAt(wait.getLoc(), Kind::Barrier, "wait on an mbarrier");
  }

  std::optional<Mark> describe(Operation *op) const {
    if (!marksWaits)
      return std::nullopt;
    // Only one lane runs an `elect`, and its warp's records must stay in step.
    if (isa<ElectOp>(op))
      for (Operation *inner : collect<Operation *>(op))
        if (isa<MbarrierWaitOp, TmaWriteWaitOp>(inner))
          return describe(inner);
    if (auto wait = dyn_cast<MbarrierWaitOp>(op))
      return describeMbarrierWait(wait);
    Location location = op->getLoc();
    if (isLoop(op))
      return markAt(location, Kind::Loop, isOverPrograms(op) ? "loop over programs" : "loop");
    if (overlapping.contains(op)) {
      if (isa<MmaWaitOp>(op))
        return std::nullopt;
      return markAt(location, Kind::Line, "reduction");
    }
    if (isa<WarpGroupMmaOp, MmaWaitOp>(op))
      return markAt(location, Kind::Product, "product");
    // An access that touches many lines of the cache stalls as it is issued. A producer does little
    // else, and has no registers to spare for more records.
    if (isa<tile::LoadOp>(op) || (isa<AsyncCopyOp>(op) && !op->getParentOfType<WarpSpecializeOp>()))
      return markAt(location, Kind::Loads, "load");
    // Shared memory and shuffles queue behind the loads of other warps.
    if (isa<AllocOp, ConvertLayoutOp>(op))
      if (tile::LoadOp load = findLoad(op->getOperand(0)))
        return markAt(load.getLoc(), Kind::Loads, "move loaded data");
    if (isa<tile::StoreOp, TmaStoreOp>(op))
      return markAt(location, Kind::Stores, "store");
    if (isa<tile::AtomicRMWOp, tile::AtomicCASOp, tile::AtomicLoadOp>(op))
      return markAt(location, Kind::Stores, "atomic");
    if (isa<AsyncWaitOp>(op))
      return markAt(location, Kind::Loads, "wait for loads");
    if (isa<TmaStoreWaitOp, TmaWriteWaitOp>(op))
      return markAt(location, Kind::Stores, "wait for stores");
    if (isa<PingPongWaitOp>(op))
      return markAt(location, Kind::Turn, "wait for a ping-pong turn");
    if (isa<BarrierOp, BlockBarrierOp, tile::BarrierOp>(op))
      return markAt(location, Kind::Barrier, "barrier");
    if (marksLines && !isa<scf::IfOp, WarpSpecializeOp>(op) && tile::positionOf(location).line)
      return markAt(location, Kind::Line, "line");
    return std::nullopt;
  }

  /// Marks that read alike are one, unless `identity` tells them apart.
  void extend(Path &path, Mark mark, uintptr_t identity = 0) {
    if (path.size() == Move::kMaxDepth)
      return;
    mark.parent = path.empty() ? 0 : path.back();
    auto [known, isNew] = numbers.try_emplace(
        {mark.parent, mark.kind, mark.name, mark.file, mark.line, identity}, marks.size());
    if (isNew)
      marks.push_back(std::move(mark));
    path.push_back(known->second);
  }

  Path enterScopes(Operation *op, Path path) {
    for (const Label &scope : scopesOf(op)) {
      auto isSame = [&](unsigned mark) { return scopeNumbers.lookup(mark) == scope.number + 1; };
      if (llvm::any_of(path, isSame))
        continue;
      extend(path, {0, Kind::Scope, scope.name.str(), scope.file.str(), scope.line}, scope.number);
      scopeNumbers[path.back()] = scope.number + 1;
    }
    return path;
  }

  /// Where a warp is within a block. After a branch, only a part of that may be known.
  struct Position {
    Path path;
    bool isExact = true;
  };

  void moveTo(const Path &path, Operation *op, Position &position) {
    if (position.isExact && position.path == path)
      return;
    unsigned kept = llvm::mismatch(path, position.path).first - path.begin();
    add(before[op], {path.empty() ? 0 : path.back(), kept});
    position = {path};
  }

  static void add(SmallVector<int32_t> &words, Move move) {
    words.push_back(static_cast<int32_t>(move.encode()));
  }

  /// A load's latency is paid by its first user, so that waits for it in a mark of the load's.
  void awaitLoads(Operation *op, const Path &scopes, Position &position) {
    if (!marksWaits || isControlFlow(op))
      return;
    for (OpOperand &operand : op->getOpOperands()) {
      tile::LoadOp load = findLoad(operand.get());
      if (!load || !awaited.insert(load).second)
        continue;
      Path path = scopes;
      extend(path, markAt(load.getLoc(), Kind::Loads, "wait for loads"));
      moveTo(path, op, position);
      add(before[op], {operand.getOperandNumber(), Move::kAwaitsOperand});
    }
  }

  /// An op may have become several, of which the first starts an event and the last ends it.
  void placeEvents(Block &block) {
    std::map<unsigned, std::pair<Operation *, Label>> anchors;
    for (Operation &op : block)
      for (const Label &label : tile::takesTime(&op) ? tile::labelsOf(&op) : SmallVector<Label>())
        if (label.kind != Label::Kind::EntersScope &&
            (label.isAfter || !anchors.contains(label.number)))
          anchors.insert_or_assign(label.number, std::pair(&op, label));
    for (const Label &inherited : tile::labelsOf(block.getParentOp()))
      anchors.erase(inherited.number);
    for (auto &[op, label] : llvm::make_second_range(anchors)) {
      bool starts = label.kind == Label::Kind::StartsEvent;
      auto [event, isNew] = events.try_emplace(label.name, marks.size());
      if (isNew)
        marks.push_back({0, Kind::Event, label.name.str(), label.file.str(), label.line});
      add((label.isAfter ? after : before)[op],
          {event->second, starts ? Move::kStartsEvent : Move::kEndsEvent});
    }
  }

  /// Returns whether a warp leaves the block in `base`, as it came.
  bool placeOps(Block &block, const Path &base, Position position) {
    for (Operation &op : block) {
      if (isNegligible(&op))
        continue;
      Path path = enterScopes(&op, base);
      awaitLoads(&op, path, position);
      if (std::optional<Mark> own = describe(&op))
        extend(path, *own, isLoop(&op) ? reinterpret_cast<uintptr_t>(&op) : 0);
      moveTo(path, &op, position);
      if (isControlFlow(&op) || isa<WarpSpecializeOp>(op))
        for (Region &region : op.getRegions())
          position.isExact &= region.empty() || place(region.front(), path);
    }
    return position.isExact && position.path == base;
  }

  bool place(Block &block, Path base) {
    placeEvents(block);
    Operation *parent = block.getParentOp();
    if (isa<WarpSpecializeOp>(parent)) {
      // Some warps only fill up a group.
      if (llvm::all_of(block, [](Operation &op) { return isa<BlockBarrierOp>(op); }))
        return false;
      Position position{base};
      extend(base, markAt(parent->getLoc(), Kind::Partition, namePartition(*block.getParent())),
             block.getParent()->getRegionNumber());
      moveTo(base, &block.front(), position);
      placeOps(block, base, position);
      return false;
    }
    bool stays = placeOps(block, base, {base});
    // The next iteration then has to say where it is, even if that is just the loop.
    auto first = llvm::find_if(block, [&](Operation &op) { return !isNegligible(&op); });
    auto isMove = [](int32_t word) { return Move::decode(word).kept <= Move::kMaxDepth; };
    if (isLoop(parent) && (!stays || isa<scf::WhileOp>(parent)) && first != block.end() &&
        llvm::none_of(before[&*first], isMove)) {
      Position unknown{base, /*isExact=*/false};
      moveTo(base, &*first, unknown);
    }
    return stays;
  }

  bool hasLabels = false, marksWaits = false, marksLines = false;
  /// The scopes that hold more than arithmetic on indices.
  llvm::DenseSet<unsigned> busyScopes;
  /// The lines whose loads complete the mbarriers of an array.
  llvm::DenseMap<Value, std::set<unsigned>> loadLines;
  /// The arrays of mbarriers at which products in tensor memory arrive.
  DenseSet<Value> committed;
  std::map<std::tuple<unsigned, Kind, std::string, std::string, unsigned, uintptr_t>, unsigned>
      numbers;
  /// For each mark of a scope, one more than its label's number.
  llvm::DenseMap<unsigned, unsigned> scopeNumbers;
  llvm::StringMap<unsigned> events;
  llvm::DenseSet<Operation *> awaited;
  /// Waits that are not timed, and the reductions that are timed in their place.
  llvm::SmallPtrSet<Operation *, 4> overlapping;
  llvm::MapVector<Operation *, SmallVector<int32_t>> before, after;
};

} // namespace

KernelMarks placeMarks(func::FuncOp kernel, Marking marking) {
  KernelMarks result{kernel.getName().str(), MarkPlacer(kernel, marking).marks};
  Builder builder(kernel);
  for (Type type : {builder.getI64Type(), builder.getI32Type(), builder.getI32Type()})
    (void)kernel.insertArgument(kernel.getNumArguments(), type, {}, kernel.getLoc());
  return result;
}

} // namespace tritonc::tilegpu
