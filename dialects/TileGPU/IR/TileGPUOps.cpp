// The rules that one op can check by itself. Those of a whole level are in VerifyLevel.cpp.

#include "TileGPU/IR/TileGPUDialect.h"

#include "TileGPU/IR/Choices.h"
#include "TileGPU/IR/Cluster.h"

#include <numeric>
#include <utility>

using namespace mlir;

namespace tritonc::tilegpu {

//===--- Shared memory ----------------------------------------------------===//

/// `moved` is a tile of elements, or of pointers to them.
static LogicalResult verifyHolds(Operation *op, MemDescType memory, Type moved, bool byPointer) {
  Type element = getElementTypeOrSelf(moved);
  if (auto pointer = dyn_cast<tile::PointerType>(element); pointer && byPointer)
    element = pointer.getPointee();
  if (memory.getSlots() || (!memory.getPanelBytes() && !memory.getPlacement()))
    return op->emitOpError("needs one slot with a layout, not ") << memory;
  if (element != memory.getTile().getElementType() ||
      tile::elementCount(moved) != memory.getTile().getNumElements())
    return op->emitOpError("cannot move ") << moved << " through " << memory;
  return success();
}

LogicalResult AllocOp::verify() {
  if (!llvm::isPowerOf2_32(getAlignment().value_or(1)))
    return emitOpError("needs a power of two for its alignment");
  return getSource() ? verifyHolds(*this, getType(), getSource().getType(), false) : success();
}

LogicalResult ScratchOp::verify() {
  if (!getOwner().getDefiningOp() || scratchOffsetOf(getOwner().getDefiningOp()) != getOffset())
    return emitOpError("needs the result of an op with no other scratch");
  return success();
}

LogicalResult ViewOp::verify() {
  MemDescType whole = getSource().getType();
  if (!whole.getSlots() || getType() != whole.withSlots(0))
    return emitOpError("must give one of several slots");
  return success();
}

LogicalResult ReinterpretOp::verify() {
  if (uint64_t{getOffset()} + getType().getTotalBytes() > getSource().getType().getTotalBytes())
    return emitOpError("reaches past the end of its source");
  return success();
}

LogicalResult LocalLoadOp::verify() {
  return verifyHolds(*this, getSource().getType(), getType(), false);
}

LogicalResult LocalStoreOp::verify() {
  return verifyHolds(*this, getTarget().getType(), getValue().getType(), false);
}

LogicalResult LocalScatterOp::verify() {
  Type values = getValues().getType();
  if (getElementTypeOrSelf(values) != getTarget().getType().getTile().getElementType() ||
      tile::withElementType(values, getIndices().getType().getElementType()) !=
          getIndices().getType() ||
      tile::withElementType(values, getMask().getType().getElementType()) != getMask().getType())
    return emitOpError("needs values of its memory's type, each with an index and a mask");
  if (getUpdate() ? !tile::symbolizeAtomicKind(*getUpdate()) || !getResult() ||
                        getResult().getType() != values
                  : getResult() != nullptr)
    return emitOpError("gives the old values if, and only if, it names an update");
  return success();
}

//===--- Products ---------------------------------------------------------===//

int64_t MmaOp::getDepth() {
  if (getScales().empty())
    return getLhs().getType().getShape().back();
  return tile::DotOp::kScaledRun * tile::shapeOf(getScales()[0].getType()).back();
}

LogicalResult MmaOp::verify() {
  if (const Chip *chip = chipOf(*this); chip && getInstruction() >= chip->warpMmaShapes().size())
    return emitOpError("names an instruction that ") << chip->name << " does not have";
  Shape lhs = getLhs().getType().getShape(), rhs = getRhs().getType().getShape();
  Shape sum = getType().getShape();
  if (sum.size() < 2 || lhs.size() != sum.size() || rhs.size() != sum.size() ||
      (getScales().empty() && (lhs.drop_back() != sum.drop_back() || rhs.back() != sum.back() ||
                               lhs.back() != rhs.drop_back().back())))
    return emitOpError("shapes do not form a matrix product");
  return success();
}

LogicalResult WarpGroupMmaOp::verify() {
  auto sidesOf = [](Type type, bool transposed) {
    auto memory = dyn_cast<MemDescType>(type);
    Shape shape = tile::shapeOf(memory ? memory.getTile() : type);
    return shape.size() == 2 ? std::pair(shape[transposed], shape[!transposed])
                             : std::pair<int64_t, int64_t>();
  };
  auto [rows, depth] = sidesOf(getLhs().getType(), getLhsTransposed());
  auto [rhsDepth, columns] = sidesOf(getRhs().getType(), getRhsTransposed());
  if (!rows || depth != rhsDepth ||
      sidesOf(getType(), getResultTransposed()) != std::pair(rows, columns))
    return emitOpError("shapes do not form a matrix product");
  if (getOthers().size() > getScales().size() + 1 ||
      getScales().size() != (getScaleViews() ? 2 : 0) ||
      !llvm::all_of(getScales().getTypes(), llvm::IsaPred<MemDescType>) ||
      (getScaleViews() && (getScaleViews()->size() != 2 || getResultTransposed())))
    return emitOpError("needs a buffer and a view for the scales of both factors, or of neither");
  if (getAccumulator() && getAccumulator().getType() != getType())
    return emitOpError("needs an accumulator of its result's type");
  return success();
}

LogicalResult MmaWaitOp::verify() {
  if (!llvm::equal(getInputs().getTypes(), getOutputs().getTypes()))
    return emitOpError("must pass each input through");
  return success();
}

//===--- Mbarriers and copies ---------------------------------------------===//

template <typename Op>
static LogicalResult verifyMbarrier(Op op) {
  if (op.getBarrier().getType() != MemDescType::getPlain(op.getContext(), 64, 1, 0))
    return op.emitOpError("needs an mbarrier, which is one i64 in shared memory");
  return success();
}

LogicalResult MbarrierInitOp::verify() {
  if (getCountAttr().getInt() < 1)
    return emitOpError("needs a positive count");
  return verifyMbarrier(*this);
}

LogicalResult MbarrierExpectOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would arrive");
  return verifyMbarrier(*this);
}

