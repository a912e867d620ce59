// A group of warps multiplies with its right operand in shared memory, and its left one there or in
// registers. So when only the right factor is computed, as quantized weights are, it is cheaper to
// take (A B)^T = B^T A^T. No tile moves for that: the op's flags say how to read each one.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Mma/ScaledDots.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

/// A tile or a buffer that holds a factor, or its transpose.
struct Factor {
  Value value;
  bool transposed = false;
};

class Stager {
public:
  explicit Stager(Kernel &kernel) : kernel(kernel) {}
  void stage(tile::DotOp dot);

  /// The dots that single warps compute, and with which matrix instruction.
  SmallVector<std::pair<tile::DotOp, unsigned>> instructions;

private:
  bool groupsCanRead(MemDescType buffer, unsigned depthAxis) const;
  Value fetchedBuffer(Factor factor, unsigned depthAxis) const;
  Value share(Value tile, unsigned innerAxis, unsigned copy = 0);
  Factor inBuffer(Factor factor, unsigned depthAxis);
  void stageForGroups(tile::DotOp dot, bool swapped);
  void stageForWarps(tile::DotOp dot);

  Kernel &kernel;
  /// The `transposedBits` for the dot at hand.
  unsigned transposedBits = 0;
  DenseMap<std::tuple<Value, unsigned, unsigned>, Value> shared;
};

} // namespace

static Factor withoutTransposes(Factor factor) {
  while (auto transpose = factor.value.getDefiningOp<tile::TransposeOp>())
    factor = {transpose.getSource(), factor.transposed != (transpose.getOrder()[0] == 1)};
  return factor;
}

static bool isLoaded(Value value) {
  return isa_and_nonnull<LocalLoadOp, tile::LoadOp>(
      withoutTransposes({value}).value.getDefiningOp());
}

/// Whether the largest tiles that a factor is computed from are fetched, so that it can be computed
/// in any layout.
static bool isComputedFromFetches(Value value) {
  return llvm::all_of(pointwiseSources(value), [&](Value source) {
    return source.getDefiningOp<LocalLoadOp>() ||
           tile::elementCount(source.getType()) * 8 <= tile::elementCount(value.getType());
  });
}

static bool isComputedFromDot(Value value) {
  return llvm::any_of(pointwiseSources(value), [](Value source) {
    return isDot(source.getDefiningOp()) || mergeOf(source);
  });
}

/// The axis along which a tile's threads most likely hold neighbours: that of a load which it comes
/// from, perhaps in a branch.
static std::optional<unsigned> loadedAxisOf(Value tile) {
  for (Value source : pointwiseSources(tile)) {
    if (tile::shapeOf(source.getType()) != tile::shapeOf(tile.getType()))
      continue;
    if (auto load = source.getDefiningOp<tile::LoadOp>(); load && accessOf(load))
      return accessOf(load).getAxis();
    if (auto read = source.getDefiningOp<LocalLoadOp>())
      return read.getSource().getType().getInnerAxis();
    if (source.getDefiningOp<scf::IfOp>())
      for (OpOperand *side : inputsOf(source))
        if (std::optional<unsigned> axis = loadedAxisOf(side->get()))
          return axis;
  }
  return std::nullopt;
}

static unsigned likelyInnerAxis(Value tile) {
  return loadedAxisOf(tile).value_or(tile::shapeOf(tile.getType()).size() - 1);
}

bool Stager::groupsCanRead(MemDescType buffer, unsigned depthAxis) const {
  return buffer.getLayout().isSwizzled() &&
         (buffer.getInnerAxis() == depthAxis || 8 * buffer.getElementBytes() & transposedBits);
}

/// The buffer that a factor was fetched into, if the matrix unit can read it there.
Value Stager::fetchedBuffer(Factor factor, unsigned depthAxis) const {
  auto read = factor.value.getDefiningOp<LocalLoadOp>();
  bool fits = read && groupsCanRead(read.getSource().getType(), depthAxis ^ factor.transposed);
  return fits ? read.getSource() : Value();
}

