// With a distance of 1, and `load` early:       With `use` late:
//
//   x = load(first)                               x = make(first)
//   for i {                                       for i from the second {
//     next = load(i + step)                         next = make(i)
//     use(x); x = next                              use(x); x = next
//   }                                             }
//                                                 use(x)
//
// A counter is never compared after an addition that may wrap: `end - i > step` says whether the
// loop goes on.

#include "TileGPU/Transforms/Schedule/ExpandPipeline.h"

#include "TileGPU/Analysis/Dataflow.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Whether `loop`, which reaches `index`, also reaches `index + distance`.
static Value buildGoesOn(OpBuilder &builder, scf::ForOp loop, Value index, Value distance) {
  Value left = arith::SubIOp::create(builder, loop.getLoc(), loop.getUpperBound(), index);
  return arith::CmpIOp::create(builder, loop.getLoc(), arith::CmpIPredicate::ugt, left, distance);
}

/// The counter that follows `index`, or the loop's end if there is none.
static Value buildNextOrEnd(OpBuilder &builder, scf::ForOp loop, Value index) {
  Value goesOn = buildGoesOn(builder, loop, index, loop.getStep());
  Value next = arith::AddIOp::create(builder, loop.getLoc(), index, loop.getStep());
  return arith::SelectOp::create(builder, loop.getLoc(), goesOn, next, loop.getUpperBound());
}

static Value buildRuns(OpBuilder &builder, scf::ForOp loop) {
  return buildIsBefore(builder, loop.getLoc(), loop, loop.getLowerBound(), loop.getUpperBound());
}

namespace {

class EarlyExpander {
public:
  EarlyExpander(scf::ForOp loop, const EarlySchedule &schedule);
  scf::ForOp run();

private:
  using Group = EarlySchedule::Group;

  /// The loop's ops that `ops` need, in their order. Adds to `carried` what they need of that.
  SmallVector<Operation *> needsOf(ArrayRef<Operation *> ops);
  /// Emits a group for the iteration that `mapping` stands for, and gives its results.
  SmallVector<Value> emit(const Group &group, IRMapping &mapping, Value exists);
  SmallVector<Value> emitAt(const Group &group, Value counter, Value exists = nullptr);
  SmallVector<Value> emitFirst(const Group &group);
  /// `state` is the counter and the carried values of the iteration to emit.
  SmallVector<Value> emitIfLeft(ValueRange state);
  void expandInRegisters();
  void expandWithBranch();
  void carry(ValueRange initial, const NewYieldValuesFn &yield);

  scf::ForOp loop;
  const EarlySchedule &schedule;
  IRRewriter builder;
  Location location;
  DenseMap<Operation *, unsigned> positions;
  llvm::SetVector<BlockArgument> carried;
};

class LateExpander {
public:
  LateExpander(scf::ForOp loop, const LateSchedule &schedule);
  void run();

private:
  /// A state is the loop's carried values, and then the late ops' inputs.
  SmallVector<Value> emitIteration(OpBuilder &builder, Value counter, ValueRange carried,
                                   ValueRange lateInputs);
  Value emitLate(OpBuilder &builder, ValueRange lateInputs);
  SmallVector<Value> emitPeeled(OpBuilder &builder);

  scf::ForOp loop;
  const LateSchedule &schedule;
  Value result;
  llvm::SetVector<Value> inputs;
};

} // namespace

//===--- Early ops --------------------------------------------------------===//

EarlyExpander::EarlyExpander(scf::ForOp loop, const EarlySchedule &schedule)
    : loop(loop), schedule(schedule), builder(loop), location(loop.getLoc()) {
  loop.walk([&](Operation *op) { positions.try_emplace(op, positions.size()); });
}

SmallVector<Operation *> EarlyExpander::needsOf(ArrayRef<Operation *> ops) {
  llvm::SetVector<Operation *> found;
  DenseSet<Value> seen;
  SmallVector<Value> pending;
  auto addOperands = [&](Operation *op) {
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (!op->isAncestor(operand.getParentBlock()->getParentOp()))
          pending.push_back(operand);
    });
  };
  llvm::for_each(ops, addOperands);
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (value == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(value))
      continue;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      carried.insert(argument);
      if (seen.insert(argument).second)
        pending.push_back(loop.getTiedLoopYieldedValue(argument)->get());
    } else if (found.insert(value.getDefiningOp())) {
      addOperands(found.back());
    }
  }
  SmallVector<Operation *> needs = found.takeVector();
  llvm::sort(needs, [&](Operation *a, Operation *b) { return positions.at(a) < positions.at(b); });
  return needs;
}

