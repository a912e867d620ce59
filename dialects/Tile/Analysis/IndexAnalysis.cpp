#include "Tile/Analysis/IndexAnalysis.h"

#include "Tile/Analysis/IndexRules.h"
#include "Tile/IR/TileDialect.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using llvm::ConstantRange;

namespace tritonc::tile {
namespace {

/// Walks a kernel in order. A loop starts from the facts of its first iteration, and is walked
/// again until what it yields adds nothing to them.
class Propagation {
public:
  explicit Propagation(DenseMap<Value, IndexFacts> &facts) : facts(facts) {}

  void visit(Block &block) {
    for (Operation &op : block)
      llvm::TypeSwitch<Operation *>(&op)
          .Case<scf::ForOp, scf::WhileOp, scf::IfOp>([&](auto control) { visitControl(control); })
          .Default([&](Operation *other) { visitPlain(other); });
  }

private:
  IndexFacts get(Value value) const {
    auto found = facts.find(value);
    return found == facts.end() ? IndexFacts::unknown(value.getType()) : found->second;
  }

  void set(Value value, IndexFacts known) { facts[value] = std::move(known); }

  void copy(ValueRange targets, ValueRange sources) {
    for (auto [target, source] : llvm::zip(targets, sources))
      set(target, get(source));
  }

  /// Weakens the facts of `carried` to cover `incoming`, and says whether they changed. They
  /// survive from the last walk of an outer loop, so that nested loops take no exponential time.
  bool merge(ValueRange carried, ValueRange incoming) {
    bool changed = false;
    for (auto [value, source] : llvm::zip(carried, incoming)) {
      auto [known, isFirst] = facts.try_emplace(value, get(source));
      IndexFacts merged = IndexFacts::either(known->second, get(source));
      if (merged.range != known->second.range)
        merged.range = ConstantRange::getFull(merged.range.getBitWidth());
      changed |= merged != known->second;
      known->second = merged;
    }
    return changed;
  }

  IndexFacts inductionFacts(scf::ForOp loop) const {
    IndexFacts lower = get(loop.getLowerBound()), upper = get(loop.getUpperBound());
    IndexFacts result = IndexFacts::unknown(loop.getInductionVar().getType());
    result.divisibility = std::min(lower.divisibility, get(loop.getStep()).divisibility);
    APInt first = lower.range.getSignedMin(), end = upper.range.getSignedMax();
    if (loop.getUnsignedCmp() || first.sge(end))
      return result;
    APInt last = end - 1;
    last.clearLowBits(std::min(llvm::Log2_64(result.divisibility), last.getBitWidth() - 1));
    if (first.sle(last))
      result.range = ConstantRange::getNonEmpty(first, last + 1);
    return result;
  }

  void visitControl(scf::ForOp loop) {
    set(loop.getInductionVar(), inductionFacts(loop));
    merge(loop.getRegionIterArgs(), loop.getInitArgs());
    do
      visit(*loop.getBody());
    while (merge(loop.getRegionIterArgs(), loop.getYieldedValues()));
    copy(loop.getResults(), loop.getRegionIterArgs());
  }

  void visitControl(scf::WhileOp loop) {
    merge(loop.getBeforeArguments(), loop.getInits());
    do {
      visit(*loop.getBeforeBody());
      copy(loop.getAfterArguments(), loop.getConditionOp().getArgs());
      visit(*loop.getAfterBody());
    } while (merge(loop.getBeforeArguments(), loop.getYieldOp().getResults()));
    copy(loop.getResults(), loop.getConditionOp().getArgs());
  }

  void visitControl(scf::IfOp branch) {
    visitRegions(branch);
    for (auto [index, result] : llvm::enumerate(branch.getResults()))
      set(result, IndexFacts::either(get(branch.thenYield().getOperand(index)),
                                     get(branch.elseYield().getOperand(index))));
  }

  void visitRegions(Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        visit(block);
  }

