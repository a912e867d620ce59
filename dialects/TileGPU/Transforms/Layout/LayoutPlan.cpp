// Every tile that is not free gets its layout from a seed: first the dots, whose instructions fix
// theirs, then global accesses from the largest down. A layout spreads from a seed to all that has
// none yet, along the data first and against it second. An access that it reaches takes it only if
// that beats coalescing. The layouts that an author has given come before all of these.

#include "TileGPU/Transforms/Layout/LayoutPlan.h"

#include "TileGPU/Analysis/Accesses.h"
#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/IR/Explicit.h"
#include "TileGPU/Transforms/Layout/LayoutRules.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Memory with one value for all its life may be read again wherever a layout is wanted.
static bool readsConstantMemory(Operation *op) {
  return isa<LocalLoadOp>(op) &&
         !isa_and_nonnull<ViewOp, SubviewOp>(op->getOperand(0).getDefiningOp());
}

/// A short line of integers, such as the rows of a gather. Loading it in each layout costs less
/// than moving the addresses and masks that are made of it.
static bool loadsFewIndices(Operation *op) {
  constexpr int64_t kMostIndices = 256;
  auto load = dyn_cast<tile::LoadOp>(op);
  return load && !isSynchronizing(load) && isa<IntegerType>(getElementTypeOrSelf(load.getType())) &&
         tile::elementBits(load.getType()) >= 32 && tile::shapeOf(load.getType()).size() == 1 &&
         tile::elementCount(load.getType()) <= kMostIndices;
}

TileOps::TileOps(func::FuncOp function) {
  bool hasDots = contains<MmaOp, WarpGroupMmaOp>(function);
  function.walk([&](Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), isTile) && llvm::none_of(op->getResultTypes(), isTile))
      return;
    bool needsOnlyFree = llvm::all_of(op->getOperands(), [&](Value operand) {
      return !isTile(operand.getType()) || free.contains(operand.getDefiningOp());
    });
    if (needsOnlyFree && op->getNumResults() == 1 &&
        (isPointwise(op) || readsConstantMemory(op) || (hasDots && loadsFewIndices(op))))
      free.insert(op);
  });
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!free.contains(op) &&
        (llvm::any_of(op->getOperandTypes(), isTile) || llvm::any_of(op->getResultTypes(), isTile)))
      fixed.push_back(op);
  });
}

LayoutPlan::LayoutPlan(Kernel &kernel, const TileOps &ops, const LayoutDecisions &decisions)
    : kernel(kernel), ops(ops), decisions(decisions) {
  if (isExplicit(kernel.function))
    for (Operation *op : ops.fixed)
      if (std::optional<Layout> given = givenLayout(op, ownShapeOf(op)); given && !isDot(op))
        assignOp(op, *given);
  seedDots();
  seedRest();
}

std::optional<Layout> LayoutPlan::wantedBy(OpOperand &operand) const {
  Operation *op = operand.getOwner();
  if (Value merge = mergeFedBy(operand))
    return layouts.at(merge);
  if (auto dot = dots.find(op); dot != dots.end())
    return std::array{dot->second.lhs, dot->second.rhs, dot->second.result, dot->second.lhsScale,
                      dot->second.rhsScale}[operand.getOperandNumber()];
  if (takesAnyLayout(operand))
    return std::nullopt;
  return operandLayout(op, own.at(op));
}

void LayoutPlan::offer(Operation *op, const Layout &layout) {
  Threads threads = kernel.threadsOf(op);
  bool declines = accessOf(op) != nullptr && !isGoodEnoughFor(op, layout, threads);
  assignOp(op, declines ? preferredLayout(op, threads) : layout);
}

void LayoutPlan::assignOp(Operation *op, const Layout &wanted) {
  Threads threads = kernel.threadsOf(op);
  Layout layout = legalLayout(op, wanted);
  own[op] = layout;
  for (Value result : op->getResults())
    if (isTile(result.getType())) {
      layouts[result] = resultLayout(op, layout, threads);
      forward.push_back(result);
    }
  for (OpOperand &operand : op->getOpOperands())
    if (isTile(operand.get().getType()))
      backward.push_back(&operand);
}

