// Layouts are assigned once, and never rewritten.
//
// A tile that is a pointwise function of scalars, ranges and buffers is *free*: it has no layout of
// its own, and is computed anew in each layout that a user wants. That covers addresses and masks.
//
// Every other tile gets its layout from a seed: first the dots, whose instructions fix theirs, then
// global accesses from the largest down. A layout spreads from a seed to all that has none yet,
// along the data first and against it second. An access that it reaches takes it only if that beats
// coalescing. Where two layouts meet, there is a conversion.

#include "TileGPU/Transforms/Dataflow.h"
#include "TileGPU/Transforms/DotPlans.h"
#include "TileGPU/Transforms/LayoutRules.h"
#include "TileGPU/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class LayoutAssigner {
public:
  explicit LayoutAssigner(GpuKernel &kernel) : kernel(kernel) {}
  void run();

private:
  void classify();
  void seedDots();
  void seedRest();
  void spread();
  void spreadForward(Value value);
  void spreadBackward(OpOperand &operand);
  void assignOp(Operation *op, Layout layout);
  void assignMerge(Value merge, const Layout &layout);
  bool isOpen(Operation *op) const { return !freeOps.contains(op) && !own.contains(op); }
  std::optional<Layout> wantedBy(OpOperand &operand);

  void rewrite();
  Value provide(Value value, const Layout &layout, Operation *user);

  GpuKernel &kernel;
  DenseSet<Operation *> freeOps;
  /// The other ops that touch tiles, in program order, with the terminators and loops.
  SmallVector<Operation *> fixedOps;
  DenseMap<Operation *, Layout> own;
  DenseMap<Operation *, DotLayouts> dots;
  DenseMap<Value, Layout> layouts;
  std::deque<Value> forward;
  std::deque<OpOperand *> backward;
  DenseMap<std::pair<Value, Type>, Value> provided;
};

} // namespace

static bool isTile(Type type) { return isa<RankedTensorType>(type); }

void LayoutAssigner::classify() {
  kernel.function.walk([&](Operation *op) {
    if (llvm::none_of(op->getOperandTypes(), isTile) && llvm::none_of(op->getResultTypes(), isTile))
      return;
    bool needsOnlyFree = llvm::all_of(op->getOperands(), [&](Value operand) {
      return !isTile(operand.getType()) || freeOps.contains(operand.getDefiningOp());
    });
    if (needsOnlyFree && op->getNumResults() == 1 && (isPointwise(op) || isa<ReadOp>(op)))
      freeOps.insert(op);
  });
  kernel.function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!freeOps.contains(op) &&
        (llvm::any_of(op->getOperandTypes(), isTile) || llvm::any_of(op->getResultTypes(), isTile)))
      fixedOps.push_back(op);
  });
}