  void visitPlain(Operation *op) {
    visitRegions(op);
    if ((op->getNumResults() != 1 && !isa<SplitOp>(op)) ||
        !isa<IntegerType, FloatType, PointerType>(getElementTypeOrSelf(op->getResult(0))))
      return;
    SmallVector<IndexFacts, 3> operands;
    for (Value operand : op->getOperands()) {
      while (isa<HintOp>(op) && operand.getDefiningOp<HintOp>())
        operand = operand.getDefiningOp()->getOperand(0);
      operands.push_back(get(operand));
    }
    for (Value result : op->getResults())
      set(result, inferFacts(op, operands));
  }

  DenseMap<Value, IndexFacts> &facts;
};

/// The values that control flow may pass to `value`; none if it does not come from control flow.
SmallVector<Value, 2> incomingValues(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  unsigned index = argument ? argument.getArgNumber() : cast<OpResult>(value).getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(owner); loop && value != loop.getInductionVar()) {
    index -= argument ? 1 : 0;
    return {loop.getInitArgs()[index], loop.getYieldedValues()[index]};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(owner)) {
    if (argument && argument.getOwner() == loop.getBeforeBody())
      return {loop.getInits()[index], loop.getYieldOp().getOperand(index)};
    return {loop.getConditionOp().getArgs()[index]};
  }
  if (auto branch = dyn_cast<scf::IfOp>(owner))
    return {branch.thenYield().getOperand(index), branch.elseYield().getOperand(index)};
  return {};
}

bool holdsPointers(Value value) { return isa<PointerType>(getElementTypeOrSelf(value)); }

/// The pointers that `pointer` is made from; none if that is not known.
SmallVector<Value, 2> pointerSources(Value pointer) {
  Operation *op = pointer.getDefiningOp();
  if (op && op->getNumRegions() == 0 && isPure(op) && !isa<InlineAsmOp, LibraryCallOp>(op))
    return llvm::filter_to_vector<2>(op->getOperands(), holdsPointers);
  return incomingValues(pointer);
}

} // namespace

IndexAnalysis::IndexAnalysis(func::FuncOp kernel) {
  for (BlockArgument argument : kernel.getArguments()) {
    IndexFacts known = IndexFacts::unknown(argument.getType());
    known.divisibility = known.unit;
    if (auto hint =
            kernel.getArgAttrOfType<IntegerAttr>(argument.getArgNumber(), kDivisibilityAttr))
      known.divisibility = std::max(known.unit, divisibilityOf(hint.getValue().getSExtValue()));
    facts[argument] = known;
  }
  if (!kernel.isExternal())
    Propagation(facts).visit(kernel.front());
}

IndexFacts IndexAnalysis::factsOf(Value value) const {
  auto found = facts.find(value);
  return found == facts.end() ? IndexFacts::unknown(value.getType()) : found->second;
}

AccessShape IndexAnalysis::describeAccess(Value pointer, Value mask) const {
  IndexFacts addresses = factsOf(pointer);
  AccessShape best;
  for (auto [axis, size] : llvm::enumerate(shapeOf(pointer.getType()))) {
    const AxisFacts &along = addresses.axes[axis];
    int64_t aligned = std::clamp<int64_t>(along.divisibility / addresses.unit, 1, along.contiguity);
    if (size > 1 &&
        std::pair(along.likelyContiguity, aligned) >= std::pair(best.contiguous, best.aligned))
      best = {.axis = static_cast<unsigned>(axis),
              .contiguous = along.likelyContiguity,
              .aligned = aligned,
              .maskRun = mask ? factsOf(mask).axes[axis].constancy : size};
  }
  return best;
}

Value rootPointer(Value pointer) {
  Value root;
  llvm::SmallSetVector<Value, 16> reached;
  reached.insert(pointer);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    SmallVector<Value, 2> sources = pointerSources(value);
    reached.insert_range(sources);
    if (!sources.empty())
      continue;
    if (root || value.getDefiningOp() || !isa<func::FuncOp>(value.getParentBlock()->getParentOp()))
      return {};
    root = value;
  }
  return root;
}

} // namespace tritonc::tile
