// In `p + rows[:, None] * s0 + cols[None, :] * s1`, one stride is nearly always 1. Programs list an
// array's strides in order, so the later argument is the likelier. The operands of a product also
// come transposed, as in `x @ w.T`.

#include "Tile/Transforms/UnitStrides.h"

#include "Tile/Analysis/IndexRules.h"
#include "Tile/Transforms/AccessWeights.h"

using namespace mlir;

namespace tritonc::tile {
namespace {

/// Each costs a variant.
constexpr size_t kMostArraysToTranspose = 4;

/// The kernel argument that every element of `value` equals.
std::optional<unsigned> repeatedArgument(Value value) {
  while (isa_and_nonnull<SplatOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, HintOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !isa<func::FuncOp>(argument.getOwner()->getParentOp()))
    return std::nullopt;
  return argument.getArgNumber();
}

bool keepsRuns(Operation *op) {
  return isa<AddPtrOp, SplatOp, BroadcastOp, ReshapeOp, TransposeOp, HintOp, PtrCastOp,
             arith::AddIOp, arith::ExtSIOp, arith::ExtUIOp>(op);
}

/// Packed values are indexed by a fraction of a run.
bool isRunOrFraction(Value index, const IndexAnalysis &indices) {
  while (isa_and_nonnull<BroadcastOp, ReshapeOp, arith::ExtSIOp>(index.getDefiningOp()))
    index = index.getDefiningOp()->getOperand(0);
  Operation *op = index.getDefiningOp();
  if (isa_and_nonnull<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp>(op) &&
      indices.factsOf(op->getOperand(1)).constant())
    index = op->getOperand(0);
  return indices.factsOf(index).hasRuns();
}

/// The arguments that multiply an index on its way into an address.
struct Strides {
  std::set<unsigned> ofRuns, ofOthers;
};

Strides findStrides(Value pointer, const IndexAnalysis &indices, bool mayBePacked) {
  Strides strides;
  for (Value value : backwardSlice(pointer, keepsRuns)) {
    auto product = value.getDefiningOp<arith::MulIOp>();
    for (unsigned side = 0; product && side < 2; ++side) {
      std::optional<unsigned> stride = repeatedArgument(product->getOperand(side));
      if (!stride)
        continue;
      Value index = product->getOperand(1 - side);
      bool isOfRun =
          indices.factsOf(index).hasRuns() || (mayBePacked && isRunOrFraction(index, indices));
      (isOfRun ? strides.ofRuns : strides.ofOthers).insert(*stride);
    }
  }
  return strides;
}

bool hasChainedDots(func::FuncOp kernel) {
  auto isChained = [](DotOp dot) {
    for (Value factor : {dot.getLhs(), dot.getRhs()})
      if (llvm::any_of(sourcesOfFactor(factor), llvm::IsaPred<DotOp>))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return kernel.walk(isChained).wasInterrupted();
}

/// An access none of whose axes is known to be contiguous.
struct StridedAccess : WeighedAccess {
  std::set<unsigned> strides;
  /// The parameter after its last stride is a further one, along which the tile does not reach.
  bool isDoubtful = false;
};

/// Takes one stride of each access as 1, and its others as larger. Accesses with a choice go first:
/// a column of a matrix has only one stride, and that is not 1.
StrideGuess chooseUnits(ArrayRef<StridedAccess> accesses, std::set<unsigned> larger,
                        function_ref<bool(const StridedAccess &)> isTransposed = {}) {
  std::set<unsigned> units, ofCore;
  for (const StridedAccess &access : accesses) {
    auto open =
        llvm::filter_to_vector(access.strides, [&](unsigned s) { return !larger.contains(s); });
    if (open.empty())
      continue;
    const auto *unit = llvm::find_if(open, [&](unsigned s) { return units.contains(s); });
    if (unit == open.end()) {
      unit -= open.size() > 1 && isTransposed && isTransposed(access) ? 2 : 1;
      larger.insert(open.begin(), open.end());
      larger.erase(*unit);
      units.insert(*unit);
    }
    if (access.weight == Weight::Core)
      ofCore.insert(*unit);
  }
  return {units, ofCore};
}

/// How far apart neighbours along `axis` are likely to be: constant strides by their size, then
/// arguments from the last to the first. Nothing if no stride is seen.
std::optional<std::pair<bool, int64_t>> distanceAlong(Value pointer, unsigned axis,
                                                      const IndexAnalysis &indices) {
  std::optional<std::pair<bool, int64_t>> least;
  SetVector<std::pair<Value, int>> terms;
  terms.insert({pointer, axis});
  for (size_t next = 0; next < terms.size(); ++next) {
    auto [value, along] = terms[next];
    Operation *op = value.getDefiningOp();
    ArrayRef<int64_t> shape = shapeOf(value.getType());
    if (!op || along < 0 || indices.factsOf(value).axes[along].constancy == shape[along])
      continue;
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      along = reshapeSources(reshape.getSource().getType().getShape(), shape)[along];
    else if (auto transpose = dyn_cast<TransposeOp>(op))
      along = transpose.getOrder()[along];
    for (Value operand : op->getOperands()) {
      std::optional<std::pair<bool, int64_t>> distance;
      if (keepsRuns(op) && !isa<SplatOp>(op))
        terms.insert({operand, along});
      else if (!isa<arith::MulIOp>(op))
        break;
      else if (std::optional<int64_t> step = indices.factsOf(operand).constant(); step > 0)
        distance = {false, *step};
      else if (std::optional<unsigned> argument = repeatedArgument(operand))
        distance = {true, -int64_t{*argument}};
      if (distance && (!least || distance < least))
        least = distance;
    }
  }
  return least;
}

} // namespace

std::vector<StrideGuess> guessUnitStrides(func::FuncOp kernel) {
  IndexAnalysis indices(kernel);
  std::set<unsigned> larger;
  for (BlockArgument argument : kernel.getArguments())
    if (indices.factsOf(argument).divisibility > 1 || argument.getType().isInteger(1) ||
        kernel.getArgAttr(argument.getArgNumber(), kSettledAttr))
      larger.insert(argument.getArgNumber());

  SmallVector<StridedAccess> strided;
  for (const WeighedAccess &access : weighAccesses(kernel, indices)) {
    auto [strides, others] = findStrides(access.pointer, indices, access.loadsFactor());
    bool isDoubtful = !strides.empty() && others.contains(*strides.rbegin() + 1);
    if (indices.describeAccess(access.pointer, {}).contiguous > 1)
      larger.merge(strides);
    // A wrong guess about a few scales or gates would cost the large accesses their variant.
    else if (!isDoubtful || access.weight != Weight::Minor)
      strided.push_back({access, strides, isDoubtful});
  }
  llvm::stable_sort(strided, [](const StridedAccess &a, const StridedAccess &b) {
    return std::pair(a.strides.size(), a.strides) > std::pair(b.strides.size(), b.strides);
  });

  std::vector<StrideGuess> guesses = {chooseUnits(strided, larger)};
  auto add = [&](bool isLikely, function_ref<bool(const StridedAccess &)> isTransposed) {
    StrideGuess guess = chooseUnits(strided, larger, isTransposed);
    if (llvm::none_of(guesses,
                      [&](const StrideGuess &other) { return other.ofCore == guess.ofCore; }))
      guesses.push_back({isLikely ? guess.ofAll : std::nullopt, guess.ofCore});
  };
  // A kernel in which one product feeds another has too many operands to try each way round.
  if (!hasChainedDots(kernel))
    for (std::array<bool, 2> sides : {std::array{false, true}, {true, false}, {true, true}})
      add(true, [&](const StridedAccess &access) {
        return (sides[0] && access.isFactor[0]) || (sides[1] && access.isFactor[1]);
      });
  // With few large arrays, any one may be the odd one out, as in a cast that transposes.
  std::set<std::set<unsigned>> arrays;
  for (const StridedAccess &access : strided)
    if (access.weight == Weight::Core && access.strides.size() > 1)
      arrays.insert(access.strides);
  if (arrays.size() <= kMostArraysToTranspose && !hasChainedDots(kernel)) {
    for (const std::set<unsigned> &array : arrays)
      add(false, [&](const StridedAccess &access) { return access.strides == array; });
    add(false, [](const StridedAccess &) { return true; });
  }

  // If every array is dense in the order of its strides, a doubtful access has no runs at all.
  llvm::erase_if(strided, [](const StridedAccess &access) { return access.isDoubtful; });
  std::set<unsigned> certain = chooseUnits(strided, larger).ofCore;
  if (certain != guesses.front().ofCore)
    guesses.push_back({std::nullopt, certain});
  return guesses;
}

std::optional<unsigned> guessClosestAxis(Value pointer, const IndexAnalysis &indices) {
  std::optional<unsigned> closest;
  std::pair<bool, int64_t> least;
  for (auto [axis, size] : llvm::enumerate(shapeOf(pointer.getType()))) {
    if (indices.factsOf(pointer).axes[axis].constancy == size)
      continue;
    std::optional<std::pair<bool, int64_t>> distance = distanceAlong(pointer, axis, indices);
    if (!distance || (closest && distance->first != least.first))
      return std::nullopt;
    if (!closest || *distance <= least)
      std::tie(closest, least) = std::pair(axis, *distance);
  }
  return closest;
}

} // namespace tritonc::tile
