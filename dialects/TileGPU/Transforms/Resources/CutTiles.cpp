// The last way to fit shared memory. A dot is cut along its sum, which keeps the order of its
// instructions and so every bit of its result:
//
//   acc = dot(load(a), load(b), acc)     ->     acc = dot(load(a[:, :32]), load(b[:32]), acc)
//                                               acc = dot(load(a[:, 32:]), load(b[32:]), acc)
//
// An operand's buffer lives from the first dot after its definition to the last that reads it. So
// each dot gets operands of its own, defined just before it, and all take turns in the same memory.

#include "TileGPU/Transforms/Resources/CutTiles.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Mma/LegalizeDots.h"
#include "TileGPU/Transforms/Resources/Halves.h"

#include <fmt/format.h>

using namespace mlir;

namespace tritonc::tilegpu {

/// Beyond this the code would take minutes to assemble, and be of no use.
constexpr unsigned kMostParts = 16;
/// The least side of a tile that is worth a dot.
constexpr int64_t kLeastSide = 16;
constexpr unsigned kAccumulator = 2;

/// The operands that go through shared memory.
static SmallVector<OpOperand *> stagedOperands(Operation *op) {
  if (auto gather = dyn_cast<tile::GatherOp>(op))
    return {&gather.getSourceMutable()};
  SmallVector<OpOperand *> operands(llvm::make_pointer_range(op->getOpOperands()));
  operands.erase(operands.begin() + kAccumulator);
  return operands;
}

static int64_t stagedBytes(Operation *op) {
  int64_t bytes = 0;
  for (OpOperand *operand : stagedOperands(op)) {
    Type type = operand->get().getType();
    bytes += tile::elementCount(type) * llvm::divideCeil(tile::elementBits(type), 8);
  }
  return bytes;
}

static unsigned longestAxis(Value tile) {
  ArrayRef<int64_t> shape = tile::shapeOf(tile.getType());
  return llvm::max_element(shape) - shape.begin();
}

namespace {

class Cutter {
public:
  Cutter(Kernel &kernel, unsigned limit) : kernel(kernel), limit(limit) {}

  /// Cuts `op` into at most `most` parts, and gives their number.
  unsigned cut(Operation *op, unsigned most);

private:
  using Parts = std::array<Operation *, 2>;
  /// The axis to cut each operand along, by its number; none to leave it whole.
  using Axes = function_ref<std::optional<unsigned>(unsigned)>;

  Parts copyOnHalves(Operation *op, Axes axes);
  Parts cutResult(Operation *op, unsigned axis, Axes axes);
  std::optional<Parts> halve(tile::DotOp dot);
  Parts halve(tile::GatherOp gather);

  Kernel &kernel;
  unsigned limit;
  Halves halves;
};

} // namespace

Cutter::Parts Cutter::copyOnHalves(Operation *op, Axes axes) {
  Parts parts;
  for (auto [number, part] : llvm::enumerate(parts)) {
    part = OpBuilder(op).clone(*op);
    for (OpOperand &operand : part->getOpOperands())
      if (std::optional<unsigned> axis = axes(operand.getOperandNumber()))
        operand.set(halves.of(operand.get(), *axis)[number]);
  }
  return parts;
}

/// Each part computes half of the result.
Cutter::Parts Cutter::cutResult(Operation *op, unsigned axis, Axes axes) {
  Parts parts = copyOnHalves(op, axes);
  for (Operation *part : parts)
    part->getResult(0).setType(halved(op->getResult(0).getType(), axis));
  OpBuilder builder(op);
  op->getResult(0).replaceAllUsesWith(
      concatenate(builder, {parts[0]->getResult(0), parts[1]->getResult(0)}, axis));
  return parts;
}

std::optional<Cutter::Parts> Cutter::halve(tile::DotOp dot) {
  // A part must still suit the same instruction. One with scales takes up to 64 numbers.
  int64_t least = dot.isScaled() ? 2 * tile::DotOp::kScaledRun : kLeastSide;
  if (instructionFor(dot, kernel.chip))
    least = std::max<int64_t>(least, kernel.chip.warpMmaShapes()[chooseInstruction(dot, kernel)].k);
  if (dot.getDepth() >= 2 * least) {
    Parts parts = copyOnHalves(dot, [&](unsigned operand) {
      return operand == kAccumulator ? std::nullopt : std::optional(dot.getSummedAxis(operand));
    });
    parts[1]->setOperand(kAccumulator, parts[0]->getResult(0));
    dot->replaceAllUsesWith(parts[1]);
    return parts;
  }
  RankedTensorType type = dot.getType();
  bool isBatch = type.getRank() == 3 && type.getDimSize(0) > 1;
  unsigned axis = isBatch ? 0 : longestAxis(dot);
  if (!isBatch && type.getDimSize(axis) < 2 * kLeastSide)
    return std::nullopt;
  // Where a factor has the sum's axis, it lacks the result's.
  return cutResult(dot, axis, [&](unsigned operand) {
    bool hasAxis = operand == kAccumulator || dot.getSummedAxis(operand) != axis;
    return hasAxis ? std::optional(axis) : std::nullopt;
  });
}

Cutter::Parts Cutter::halve(tile::GatherOp gather) {
  unsigned axis = longestAxis(gather.getSource());
  if (axis != gather.getAxis())
    return cutResult(gather, axis, [&](unsigned) { return axis; });
  Parts parts = copyOnHalves(
      gather, [&](unsigned operand) { return operand ? std::nullopt : std::optional(axis); });
  ImplicitLocOpBuilder builder(gather.getLoc(), parts[0]);
  Value indices = gather.getIndices();
  auto side = static_cast<int32_t>(gather.getSource().getType().getDimSize(axis) / 2);
  auto constant = [&](int32_t value) {
    return arith::ConstantOp::create(builder,
                                     DenseElementsAttr::get(gather.getIndices().getType(), value));
  };
  Value within = arith::AndIOp::create(builder, indices, constant(side - 1));
  for (Operation *part : parts)
    cast<tile::GatherOp>(part).getIndicesMutable().assign(within);
  builder.setInsertionPoint(gather);
  Value isLower =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, indices, constant(side));
  gather->replaceAllUsesWith(
      arith::SelectOp::create(builder, isLower, parts[0]->getResult(0), parts[1]->getResult(0)));
  return parts;
}

