// Loops often spare their whole tiles the mask, which keeps the load from running ahead of a dot:
//
//   if last { load p if m } else { load p }     ->     load p if (last ? m : true)

#include "Tile/IR/Atomics.h"
#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/IR/OperationSupport.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_MERGEBRANCHLOADS
#include "Tile/Transforms/Passes.h.inc"

namespace {

/// The loads of a block; nothing if it has an op that is dear or wrong to run in vain.
std::optional<SmallVector<LoadOp>> onlyLoadsOf(Block &block) {
  SmallVector<LoadOp> loads;
  for (Operation &op : block.without_terminator()) {
    bool isPointwise = op.hasTrait<OpTrait::Elementwise>() ||
                       isa<SplatOp, BroadcastOp, ReshapeOp, TransposeOp, RangeOp>(op);
    if (auto load = dyn_cast<LoadOp>(op); load && !isFreshLoad(load))
      loads.push_back(load);
    // A hint may hold only on its own side.
    else if (!isPointwise || !isPure(&op) || isa<HintOp>(op))
      return std::nullopt;
  }
  return loads;
}

/// Whether the two branches compute a value alike.
bool areEqual(Value a, Value b, DenseSet<std::pair<Value, Value>> &equal) {
  if (a == b || equal.contains({a, b}))
    return true;
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  auto compare = [&](Value x, Value y) { return success(areEqual(x, y, equal)); };
  return first && second && first->getNumResults() == 1 && first->getNumRegions() == 0 &&
         isPure(first) &&
         OperationEquivalence::isEquivalentTo(first, second, compare, nullptr,
                                              OperationEquivalence::IgnoreLocations) &&
         equal.insert({a, b}).second;
}

void merge(scf::IfOp branch) {
  if (branch.getNumResults() == 0 || !branch->getParentOfType<scf::ForOp>() ||
      branch->getBlock()->getOps<DotOp>().empty())
    return;
  auto firsts = onlyLoadsOf(*branch.thenBlock()), seconds = onlyLoadsOf(*branch.elseBlock());
  DenseSet<std::pair<Value, Value>> equal;
  if (!firsts || !seconds || firsts->size() != 1 || seconds->size() != 1 ||
      !areEqual(firsts->front().getPointer(), seconds->front().getPointer(), equal))
    return;
  LoadOp first = firsts->front(), second = seconds->front();
  if (!isa<IntegerType, FloatType>(getElementTypeOrSelf(first.getType())))
    return;

  auto hoistUpTo = [&](Block *block, Operation *end) {
    while (&block->front() != end)
      block->front().moveBefore(branch);
  };
  hoistUpTo(branch.thenBlock(), first);
  hoistUpTo(branch.elseBlock(), second);
  ImplicitLocOpBuilder builder(first.getLoc(), branch);
  auto choose = [&](Value a, Value b) -> Value {
    return arith::SelectOp::create(builder, branch.getCondition(), a, b);
  };
  auto orConstant = [&](Value given, TypedAttr otherwise) -> Value {
    return given ? given : arith::ConstantOp::create(builder, otherwise);
  };
  TypedAttr all = builder.getOneAttr(withElementType(first.getType(), builder.getI1Type()));
  Value mask = choose(orConstant(first.getMask(), all), orConstant(second.getMask(), all));
  Value other = first.getMask() ? first.getOther() : second.getOther();
  if (first.getMask() && second.getMask() && first.getOther() != second.getOther()) {
    TypedAttr zero = builder.getZeroAttr(first.getType());
    other = choose(orConstant(first.getOther(), zero), orConstant(second.getOther(), zero));
  }
  first.getMaskMutable().assign(mask);
  if (other)
    first.getOtherMutable().assign(other);
  else
    first.getOtherMutable().clear();
  second.replaceAllUsesWith(first.getResult());
  second.erase();

  hoistUpTo(branch.thenBlock(), branch.thenYield());
  hoistUpTo(branch.elseBlock(), branch.elseYield());
  for (auto [result, a, b] : llvm::zip(branch.getResults(), branch.thenYield().getOperands(),
                                       branch.elseYield().getOperands()))
    result.replaceAllUsesWith(choose(a, b));
  branch.erase();
}

struct MergeBranchLoads : impl::MergeBranchLoadsBase<MergeBranchLoads> {
  void runOnOperation() override { getOperation()->walk(merge); }
};

} // namespace

} // namespace tritonc::tile
