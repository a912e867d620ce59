#include "Shadows.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace tritonc::sanitize {

/// The operands whose elements the op only moves; none for any other op.
static MutableArrayRef<OpOperand> findMoved(Operation *op) {
  if (isa<tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp, tile::JoinOp,
          tile::SplitOp, tile::ItemOp, tile::HintOp>(op))
    return op->getOpOperands();
  if (isa<tile::GatherOp>(op))
    return op->getOpOperands().take_front();
  if (isa<arith::SelectOp>(op))
    return op->getOpOperands().drop_front();
  return {};
}

DataFlow::DataFlow(func::FuncOp kernel, function_ref<bool(OpOperand &)> passes) {
  kernel.getBody().walk([&](Operation *op) {
    if (op->getNumRegions())
      return connectRegions(op);
    MutableArrayRef<OpOperand> moved = findMoved(op);
    for (Value result : op->getResults())
      for (OpOperand &operand : moved.empty() ? op->getOpOperands() : moved)
        if (!moved.empty() || passes(operand))
          connect(operand.get(), result);
    if (isa<tile::GatherOp>(op) && passes(op->getOpOperand(1)))
      connect(op->getOperand(1), op->getResults());
  });
}

void DataFlow::connect(ValueRange from, ValueRange to) {
  for (auto [source, user] : llvm::zip(from, to)) {
    forward[source].push_back(user);
    backward[user].push_back(source);
  }
}

void DataFlow::connectRegions(Operation *op) {
  auto yielded = [&](unsigned region) -> ValueRange {
    return op->getRegion(region).front().back().getOperands();
  };
  ValueRange arguments = op->getRegion(0).getArguments();
  if (auto counted = dyn_cast<scf::ForOp>(op)) {
    connect(counted.getLowerBound(), counted.getInductionVar());
    connect(counted.getInitArgs(), arguments.drop_front());
    connect(yielded(0), arguments.drop_front());
    connect(arguments.drop_front(), op->getResults());
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    connect(op->getOperands(), arguments);
    connect(yielded(1), arguments);
    connect(yielded(0).drop_front(), loop.getAfterArguments());
    connect(yielded(0).drop_front(), op->getResults());
  } else if (isa<scf::IfOp>(op)) {
    for (unsigned region = 0; region < 2 && op->getNumResults(); ++region)
      connect(yielded(region), op->getResults());
  } else {
    connect(op->getOperands(), arguments);
    connect(yielded(0), op->getResults());
    if (isa<tile::MapOp>(op))
      return;
    connect(op->getOperands(), op->getResults());
    connect(op->getOperands(), arguments.drop_front(op->getNumOperands()));
    connect(yielded(0), arguments);
    connect(yielded(0), arguments.drop_front(op->getNumOperands()));
  }
}

static ValueSet follow(const DenseMap<Value, Values> &edges, ArrayRef<Value> starts) {
  ValueSet reached;
  for (Values work(starts); !work.empty();)
    if (Value value = work.pop_back_val(); reached.insert(value).second)
      work.append(edges.lookup(value));
  return reached;
}

ValueSet DataFlow::findUsers(ArrayRef<Value> values) const { return follow(forward, values); }
ValueSet DataFlow::findSources(ArrayRef<Value> values) const { return follow(backward, values); }

ValueSet DataFlow::findBetween(ArrayRef<Value> sources, ArrayRef<Value> users) const {
  ValueSet between = findUsers(sources);
  llvm::set_intersect(between, findSources(users));
  return between;
}

static SmallVector<Operation *> listOps(Block &block) {
  return llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
}

void Shadows::addShadows(func::FuncOp kernel, ValueSet values) {
  wanted = std::move(values);
  SmallVector<Operation *> ops = listOps(kernel.front());
  builder.setInsertionPointToStart(&kernel.front());
  for (Value parameter : kernel.getArguments())
    visitParameter(parameter);
  walk(ops);
}

Values Shadows::emptyShadow(Type model) { return Values(parts, fill(builder, model, width, 0)); }

Values Shadows::getShadow(Value value) {
  return hasShadow(value) ? shadows.at(value) : emptyShadow(value.getType());
}

Values Shadows::select(Bits condition, ValueRange ifTrue, ValueRange ifFalse) {
  Values chosen;
  for (auto [first, second] : llvm::zip_equal(ifTrue, ifFalse))
    chosen.push_back(condition.selectAny(first, second));
  return chosen;
}

void Shadows::walk(ArrayRef<Operation *> ops) {
  for (Operation *op : ops) {
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    if (auto counted = dyn_cast<scf::ForOp>(op)) {
      extendFor(counted);
    } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      extendWhile(loop);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      extendIf(branch);
    } else if (op->getNumRegions()) {
      extendCombiner(op);
    } else if (!findMoved(op).empty()) {
      move(op);
      if (auto gather = dyn_cast<tile::GatherOp>(op))
        visitGather(gather);
    } else {
      builder.setInsertionPointAfter(op);
      visit(op);
    }
  }
}