static void restrictMask(OpBuilder &builder, Operation *access, Value exists) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(access);
  Type type = tile::withElementType(access->getOperand(0).getType(), builder.getI1Type());
  if (isa<RankedTensorType>(type))
    exists = tile::SplatOp::create(builder, access->getLoc(), type, exists);
  llvm::TypeSwitch<Operation *>(access).Case<tile::LoadOp, PrefetchOp>([&](auto op) {
    if (op.getMask())
      exists = arith::AndIOp::create(builder, op.getLoc(), exists, op.getMask());
    op.getMaskMutable().assign(exists);
  });
}

SmallVector<Value> EarlyExpander::emit(const Group &group, IRMapping &mapping, Value exists) {
  auto emitNeedsOf = [&](ArrayRef<Operation *> ops) {
    for (Operation *need : needsOf(ops))
      if (!mapping.contains(need))
        builder.clone(*need, mapping);
  };
  // The steps of a ring stay together, so that a slot is not held while addresses are computed.
  if (schedule.end == EarlySchedule::End::Branch)
    emitNeedsOf(group.ops);
  SmallVector<Value> results;
  for (Operation *op : group.ops) {
    emitNeedsOf(op);
    Operation *copy = builder.clone(*op, mapping);
    if (exists)
      restrictMask(builder, copy, exists);
    llvm::append_range(results, copy->getResults());
  }
  return results;
}

SmallVector<Value> EarlyExpander::emitAt(const Group &group, Value counter, Value exists) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), counter);
  return emit(group, mapping, exists);
}

SmallVector<Value> EarlyExpander::emitFirst(const Group &group) {
  Value runs = buildRuns(builder, loop);
  if (schedule.end == EarlySchedule::End::Mask)
    return emitAt(group, loop.getLowerBound(), runs);
  auto types =
      llvm::map_to_vector(group.ops, [](Operation *op) { return op->getResultTypes()[0]; });
  auto branch = scf::IfOp::create(builder, location, types, runs, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(builder, location, emitAt(group, loop.getLowerBound()));
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, location, llvm::map_to_vector(types, [&](Type type) -> Value {
                         return arith::ConstantOp::create(builder, location,
                                                          builder.getZeroAttr(type));
                       }));
  return branch.getResults();
}

void EarlyExpander::carry(ValueRange initial, const NewYieldValuesFn &yield) {
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      builder, initial, /*replaceInitOperandUsesInLoop=*/false, yield));
}

void EarlyExpander::expandInRegisters() {
  SmallVector<Value> originals, firsts, nexts;
  for (const Group &group : schedule.groups) {
    for (Operation *op : group.ops)
      llvm::append_range(originals, op->getResults());
    if (originals.size() > firsts.size())
      firsts.append(emitFirst(group));
  }

  builder.setInsertionPointToStart(loop.getBody());
  Value counter = loop.getInductionVar(), distance = loop.getStep();
  if (schedule.distance > 1)
    distance = builder.createOrFold<arith::MulIOp>(
        location, distance,
        arith::ConstantIntOp::create(builder, location, counter.getType(), schedule.distance));
  Value exists = buildGoesOn(builder, loop, counter, distance);
  Value next = arith::AddIOp::create(builder, location, counter, distance);
  if (schedule.end == EarlySchedule::End::Clamp)
    next =
        arith::SelectOp::create(builder, location, std::exchange(exists, nullptr), next, counter);
  for (const Group &group : schedule.groups) {
    builder.setInsertionPoint(group.before);
    nexts.append(emitAt(group, next, exists));
  }
  if (originals.empty())
    return;
  carry(firsts, [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return nexts; });
  builder.replaceAllUsesWith(originals, loop.getRegionIterArgs().take_back(originals.size()));
}

SmallVector<Value> EarlyExpander::emitIfLeft(ValueRange state) {
  Value isLeft = buildIsBefore(builder, location, loop, state[0], loop.getUpperBound());
  auto branch =
      scf::IfOp::create(builder, location, state.getTypes(), isLeft, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), state[0]);
  mapping.map(carried, state.drop_front());
  emit(schedule.groups.front(), mapping, nullptr);
  SmallVector<Value> next = {buildNextOrEnd(builder, loop, state[0])};
  for (BlockArgument argument : carried)
    next.push_back(mapping.lookupOrDefault(loop.getTiedLoopYieldedValue(argument)->get()));
  scf::YieldOp::create(builder, location, next);
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, location, state);
  return branch.getResults();
}

