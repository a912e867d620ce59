// In `p + rows[:, None] * s0 + cols[None, :] * s1`, one stride is nearly always 1. Programs list an
// array's strides in order, so the later argument is the likelier. The operands of a product also
// come transposed, as in `x @ w.T`.

#include "Tile/Transforms/UnitStrides.h"

#include "Tile/Analysis/IndexAnalysis.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tritonc::tile {
namespace {

/// The values that `root` is computed from, through the ops that `follows` accepts.
SetVector<Value> backwardSlice(Value root, function_ref<bool(Operation *)> follows) {
  SetVector<Value> slice;
  slice.insert(root);
  for (size_t next = 0; next < slice.size(); ++next)
    if (Operation *op = slice[next].getDefiningOp(); op && follows(op))
      slice.insert_range(op->getOperands());
  return slice;
}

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

/// The arguments that multiply an index on its way into an address.
struct Strides {
  std::set<unsigned> ofRuns, ofOthers;
};

Strides findStrides(Value pointer, const IndexAnalysis &indices) {
  auto keepsRuns = [](Operation *op) {
    return isa<AddPtrOp, SplatOp, BroadcastOp, ReshapeOp, TransposeOp, HintOp, PtrCastOp,
               arith::AddIOp, arith::ExtSIOp, arith::ExtUIOp>(op);
  };
  Strides strides;
  for (Value value : backwardSlice(pointer, keepsRuns)) {
    auto product = value.getDefiningOp<arith::MulIOp>();
    for (unsigned side = 0; product && side < 2; ++side) {
      std::optional<unsigned> stride = repeatedArgument(product->getOperand(side));
      if (!stride)
        continue;
      bool isOfRun = indices.factsOf(product->getOperand(1 - side)).hasRuns();
      (isOfRun ? strides.ofRuns : strides.ofOthers).insert(*stride);
    }
  }
  return strides;
}

/// The loads that feed one side of the kernel's products. A kernel in which one product feeds
/// another has too many operands to try each way round, and is given none.
std::array<DenseSet<Operation *>, 2> findDotOperands(func::FuncOp kernel) {
  std::array<DenseSet<Operation *>, 2> sides;
  WalkResult walk = kernel.walk([&](DotOp dot) {
    for (auto [side, loads] : llvm::enumerate(sides))
      for (Value value : backwardSlice(dot->getOperand(side), isPure)) {
        if (value.getDefiningOp<DotOp>())
          return WalkResult::interrupt();
        if (auto load = value.getDefiningOp<LoadOp>();
            load &&
            elementCount(load.getType()) * 8 >= elementCount(dot->getOperand(side).getType()))
          loads.insert(load);
      }
    return WalkResult::advance();
  });
  return walk.wasInterrupted() ? decltype(sides){} : sides;
}

/// An access none of whose axes is known to be contiguous.
struct StridedAccess {
  Operation *op;
  std::set<unsigned> strides;
};

/// Takes one stride of each access as 1, and its others as larger. Accesses with a choice go first:
/// a column of a matrix has only one stride, and that is not 1.
std::set<unsigned> chooseUnits(ArrayRef<StridedAccess> accesses, std::set<unsigned> larger,
                               const DenseSet<Operation *> &transposed) {
  std::set<unsigned> units;
  for (const auto &[op, strides] : accesses) {
    auto open = llvm::filter_to_vector(strides, [&](unsigned s) { return !larger.contains(s); });
    if (open.empty() || llvm::any_of(open, [&](unsigned s) { return units.contains(s); }))
      continue;
    unsigned unit = open[open.size() - (open.size() > 1 && transposed.contains(op) ? 2 : 1)];
    larger.insert(open.begin(), open.end());
    larger.erase(unit);
    units.insert(unit);
  }
  return units;
}

} // namespace

int64_t minorSize(ArrayRef<Access> accesses) {
  constexpr int64_t kMinorRatio = 16;
  int64_t largest = 0;
  for (const Access &access : accesses)
    largest = std::max(largest, elementCount(access.pointer.getType()));
  return largest / kMinorRatio;
}

std::vector<std::set<unsigned>> guessUnitStrides(func::FuncOp kernel) {
  IndexAnalysis indices(kernel);
  std::set<unsigned> larger;
  for (BlockArgument argument : kernel.getArguments())
    if (indices.factsOf(argument).divisibility > 1 || argument.getType().isInteger(1))
      larger.insert(argument.getArgNumber());

  SmallVector<StridedAccess> strided;
  SmallVector<Access> accesses = collectAccesses(kernel);
  int64_t minor = minorSize(accesses);
  for (const Access &access : accesses) {
    auto [strides, others] = findStrides(access.pointer, indices);
    // A wrong guess about a few scales or gates would cost the large accesses their variant.
    bool isDoubtful = elementCount(access.pointer.getType()) <= minor && !strides.empty() &&
                      others.contains(*strides.rbegin() + 1);
    if (indices.describeAccess(access.pointer, {}).contiguous > 1)
      larger.merge(strides);
    else if (!isDoubtful)
      strided.push_back({access.op, strides});
  }
  llvm::sort(strided, [](const StridedAccess &a, const StridedAccess &b) {
    return std::pair(a.strides.size(), a.strides) > std::pair(b.strides.size(), b.strides);
  });

  auto [left, right] = findDotOperands(kernel);
  DenseSet<Operation *> both = left;
  both.insert_range(right);
  std::vector<std::set<unsigned>> guesses;
  for (const DenseSet<Operation *> &transposed : {{}, right, left, both})
    if (std::set<unsigned> units = chooseUnits(strided, larger, transposed);
        !llvm::is_contained(guesses, units))
      guesses.push_back(units);
  return guesses;
}

} // namespace tritonc::tile