std::optional<Layout> LayoutAssigner::wantedBy(OpOperand &operand) {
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

void LayoutAssigner::assignOp(Operation *op, Layout layout) {
  Threads threads = kernel.threadsOf(op);
  if (op->hasAttr(kAccessAttr) && !isGoodEnoughFor(op, layout, threads))
    layout = preferredLayout(op, threads);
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

void LayoutAssigner::assignMerge(Value merge, const Layout &layout) {
  if (layouts.contains(merge))
    return;
  for (Value name : namesOf(merge)) {
    layouts[name] = layout;
    forward.push_back(name);
  }
  llvm::append_range(backward, inputsOf(merge));
}

void LayoutAssigner::spreadForward(Value value) {
  Layout layout = layouts.at(value);
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    if (Value merge = mergeFedBy(use))
      assignMerge(merge, layout);
    else if (isOpen(user) && !takesAnyLayout(use))
      if (std::optional<Layout> inferred = ownLayoutFromOperand(user, layout))
        assignOp(user, *inferred);
  }
}

void LayoutAssigner::spreadBackward(OpOperand &operand) {
  std::optional<Layout> layout = wantedBy(operand);
  if (!layout)
    return;
  Operation *source = operand.get().getDefiningOp();
  if (Value merge = mergeOf(operand.get()))
    assignMerge(merge, *layout);
  else if (isOpen(source))
    if (std::optional<Layout> inferred = ownLayoutFromResult(source, *layout))
      assignOp(source, *inferred);
}

void LayoutAssigner::spread() {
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

void LayoutAssigner::seedDots() {
  for (Operation *op : fixedOps) {
    if (auto dot = dyn_cast<tile::DotOp>(op))
      dots[op] = layoutsOf(dot, kernel);
    else if (auto dot = dyn_cast<GroupDotOp>(op))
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

void LayoutAssigner::seedRest() {
  struct Seed {
    Operation *op;
    Layout layout;
    std::tuple<unsigned, bool, unsigned> rank;
  };
  SmallVector<Seed> seeds;
  for (Operation *op : fixedOps) {
    if (!isOpen(op) || isControlFlow(op) || op->hasTrait<OpTrait::IsTerminator>())
      continue;
    Layout layout = preferredLayout(op, kernel.threadsOf(op));
    auto access = op->getAttrOfType<AccessAttr>(kAccessAttr);
    unsigned run = access ? layout.runLength(AxisBits(ownShapeOf(op), access.getAxis())) : 0;
    seeds.push_back({op, layout, {layout.indexBits, access && access.getContiguous() > 1, run}});
  }
  llvm::stable_sort(seeds, [](const Seed &a, const Seed &b) { return a.rank > b.rank; });
  for (const Seed &seed : seeds)
    if (isOpen(seed.op)) {
      assignOp(seed.op, seed.layout);
      spread();
    }

  auto settle = [&](Value value, Operation *op) {
    if (!isTile(value.getType()) || layouts.contains(value))
      return;
    Shape shape = tile::shapeOf(value.getType());
    assignMerge(mergeOf(value), blockedLayout(shape, shape.size() - 1, 1, kernel.threadsOf(op)));
    spread();
  };
  for (Operation *op : llvm::make_filter_range(fixedOps, isControlFlow)) {
    for (Value result : op->getResults())
      settle(result, op);
    for (Value argument : op->getRegion(0).getArguments())
      settle(argument, op);
  }
}

/// `value` in `layout`. What is made for it goes in the value's block, just before the first user.
Value LayoutAssigner::provide(Value value, const Layout &layout, Operation *user) {
  RankedTensorType type = withLayout(value.getType(), layout);
  if (value.getType() == type)
    return value;
  if (Value known = provided.lookup({value, type}))
    return known;
  OpBuilder builder(value.getParentBlock()->findAncestorOpInBlock(*user));
  Operation *source = value.getDefiningOp();
  if (!freeOps.contains(source))
    return provided[{value, type}] = ConvertLayoutOp::create(builder, value.getLoc(), type, value);

  Operation *copy = builder.clone(*source);
  copy->getResult(0).setType(type);
  if (auto constant = dyn_cast<arith::ConstantOp>(copy))
    constant.setValueAttr(cast<DenseElementsAttr>(constant.getValue()).reshape(type));
  for (OpOperand &operand : copy->getOpOperands())
    if (isTile(operand.get().getType()))
      operand.set(provide(operand.get(), operandLayout(source, layout), copy));
  return provided[{value, type}] = copy->getResult(0);
}

void LayoutAssigner::rewrite() {
  for (auto &[value, layout] : layouts)
    value.setType(withLayout(value.getType(), layout));
  for (Operation *op : fixedOps)
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (!isTile(value.getType()))
        continue;
      std::optional<Layout> layout = wantedBy(operand);
      if (!layout && freeOps.contains(value.getDefiningOp())) {
        Shape shape = tile::shapeOf(value.getType());
        auto share = dyn_cast<ShareOp>(op);
        layout = blockedLayout(shape, share ? share.getType().getInnerAxis() : shape.size() - 1,
                               std::max(128 / tile::elementBits(value.getType()), 1U),
                               kernel.threadsOf(op));
      }
      if (layout)
        operand.set(provide(value, *layout, op));
    }
  eraseDeadCode(kernel.function);
}

void LayoutAssigner::run() {
  classify();
  seedDots();
  seedRest();
  rewrite();
}

void assignLayouts(GpuKernel &kernel) { LayoutAssigner(kernel).run(); }

} // namespace tritonc::tilegpu