// The early ops have a counter and carried values of their own.
void EarlyExpander::expandWithBranch() {
  const Group &group = schedule.groups.front();
  needsOf(group.ops);
  SmallVector<Value> first = {loop.getLowerBound()};
  for (BlockArgument argument : carried)
    first.push_back(loop.getTiedLoopInit(argument)->get());
  auto constant = [&](unsigned value) -> Value {
    return arith::ConstantIntOp::create(builder, location, value, 32);
  };
  Value zero = constant(0), count = constant(schedule.distance);
  auto prologue = scf::ForOp::create(builder, location, zero, count, constant(1), first);
  builder.setInsertionPointToStart(prologue.getBody());
  SmallVector<Value> next = emitIfLeft(prologue.getRegionIterArgs());
  if (schedule.afterEach)
    builder.clone(*schedule.afterEach);
  scf::YieldOp::create(builder, location, next);

  carry(prologue.getResults(), [&](OpBuilder &, Location, ArrayRef<BlockArgument> state) {
    builder.setInsertionPoint(group.before);
    return emitIfLeft(SmallVector<Value>(state));
  });
}

scf::ForOp EarlyExpander::run() {
  if (schedule.end == EarlySchedule::End::Branch)
    expandWithBranch();
  else
    expandInRegisters();
  for (const Group &group : schedule.groups)
    for (Operation *op : group.ops)
      op->erase();
  return loop;
}

scf::ForOp expand(scf::ForOp loop, const EarlySchedule &schedule) {
  return EarlyExpander(loop, schedule).run();
}

//===--- Late ops ---------------------------------------------------------===//

LateExpander::LateExpander(scf::ForOp loop, const LateSchedule &schedule)
    : loop(loop), schedule(schedule), result(loop.getYieldedValues()[schedule.carried]) {
  for (Operation *op : schedule.ops)
    for (Value operand : op->getOperands())
      if (!loop.isDefinedOutsideOfLoop(operand) &&
          !llvm::is_contained(schedule.ops, operand.getDefiningOp()))
        inputs.insert(operand);
}

Value LateExpander::emitLate(OpBuilder &builder, ValueRange lateInputs) {
  IRMapping copies;
  copies.map(inputs, lateInputs);
  for (Operation *op : schedule.ops)
    builder.clone(*op, copies);
  return copies.lookup(result);
}

/// Without `lateInputs` this is the first iteration, which finds their result in `carried`.
SmallVector<Value> LateExpander::emitIteration(OpBuilder &builder, Value counter,
                                               ValueRange carried, ValueRange lateInputs) {
  IRMapping copies;
  copies.map(loop.getInductionVar(), counter);
  copies.map(loop.getRegionIterArgs(), carried);
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (!llvm::is_contained(schedule.ops, &op))
      builder.clone(op, copies);
    if (&op == schedule.after && !lateInputs.empty())
      copies.map(loop.getRegionIterArg(schedule.carried), emitLate(builder, lateInputs));
  }
  SmallVector<Value> state;
  for (Value value : llvm::concat<const Value>(llvm::to_vector(loop.getYieldedValues()), inputs))
    state.push_back(value == result ? carried[schedule.carried] : copies.lookupOrDefault(value));
  return state;
}

/// The result's old place stays among the carried values, unused, until dead code is erased.
SmallVector<Value> LateExpander::emitPeeled(OpBuilder &builder) {
  Location location = loop.getLoc();
  unsigned count = loop.getNumResults();
  SmallVector<Value> first = emitIteration(builder, loop.getLowerBound(), loop.getInitArgs(), {});
  Value second = buildNextOrEnd(builder, loop, loop.getLowerBound());
  auto rest = scf::ForOp::create(
      builder, location, second, loop.getUpperBound(), loop.getStep(), first,
      [&](OpBuilder &inner, Location, Value counter, ValueRange state) {
        scf::YieldOp::create(
            inner, location,
            emitIteration(inner, counter, state.take_front(count), state.drop_front(count)));
      },
      loop.getUnsignedCmp());
  SmallVector<Value> results(rest.getResults().take_front(count));
  results[schedule.carried] = emitLate(builder, rest.getResults().drop_front(count));
  return results;
}

void LateExpander::run() {
  OpBuilder builder(loop);
  Location location = loop.getLoc();
  auto branch = scf::IfOp::create(
      builder, location, buildRuns(builder, loop),
      [&](OpBuilder &inner, Location) { scf::YieldOp::create(inner, location, emitPeeled(inner)); },
      [&](OpBuilder &inner, Location) {
        scf::YieldOp::create(inner, location, loop.getInitArgs());
      });
  loop->replaceAllUsesWith(branch.getResults());
  loop.erase();
}

void expand(scf::ForOp loop, const LateSchedule &schedule) { LateExpander(loop, schedule).run(); }

} // namespace tritonc::tilegpu
