// Kernels for packed weights load a whole tile, in which neighbours share a word or a scale:
//
//   load(p + k[:, None] // 8 * n + columns)    ->    repeat(load(p + j[:, None] * n + columns), 8)
//
// where j counts an eighth as far as k. The smaller tile has plain strides, so that it can be
// copied in vectors or as a box, and takes an eighth of the shared memory.

#include "Tile/Transforms/CompactLoads.h"

#include "Tile/Analysis/IndexRules.h"
#include "Tile/IR/Atomics.h"
#include "Tile/Transforms/AccessWeights.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tile {
namespace {

RankedTensorType shortened(Type type, unsigned axis, int64_t step) {
  SmallVector<int64_t> shape(shapeOf(type));
  shape[axis] /= step;
  return cast<RankedTensorType>(type).clone(shape);
}

/// Computes every `step`th element of a tile along one axis, from the same scalars.
class Sampler {
public:
  Sampler(Operation *user, const IndexAnalysis &indices)
      : builder(user->getLoc(), user), indices(indices) {}

  /// Null if the tile depends on one that cannot be computed anew.
  Value sample(Value value, unsigned axis, int64_t step) {
    ArrayRef<int64_t> shape = shapeOf(value.getType());
    if (shape.empty() || shape[axis] == 1)
      return value;
    std::tuple key(value, axis, step);
    if (auto known = samples.find(key); known != samples.end())
      return known->second;
    Value result = value.getDefiningOp() ? rebuild(value.getDefiningOp(), axis, step) : Value();
    return samples[key] = result;
  }

private:
  Value rebuild(Operation *op, unsigned axis, int64_t step);
  Value rebuildElementwise(Operation *op, unsigned axis, int64_t step);
  Value fractionOf(Value run, unsigned axis, int64_t step, bool isSigned);

  Value constant(Type type, int64_t value) {
    return createScalarOrSplatConstant(builder, builder.getLoc(), type, value);
  }
  Value floorOf(Value value, int64_t divisor, bool isSigned) {
    if (!isSigned)
      return arith::DivUIOp::create(builder, value, constant(value.getType(), divisor));
    return arith::ShRSIOp::create(builder, value,
                                  constant(value.getType(), llvm::Log2_64(divisor)));
  }

  ImplicitLocOpBuilder builder;
  const IndexAnalysis &indices;
  DenseMap<std::tuple<Value, unsigned, int64_t>, Value> samples;
};

} // namespace

/// The sample of `run / step`, rounded down, as a run of its own. Null unless `run` counts up along
/// the whole axis from a multiple of `step`, and does not wrap.
Value Sampler::fractionOf(Value run, unsigned axis, int64_t step, bool isSigned) {
  IndexFacts facts = indices.factsOf(run);
  int64_t size = shapeOf(run.getType())[axis];
  const AxisFacts &along = facts.axes[axis];
  if (elementBits(run.getType()) < 32 || along.contiguity < size ||
      along.divisibility < (facts.isNonNegative() ? step : size))
    return {};
  Value first = sample(run, axis, size);
  if (!first)
    return {};
  RankedTensorType type = shortened(run.getType(), axis, step);
  Value count =
      RangeOp::create(builder, RankedTensorType::get(size / step, builder.getI32Type()), 0);
  if (!type.getElementType().isInteger(32))
    count = arith::ExtSIOp::create(builder, withElementType(count.getType(), type.getElementType()),
                                   count);
  SmallVector<int64_t> line(type.getRank(), 1);
  line[axis] = size / step;
  count = ReshapeOp::create(builder, type.clone(line), count);
  return arith::AddIOp::create(builder,
                               BroadcastOp::create(builder, type, floorOf(first, step, isSigned)),
                               BroadcastOp::create(builder, type, count));
}

Value Sampler::rebuildElementwise(Operation *op, unsigned axis, int64_t step) {
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp>(op)) {
    bool shifts = isa<arith::ShRSIOp>(op);
    int64_t amount = shifts ? llvm::Log2_64(step) : step;
    if (indices.factsOf(op->getOperand(1)).constant() == amount &&
        (!isa<arith::DivSIOp>(op) || indices.factsOf(op->getOperand(0)).isNonNegative()))
      if (Value fraction = fractionOf(op->getOperand(0), axis, step, shifts))
        return fraction;
  }
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(sample(operand, axis, step)))
      return {};
  // Both sides of a bound shrink too, so that the mask keeps its runs.
  if (auto compare = dyn_cast<arith::CmpIOp>(op);
      compare && compare.getPredicate() == arith::CmpIPredicate::slt &&
      indices.factsOf(compare.getRhs()).divisibility >= step)
    if (Value fraction = fractionOf(compare.getLhs(), axis, step, /*isSigned=*/true))
      operands = {fraction, floorOf(operands[1], step, /*isSigned=*/true)};
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(shortened(op->getResult(0).getType(), axis, step));
  return copy->getResult(0);
}