LogicalResult MbarrierArriveOp::verify() {
  if (getCluster() && launchOf(*this).clusterBlocks < 2)
    return emitOpError("arrives in a cluster, but the launch has none");
  return verifyMbarrier(*this);
}

LogicalResult MbarrierSignalOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would arrive");
  return verifyMbarrier(*this);
}

LogicalResult TmemCommitOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would arrive");
  return verifyMbarrier(*this);
}

LogicalResult MbarrierCompleteOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would arrive");
  return verifyMbarrier(*this);
}

LogicalResult PeerViewOp::verify() {
  if (getType() != MemDescType::getPlain(getContext(), 64, 1, 0))
    return emitOpError("needs an mbarrier, which is one i64 in shared memory");
  return success();
}

LogicalResult CancelProgramOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>() || getAnswer().getType().getBytes() != 16)
    return emitOpError("must be in an `elect`, and have 16 bytes for its answer");
  return verifyMbarrier(*this);
}

LogicalResult MbarrierInvalidateOp::verify() { return verifyMbarrier(*this); }
LogicalResult MbarrierWaitOp::verify() { return verifyMbarrier(*this); }
LogicalResult AsyncArriveOp::verify() { return verifyMbarrier(*this); }

template <typename Op>
static LogicalResult verifyTma(Op op, RankedTensorType tile, ValueRange peerStarts = {}) {
  size_t rank = op.getAxes().size();
  if (op.getStarts().size() != rank || (!peerStarts.empty() && peerStarts.size() != rank))
    return op.emitOpError("needs a start for each of its axes");
  if (llvm::any_of(op.getAxes(), [&](int32_t axis) { return axis < -1 || axis >= tile.getRank(); }))
    return op.emitOpError("names an axis that its tile does not have");
  Region &elements = op.getElements();
  bool givesElements = !elements.empty() && elements.getNumArguments() == 1 &&
                       isa<ElementOp>(elements.back().back());
  if (static_cast<bool>(op.getIsBox()) != givesElements)
    return op.emitOpError("needs `isBox` and a region that gives each element, or neither");
  return success();
}

LogicalResult AsyncCopyOp::verify() {
  return verifyHolds(*this, getTarget().getType(), getPointer().getType(), true);
}

LogicalResult TmaLoadOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would start a copy");
  MemDescType target = getTarget().getType();
  return success(succeeded(verifyMbarrier(*this)) &&
                 succeeded(verifyHolds(*this, target, target.getTile(), false)) &&
                 succeeded(verifyTma(*this, target.getTile(), getPeerStarts())));
}

/// `rows` may be null.
static LogicalResult verifyRows(Operation *op, MemDescType memory, Value rows) {
  if (!op->getParentOfType<ElectOp>())
    return op->emitOpError("must be in an `elect`, or each thread would start a copy");
  Shape shape = memory.getTile().getShape();
  if (rows && (shape.size() != 2 || shape[0] % 4 ||
               rows.getType() != MemDescType::getPlain(op->getContext(), 32, shape[0], 0)))
    return op->emitOpError("needs rows in fours, and an i32 for each");
  return verifyHolds(op, memory, memory.getTile(), false);
}

LogicalResult TmaReadOp::verify() {
  if (getStarts().size() != getAxes().size())
    return emitOpError("needs a start for each of its axes");
  return success(succeeded(verifyMbarrier(*this)) &&
                 succeeded(verifyRows(*this, getTarget().getType(), getRows())));
}

LogicalResult TmaScatterOp::verify() { return verifyRows(*this, getSource().getType(), getRows()); }

LogicalResult TmaWriteOp::verify() {
  if (!(*this)->getParentOfType<ElectOp>())
    return emitOpError("must be in an `elect`, or each thread would start a copy");
  MemDescType source = getSource().getType();
  if (getStarts().size() != getAxes().size())
    return emitOpError("needs a start for each of its axes");
  if (!llvm::is_contained({"add", "min", "max", "and", "or", "xor"},
                          getReduction().value_or("add")))
    return emitOpError("names a reduction that TMA does not have");
  return verifyHolds(*this, source, source.getTile(), false);
}