void Shadows::move(Operation *op) {
  MutableArrayRef<OpOperand> moved = findMoved(op);
  if (llvm::none_of(op->getResults(), [&](Value result) { return isWanted(result); }) ||
      llvm::none_of(moved, [&](OpOperand &operand) { return hasShadow(operand.get()); }))
    return;
  if (isa<tile::HintOp>(op))
    return setShadow(op->getResult(0), getShadow(op->getOperand(0)));
  auto sources =
      llvm::map_to_vector(moved, [&](OpOperand &operand) { return getShadow(operand.get()); });
  for (unsigned part = 0; part < parts; ++part) {
    Operation *twin = builder.clone(*op);
    for (auto [operand, source] : llvm::zip(moved, sources))
      twin->setOperand(operand.getOperandNumber(), source[part]);
    for (auto [result, shadow] : llvm::zip(op->getResults(), twin->getResults())) {
      shadow.setType(tile::withElementType(result.getType(), builder.getIntegerType(width)));
      shadows[result].push_back(shadow);
    }
  }
}

Shadows::Slots Shadows::findSlots(ArrayRef<ValueRange> lists) const {
  Slots slots;
  for (unsigned slot = 0; slot < lists[0].size(); ++slot)
    if (llvm::any_of(lists, [&](ValueRange list) { return isWanted(list[slot]); }))
      slots.push_back(slot);
  return slots;
}

Values Shadows::gather(ValueRange values, const Slots &slots) {
  Values flat;
  for (unsigned slot : slots)
    flat.append(getShadow(values[slot]));
  return flat;
}

void Shadows::scatter(ValueRange values, const Slots &slots, ValueRange flat) {
  for (auto [number, slot] : llvm::enumerate(slots))
    setShadow(values[slot], Values(flat.slice(number * parts, parts)));
}

/// Gives some of the block's own arguments, `values`, new ones as their shadows.
void Shadows::addArguments(Block &block, ValueRange values, const Slots &slots, unsigned at) {
  Values owners(values);
  Values added;
  for (unsigned slot : slots) {
    Type type = tile::withElementType(owners[slot].getType(), builder.getIntegerType(width));
    for (unsigned part = 0; part < parts; ++part)
      added.push_back(block.insertArgument(at++, type, owners[slot].getLoc()));
  }
  scatter(owners, slots, added);
}

/// The slots count from operand number `skipped` of the terminator.
void Shadows::walkAndYield(Block &block, const Slots &slots, unsigned skipped) {
  walk(listOps(block));
  Operation *end = &block.back();
  builder.setInsertionPoint(end);
  Values flat = gather(end->getOperands().drop_front(skipped), slots);
  end->insertOperands(end->getNumOperands(), flat);
}

/// Replaces the op by one with further operands, and with results for the shadows of `results`.
Operation *Shadows::extend(Operation *op, ValueRange operands, const Slots &results) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  state.addOperands(operands);
  for (unsigned slot : results)
    state.types.append(
        parts, tile::withElementType(op->getResult(slot).getType(), builder.getIntegerType(width)));
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  builder.setInsertionPoint(op);
  Operation *extended = builder.OpBuilder::create(state);
  ValueRange all = extended->getResults();
  scatter(all, results, all.drop_front(op->getNumResults()));
  op->replaceAllUsesWith(all.take_front(op->getNumResults()));
  op->erase();
  return extended;
}

void Shadows::extendFor(scf::ForOp loop) {
  Block &body = *loop.getBody();
  if (hasShadow(loop.getLowerBound()))
    setShadow(loop.getInductionVar(), getShadow(loop.getLowerBound()));
  Slots slots = findSlots({loop.getRegionIterArgs()});
  Values initial = gather(loop.getInitArgs(), slots);
  addArguments(body, loop.getRegionIterArgs(), slots, body.getNumArguments());
  walkAndYield(body, slots);
  extend(loop, initial, slots);
}

void Shadows::extendWhile(scf::WhileOp loop) {
  Block &before = *loop.getBeforeBody();
  Block &after = *loop.getAfterBody();
  Slots carried = findSlots({before.getArguments()});
  Slots passed = findSlots({after.getArguments(), loop.getResults()});
  Values initial = gather(loop.getInits(), carried);
  addArguments(before, before.getArguments(), carried, before.getNumArguments());
  addArguments(after, after.getArguments(), passed, after.getNumArguments());
  walkAndYield(before, passed, /*skipped=*/1);
  walkAndYield(after, carried);
  extend(loop, initial, passed);
}

void Shadows::extendIf(scf::IfOp branch) {
  Slots slots = findSlots({branch.getResults()});
  for (Region &region : branch->getRegions())
    if (!region.empty())
      walkAndYield(region.front(), slots);
  extend(branch, {}, slots);
}

void Shadows::extendCombiner(Operation *op) {
  Block &body = op->getRegion(0).front();
  unsigned count = op->getNumOperands();
  Values first(body.getArguments().take_front(count));
  Values second(body.getArguments().drop_front(count));
  bool isMap = isa<tile::MapOp>(op);
  Slots inputs = isMap ? findSlots({first}) : findSlots({first, second, op->getResults()});
  Slots outputs = isMap ? findSlots({op->getResults()}) : inputs;
  Values initial = gather(op->getOperands(), inputs);
  addArguments(body, first, inputs, count);
  if (!isMap)
    addArguments(body, second, inputs, body.getNumArguments());
  walkAndYield(body, outputs);
  op = extend(op, initial, outputs);
  builder.setLoc(op->getLoc());
  builder.setInsertionPointAfter(op);
  for (unsigned slot : outputs)
    leaveCombiner(shadows[op->getResult(slot)]);
}

} // namespace tritonc::sanitize