/// In the tile's own block, so that a loop does not write an invariant tile again, but only before
/// the next dot, so that the loads up to there are all under way first.
Value Stager::share(Value tile, unsigned innerAxis, unsigned copy) {
  Value &buffer = shared[{tile, innerAxis, copy}];
  if (!buffer) {
    OpBuilder builder(tile.getContext());
    Operation *source = tile.getDefiningOp();
    Operation *next = source ? source->getNextNode() : &tile.getParentBlock()->front();
    auto readsShare = [](Operation *op) {
      return isa<LocalLoadOp>(op) && op->getOperand(0).getDefiningOp<AllocOp>();
    };
    while (!contains<tile::DotOp, WarpGroupMmaOp>(next) && !readsShare(next))
      next = next->getNextNode();
    builder.setInsertionPoint(next);
    buffer = AllocOp::create(builder, tile.getLoc(),
                             bufferFor(cast<RankedTensorType>(tile.getType()), innerAxis), tile);
  }
  return buffer;
}

Factor Stager::inBuffer(Factor factor, unsigned depthAxis) {
  if (Value buffer = fetchedBuffer(factor, depthAxis))
    return {buffer, factor.transposed};
  depthAxis ^= factor.transposed;
  unsigned inner = likelyInnerAxis(factor.value);
  if (!groupsCanRead(bufferFor(cast<RankedTensorType>(factor.value.getType()), inner), depthAxis))
    inner = depthAxis;
  return {share(factor.value, inner), factor.transposed};
}

void Stager::stageForGroups(tile::DotOp dot, bool swapped) {
  StagedScales scales = stageScales(dot, kernel);
  Factor lhs = withoutTransposes({swapped ? dot.getRhs() : dot.getLhs(), swapped});
  Factor rhs = withoutTransposes({swapped ? dot.getLhs() : dot.getRhs(), swapped});
  // Rows of a result that are the next product's columns would have to change warps anyway.
  bool isAtHand = isComputedFromDot(lhs.value) ? !lhs.transposed : isComputedFromFetches(lhs.value);
  // A factor from outside a loop must not: ptxas 13 may reuse a product's operand registers after
  // the wait, even though the next iteration needs them.
  bool staysInRegisters =
      isAtHand && !fetchedBuffer(lhs, 1) && lhs.value.getParentBlock() == dot->getBlock();
  if (!staysInRegisters)
    lhs = inBuffer(lhs, 1);
  rhs = inBuffer(rhs, 0);

  OpBuilder builder(dot);
  SmallVector<Value> others(!tile::isZero(dot.getAccumulator()), dot.getAccumulator());
  others.append(scales.buffers);
  ArrayAttr views = dot.isScaled() ? builder.getTypeArrayAttr(scales.views) : nullptr;
  dot.replaceAllUsesWith(WarpGroupMmaOp::create(builder, dot.getLoc(), dot.getType(), lhs.value,
                                                rhs.value, others, lhs.transposed, rhs.transposed,
                                                swapped, views)
                             .getResult());
}

/// A factor is read along its depth. If its lines run the other way, threads that load small blocks
/// can transpose them in registers, and both write and read vectors.
static void loadInBlocks(Value tile, unsigned depthAxis) {
  for (Value source : pointwiseSources(tile)) {
    auto load = source.getDefiningOp<tile::LoadOp>();
    if (load && tile::shapeOf(source.getType()) == tile::shapeOf(tile.getType()) &&
        accessOf(load) && accessOf(load).getAxis() != depthAxis)
      setNumberOn(load, kSecondAxisAttr, depthAxis);
  }
}

/// Whether a thread's share of a left operand is small enough to keep through a loop.
static bool isWorthHolding(tile::DotOp dot, const Kernel &kernel) {
  constexpr int64_t kMostWords = 64;
  RankedTensorType type = dot.getLhs().getType();
  int64_t depth = type.getShape().back();
  int64_t rows = std::max<int64_t>(type.getNumElements() / depth / kernel.choices.warps,
                                   instructionFor(dot, kernel.chip)->m);
  return kernel.choices.holdsOperands &&
         rows * depth * tile::elementBits(type) <= kMostWords * 32 * kernel.chip.warpSize;
}