LogicalResult TmaStoreOp::verify() {
  if (getPiece().has_value() != static_cast<bool>(getStaging()))
    return emitOpError("needs `piece` and `staging`, or neither");
  return verifyTma(*this, getValue().getType());
}

//===--- Clusters ---------------------------------------------------------===//

static LogicalResult verifyParts(Operation *op, RankedTensorType part, RankedTensorType whole,
                                 ArrayRef<int32_t> blocks) {
  Layout spread{indexBitsOf(whole.getShape()), {}, {}, blocksOf(blocks)};
  if (!spread.isValid() || part.getElementType() != whole.getElementType() ||
      part.getShape() != Shape(partShape(whole.getShape(), spread.blocks)))
    return op->emitOpError("cannot divide ") << whole << " into parts of " << part;
  return success();
}

LogicalResult ClusterPartOp::verify() {
  return verifyParts(*this, getType(), getSource().getType(), getBlocks());
}

LogicalResult ClusterWholeOp::verify() {
  return verifyParts(*this, getSource().getType(), getType(), getBlocks());
}

LogicalResult ClusterLoadOp::verify() {
  return verifyParts(*this, getSource().getType().getTile(), getType(), getBlocks());
}

//===--- Rings ------------------------------------------------------------===//

template <typename Op>
static LogicalResult verifyMember(Op op) {
  if (op.getMember() >= op.getRing().getType().getMembers().size())
    return op.emitOpError("names a member that its ring does not have");
  return success();
}

LogicalResult FetchOp::verify() {
  return verifyHolds(*this, getType(), getPointer().getType(), true);
}

LogicalResult FetchTmaOp::verify() { return verifyTma(*this, getType().getTile()); }

LogicalResult PutOp::verify() {
  if (failed(verifyMember(*this)))
    return failure();
  return verifyHolds(*this, getRing().getType().getMembers()[getMember()], getPointer().getType(),
                     true);
}

LogicalResult PutTmaOp::verify() {
  if (failed(verifyMember(*this)))
    return failure();
  return verifyTma(*this, getRing().getType().getMembers()[getMember()].getTile(), getPeerStarts());
}

LogicalResult GetOp::verify() {
  if (!llvm::equal(getMembers().getTypes(), getRing().getType().getMembers()))
    return emitOpError("must give the members of its ring");
  return success();
}

LogicalResult SlotOp::verify() {
  Operation *step = (*this)->getPrevNode();
  if (!isa_and_nonnull<AcquireOp, GetOp>(step) || step->getOperand(0) != getRing())
    return emitOpError("must follow an `acquire` or a `get` of its ring");
  return success();
}

//===--- The launch -------------------------------------------------------===//

LogicalResult RequireOp::verify() {
  if (!isa<func::FuncOp>((*this)->getParentOp()))
    return emitOpError("must be at the top level of a kernel");
  if (getChoice() != kSpecializationGuard && !findChoice(getChoice()))
    return emitOpError("names the unknown choice `") << getChoice() << "`";
  return success();
}

LogicalResult WarpSpecializeOp::verify() {
  if (!isa<func::FuncOp>((*this)->getParentOp()))
    return emitOpError("must be at the top level of a kernel");
  auto isCount = [](int32_t warps) { return warps > 0 && llvm::isPowerOf2_32(warps); };
  if (getWarps().size() != getPartitions().size() || !llvm::all_of(getWarps(), isCount))
    return emitOpError("needs a power of two of warps for each partition");
  if (std::cmp_not_equal(std::reduce(getWarps().begin(), getWarps().end()), launchOf(*this).warps))
    return emitOpError("must divide all of the block's warps");
  if (!getRegisters().empty() && (getRegisters().size() != getWarps().size() ||
                                  !isa_and_nonnull<func::ReturnOp>((*this)->getNextNode())))
    return emitOpError("trades registers only as the kernel's last op, and for each partition");
  return success();
}

LogicalResult StartWorkersOp::verify() {
  auto isCount = [](int32_t warps) { return warps > 0 && llvm::isPowerOf2_32(warps); };
  if (getWarps().size() != getWorkers().size() || !llvm::all_of(getWarps(), isCount) ||
      (!getRegisters().empty() && getRegisters().size() != getWarps().size()))
    return emitOpError(
        "needs a power of two of warps for each region, and registers for all or none");
  return success();
}

LogicalResult NextProgramOp::verify() {
  if (!isa<scf::ForOp, scf::WhileOp>((*this)->getParentOp()) || (*this)->getPrevNode())
    return emitOpError("must be the first op of a loop");
  return success();
}

LogicalResult ElectOp::verify() {
  WalkResult walk = getRegion().walk([](Operation *op) {
    bool needsOthers = isa<BarrierOp, tile::BarrierOp, MbarrierArriveOp, ElectOp>(op) ||
                       llvm::any_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>) ||
                       llvm::any_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>);
    return needsOthers ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return emitOpError("holds an op that takes more than one thread");
  return success();
}

} // namespace tritonc::tilegpu