/// What is replaced stays until the end, since `halves` knows tiles by their addresses.
unsigned Cutter::cut(Operation *op, unsigned most) {
  if (most == 1 || stagedBytes(op) <= limit)
    return 1;
  auto dot = dyn_cast<tile::DotOp>(op);
  std::optional<Parts> parts = dot ? halve(dot) : halve(cast<tile::GatherOp>(op));
  if (!parts)
    return 1;
  unsigned first = cut((*parts)[0], most / 2);
  return first + cut((*parts)[1], most / 2);
}

/// Moves what only this op's operands need down to it, so that they wait in no registers.
static void sinkOperands(Operation *user) {
  DenseSet<Operation *> moved;
  auto isMoved = [&](OpOperand &use) {
    return moved.contains(use.getOwner()) ||
           (use.getOwner() == user && llvm::is_contained(stagedOperands(user), &use));
  };
  bool passesWrite = false;
  Operation *first = user;
  for (Operation *op = user->getPrevNode(), *earlier = nullptr; op; op = earlier) {
    earlier = op->getPrevNode();
    bool onlyReads = isa<tile::LoadOp>(op) && wouldOpBeTriviallyDead(op);
    bool mayMove = isPointwise(op) || isa<tile::JoinOp>(op) || (onlyReads && !passesWrite);
    passesWrite |= !onlyReads && !isMemoryEffectFree(op);
    if (!mayMove || !llvm::all_of(op->getUses(), isMoved))
      continue;
    op->moveBefore(first);
    moved.insert(first = op);
  }
}

/// Defines a tile again in front of `dot`. A transposition stays outermost, where a read of shared
/// memory can take it over.
static Value redefine(Value tile, tile::DotOp dot) {
  ImplicitLocOpBuilder builder(dot.getLoc(), dot);
  if (auto transpose = tile.getDefiningOp<tile::TransposeOp>())
    return tile::TransposeOp::create(builder, redefine(transpose.getSource(), dot),
                                     transpose.getOrder());
  return tile::ReshapeOp::create(builder, tile.getType(), tile);
}

static SmallVector<Operation *> collectStagingOps(func::FuncOp function) {
  SmallVector<Operation *> ops = collect<Operation *>(function);
  llvm::erase_if(ops, [](Operation *op) { return !isa<tile::DotOp, tile::GatherOp>(op); });
  return ops;
}

void cutTiles(Kernel &kernel, unsigned bytes) {
  // An f16 sum must not be rounded between the parts.
  legalizeDots(kernel);
  Cutter cutter(kernel, bytes);
  for (Operation *op : collectStagingOps(kernel.function))
    if (unsigned parts = cutter.cut(op, kMostParts); parts > 1)
      kernel.remark(op, fmt::format("this {} is cut into {} parts",
                                    op->getName().stripDialect().str(), parts));
  eraseDeadCode(kernel.function);
  for (Operation *op : collectStagingOps(kernel.function)) {
    sinkOperands(op);
    if (auto dot = dyn_cast<tile::DotOp>(op))
      for (OpOperand *operand : stagedOperands(dot))
        operand->set(redefine(operand->get(), dot));
  }
}

} // namespace tritonc::tilegpu