Value Sampler::rebuild(Operation *op, unsigned axis, int64_t step) {
  if (op->getNumResults() != 1 || !isMemoryEffectFree(op))
    return {};
  RankedTensorType type = shortened(op->getResult(0).getType(), axis, step);
  if (SplatElementsAttr uniform; matchPattern(op, m_Constant(&uniform)))
    return arith::ConstantOp::create(builder, uniform.resizeSplat(type));
  if (auto range = dyn_cast<RangeOp>(op))
    return arith::AddIOp::create(
        builder,
        arith::MulIOp::create(builder, RangeOp::create(builder, type, 0), constant(type, step)),
        constant(type, range.getStart()));
  // A promise about runs does not hold for a sample.
  if (auto hint = dyn_cast<HintOp>(op))
    return sample(hint.getSource(), axis, step);
  if (op->hasTrait<OpTrait::Elementwise>())
    return rebuildElementwise(op, axis, step);
  if (!isa<SplatOp, BroadcastOp, ReshapeOp, TransposeOp>(op))
    return {};

  int from = static_cast<int>(axis);
  if (auto transpose = dyn_cast<TransposeOp>(op))
    from = transpose.getOrder()[axis];
  if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    ArrayRef<int64_t> before = reshape.getSource().getType().getShape();
    from = reshapeSources(before, reshape.getType().getShape())[axis];
    if (from < 0 || before[from] != reshape.getType().getDimSize(axis))
      return {};
  }
  Value source = sample(op->getOperand(0), from, step);
  if (!source)
    return {};
  Operation *copy = builder.clone(*op);
  copy->setOperand(0, source);
  copy->getResult(0).setType(type);
  return copy->getResult(0);
}

static SetVector<Operation *> findFactorLoads(func::FuncOp kernel) {
  SetVector<Operation *> loads;
  kernel.walk([&](DotOp dot) {
    for (Value factor : {dot.getLhs(), dot.getRhs()})
      for (Operation *source : sourcesOfFactor(factor))
        if (auto load = dyn_cast<LoadOp>(source); load && !isFreshLoad(load))
          loads.insert(load);
  });
  return loads;
}

/// The axis along which a tile repeats most, and how often.
static std::pair<unsigned, int64_t> longestRepeat(Value tile, const IndexAnalysis &indices) {
  std::pair<unsigned, int64_t> longest(0, 1);
  for (auto [axis, along] : llvm::enumerate(indices.factsOf(tile).axes))
    if (along.constancy > longest.second)
      longest = {axis, along.constancy};
  return longest;
}

static bool compact(Operation *load, const IndexAnalysis &indices) {
  auto [axis, step] = longestRepeat(load->getResult(0), indices);
  if (step == 1)
    return false;
  Sampler sampler(load, indices);
  SmallVector<Value> operands;
  for (Value operand : load->getOperands())
    if (!operands.emplace_back(sampler.sample(operand, axis, step)))
      return false;

  auto whole = cast<RankedTensorType>(load->getResult(0).getType());
  RankedTensorType type = shortened(whole, axis, step);
  ImplicitLocOpBuilder builder(load->getLoc(), load);
  Operation *copy = builder.clone(*load);
  copy->setOperands(operands);
  Value tile = copy->getResult(0);
  tile.setType(type);
  if (type.getDimSize(axis) == 1) {
    tile = BroadcastOp::create(builder, whole, tile);
  } else {
    SmallVector<int64_t> shape(type.getShape());
    shape.insert(shape.begin() + axis + 1, 1);
    tile = ReshapeOp::create(builder, type.clone(shape), tile);
    shape[axis + 1] = step;
    tile = ReshapeOp::create(builder, whole, BroadcastOp::create(builder, type.clone(shape), tile));
  }
  load->getResult(0).replaceAllUsesWith(tile);
  return true;
}

bool mayHaveRepeatedLoads(func::FuncOp kernel) {
  SetVector<Operation *> loads = findFactorLoads(kernel);
  if (loads.empty())
    return false;
  IndexAnalysis indices(kernel);
  auto dividesRun = [&](Value value) {
    auto quotient = value.getDefiningOp<arith::DivSIOp>();
    return quotient && indices.factsOf(quotient.getLhs()).hasRuns() &&
           indices.factsOf(quotient.getRhs()).divisibility > 1;
  };
  return llvm::any_of(loads, [&](Operation *load) {
    return longestRepeat(load->getOperand(0), indices).second > 1 ||
           llvm::any_of(backwardSlice(load->getOperand(0), isPure), dividesRun);
  });
}

int64_t countRepeats(func::FuncOp kernel) {
  IndexAnalysis indices(kernel);
  int64_t count = 0;
  for (Operation *load : findFactorLoads(kernel))
    count += longestRepeat(load->getResult(0), indices).second;
  return count;
}

bool compactRepeatedLoads(func::FuncOp kernel) {
  SetVector<Operation *> loads = findFactorLoads(kernel);
  if (loads.empty())
    return false;
  IndexAnalysis indices(kernel);
  bool hasAny = false;
  for (Operation *load : loads)
    hasAny |= compact(load, indices);
  return hasAny;
}

} // namespace tritonc::tile