/// Warps hold copies of each other's operands. A factor that cannot be computed in that layout goes
/// through a buffer, and is read only where it is used.
void Stager::stageForWarps(tile::DotOp dot) {
  bool isFma = !instructionFor(dot, kernel.chip);
  if (isFma)
    kernel.remark(dot, "no matrix instruction fits this dot's type and depth");
  else
    instructions.emplace_back(dot, chooseInstruction(dot, kernel));
  for (OpOperand *operand : llvm::make_pointer_range(dot->getOpOperands())) {
    Value factor = operand->get();
    bool isScale = operand->getOperandNumber() > 2;
    if (operand == &dot.getAccumulatorMutable() || (isScale && pointwiseSources(factor).empty()))
      continue;
    bool isHere = factor.getParentBlock() == dot->getBlock();
    bool isFetched = isComputedFromFetches(factor) && (!isFma || isLoaded(factor));
    bool isRowwise = !isFma && operand == &dot.getLhsMutable() &&
                     (isHere ? isComputedFromDot(factor) : isWorthHolding(dot, kernel));
    if ((isHere && isFetched) || isRowwise)
      continue;
    auto transpose = factor.getDefiningOp<tile::TransposeOp>();
    Value stored = transpose ? transpose.getSource() : factor;
    unsigned depthAxis = dot.getSummedAxis(operand->getOperandNumber());
    if (transpose)
      depthAxis = transpose.getOrder()[depthAxis];
    bool readsTransposing =
        kernel.chip.hasMatrixLoad ||
        (kernel.chip.hasColumnLoad && tile::elementBits(factor.getType()) == 16);
    if (!isFma && !readsTransposing)
      loadInBlocks(stored, depthAxis);
    OpBuilder builder(dot);
    auto fetched = kernel.choices.holdsOperands ? nullptr : stored.getDefiningOp<LocalLoadOp>();
    Value read = LocalLoadOp::create(builder, dot.getLoc(), stored.getType(),
                                     fetched ? fetched.getSource()
                                             : share(stored, likelyInnerAxis(stored),
                                                     kernel.choices.bufferPerAxis ? depthAxis : 0));
    if (transpose)
      read = tile::TransposeOp::create(builder, dot.getLoc(), read, transpose.getOrder());
    operand->set(read);
  }
}

void Stager::stage(tile::DotOp dot) {
  // The two halves of a byte of fp4 cannot part.
  bool isFp4 = dot.isScaled() && getElementTypeOrSelf(dot.getLhs()).isInteger();
  transposedBits = isFp4 ? 0 : kernel.chip.mma(IssuedBy::WarpGroup).transposedBits;
  // Threads read words in any order, so a tf32 factor with lines across the depth counts as
  // computed.
  bool isRhsReadable = fetchedBuffer(withoutTransposes({dot.getRhs()}), 0) ||
                       (isLoaded(dot.getRhs()) && tile::elementBits(dot.getRhs().getType()) != 32);
  bool gainsBySwap = fitsGroups(dot, kernel, /*swapped=*/true) && isLoaded(dot.getLhs()) &&
                     !isRhsReadable && isComputedFromFetches(dot.getRhs()) &&
                     dot.getRhs().getParentBlock() == dot->getBlock();
  // Only a sum that a loop just keeps adding to is indifferent to its layout.
  bool isOnlySummed = llvm::all_of(dot->getUses(), [](OpOperand &use) {
    return isa<scf::YieldOp>(use.getOwner()) ||
           (isDot(use.getOwner()) && use.getOperandNumber() == 2);
  });
  if (gainsBySwap && isOnlySummed)
    stageForGroups(dot, /*swapped=*/true);
  else if (fitsGroups(dot, kernel))
    stageForGroups(dot, /*swapped=*/false);
  else
    stageForWarps(dot);
}

static void stageOperands(Kernel &kernel) {
  Stager stager(kernel);
  for (tile::DotOp dot : collect<tile::DotOp>(kernel.function))
    stager.stage(dot);
  IRRewriter rewriter(kernel.function);
  for (auto [dot, instruction] : stager.instructions) {
    rewriter.setInsertionPoint(dot);
    rewriter.replaceOpWithNewOp<MmaOp>(dot, dot.getType(), dot.getLhs(), dot.getRhs(),
                                       dot.getAccumulator(), dot.getScales(), instruction);
  }
  eraseDeadCode(kernel.function);
}

#define GEN_PASS_DEF_STAGEOPERANDS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct StageOperands : KernelPass<impl::StageOperandsBase<StageOperands>, stageOperands> {};
} // namespace

} // namespace tritonc::tilegpu