void LayoutPlan::assignMerge(Value merge, const Layout &layout) {
  if (layouts.contains(merge))
    return;
  for (Value name : namesOf(merge)) {
    layouts[name] = layout;
    forward.push_back(name);
  }
  llvm::append_range(backward, inputsOf(merge));
}

void LayoutPlan::spreadForward(Value value) {
  Layout layout = layouts.at(value);
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    if (Value merge = mergeFedBy(use))
      assignMerge(merge, layout);
    else if (isOpen(user) && !takesAnyLayout(use))
      if (std::optional<Layout> inferred = ownLayoutFromOperand(user, layout))
        offer(user, *inferred);
  }
}

void LayoutPlan::spreadBackward(OpOperand &operand) {
  std::optional<Layout> layout = wantedBy(operand);
  if (!layout || decisions.compactBroadcasts.contains(operand.getOwner()))
    return;
  Operation *source = operand.get().getDefiningOp();
  if (isa<tile::BroadcastOp>(operand.getOwner()) && source && isOpen(source))
    copyingBroadcasts.push_back(operand.getOwner());
  if (Value merge = mergeOf(operand.get()))
    assignMerge(merge, *layout);
  else if (isOpen(source))
    if (std::optional<Layout> inferred = ownLayoutFromResult(source, *layout))
      offer(source, *inferred);
}

void LayoutPlan::spread() {
  while (!forward.empty() || !backward.empty()) {
    if (!forward.empty()) {
      spreadForward(forward.front());
      forward.pop_front();
    } else {
      spreadBackward(*backward.front());
      backward.pop_front();
    }
  }
}

void LayoutPlan::seedDots() {
  for (Operation *op : ops.fixed) {
    if (auto dot = dyn_cast<tile::DotOp>(op))
      dots[op] = layoutsOf(dot, kernel);
    else if (auto dot = dyn_cast<MmaOp>(op))
      dots[op] = layoutsOf(dot, kernel);
    else if (auto dot = dyn_cast<WarpGroupMmaOp>(op))
      dots[op] = layoutsOf(dot, kernel);
    else
      continue;
    assignOp(op, dots[op].result);
    // A sum's layout wins over that of whatever else is added to it.
    if (op->getNumOperands() >= 3)
      if (Value merge = mergeOf(op->getOperand(2)))
        assignMerge(merge, dots[op].result);
  }
  spread();
}

void LayoutPlan::seedRest() {
  struct Seed {
    Operation *op;
    Layout layout;
    std::tuple<unsigned, bool, unsigned> rank;
  };
  SmallVector<Seed> ranked;
  for (Operation *op : ops.fixed) {
    if (!isOpen(op) || isControlFlow(op) || op->hasTrait<OpTrait::IsTerminator>())
      continue;
    Layout layout = preferredLayout(op, kernel.threadsOf(op));
    auto access = accessOf(op);
    unsigned run = access ? layout.runLength(AxisBits(ownShapeOf(op), access.getAxis())) : 0;
    ranked.push_back({op, layout, {layout.indexBits, access && access.getContiguous() > 1, run}});
  }
  llvm::stable_sort(ranked, [](const Seed &a, const Seed &b) { return a.rank > b.rank; });
  for (const Seed &seed : ranked)
    if (isOpen(seed.op)) {
      seeds.push_back(seed.op);
      auto decided = decisions.seeds.find(seed.op);
      assignOp(seed.op, decided == decisions.seeds.end() ? seed.layout : decided->second);
      spread();
    }

  auto settle = [&](Value value, Operation *op) {
    if (!isTile(value.getType()) || layouts.contains(value))
      return;
    Shape shape = tile::shapeOf(value.getType());
    assignMerge(mergeOf(value), blockedLayout(shape, shape.size() - 1, 1, kernel.threadsOf(op)));
    spread();
  };
  for (Operation *op : llvm::make_filter_range(ops.fixed, isControlFlow)) {
    for (Value result : op->getResults())
      settle(result, op);
    for (Value argument : op->getRegion(0).getArguments())
      settle(argument, op);
  }
}

} // namespace tritonc::tilegpu
