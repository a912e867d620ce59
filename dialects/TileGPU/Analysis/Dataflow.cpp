#include "TileGPU/Analysis/Dataflow.h"

using namespace mlir;

namespace tritonc::tilegpu {

bool isControlFlow(Operation *op) { return isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op); }
bool isLoop(Operation *op) { return isa<scf::ForOp, scf::WhileOp>(op); }

Operation *loopAround(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isLoop(op));
  return op;
}

bool runsOnOneThread(Region &partition) {
  WalkResult walk = partition.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isa<ElectOp>(op))
      return WalkResult::skip();
    bool isPrivate = isa<scf::SCFDialect>(op->getDialect()) || isMemoryEffectFree(op) ||
                     isa<MbarrierWaitOp, NextProgramOp, CanceledProgramOp, tile::LoadOp>(op);
    return isPrivate && llvm::none_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return !walk.wasInterrupted();
}

Value buildIsBefore(OpBuilder &builder, Location location, scf::ForOp loop, Value index,
                    Value bound) {
  auto less = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt;
  return arith::CmpIOp::create(builder, location, less, index, bound);
}

bool mayPrecede(Operation *first, Operation *second, Operation *scope) {
  Operation *shared = second;
  while (!shared->getParentOp()->isAncestor(first))
    shared = shared->getParentOp();
  if (Operation *loop = loopAround(shared); loop && scope->isAncestor(loop))
    return true;
  // Null if the two lie on different sides of a branch.
  Operation *beside = shared->getBlock()->findAncestorOpInBlock(*first);
  return beside && beside->isBeforeInBlock(shared);
}

static Operation *ownerOf(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

Value mergeOf(Value value) {
  Operation *owner = ownerOf(value);
  if (!isControlFlow(owner))
    return {};
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return value;
  if (auto loop = dyn_cast<scf::ForOp>(owner))
    return loop.getTiedLoopResult(argument);
  bool isBefore = argument.getOwner() == cast<scf::WhileOp>(owner).getBeforeBody();
  return isBefore ? value : owner->getResult(argument.getArgNumber());
}

Value mergeFedBy(OpOperand &operand) {
  Operation *user = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(user))
    return loop.getTiedLoopResult(&operand);
  if (isa<scf::ConditionOp>(user))
    return number ? user->getParentOp()->getResult(number - 1) : Value();
  if (!isa<scf::WhileOp, scf::YieldOp>(user))
    return {};
  Operation *owner = isa<scf::YieldOp>(user) ? user->getParentOp() : user;
  if (auto loop = dyn_cast<scf::WhileOp>(owner))
    return loop.getBeforeArguments()[number];
  return owner->getResult(number);
}

SmallVector<OpOperand *, 2> inputsOf(Value merge) {
  Operation *owner = ownerOf(merge);
  if (auto argument = dyn_cast<BlockArgument>(merge))
    return {&owner->getOpOperand(argument.getArgNumber()),
            &cast<scf::WhileOp>(owner).getYieldOp()->getOpOperand(argument.getArgNumber())};
  unsigned number = cast<OpResult>(merge).getResultNumber();
  if (auto loop = dyn_cast<scf::WhileOp>(owner))
    return {&loop.getConditionOp()->getOpOperand(number + 1)};
  if (auto loop = dyn_cast<scf::ForOp>(owner))
    return {&loop.getInitArgsMutable()[number],
            &loop.getBody()->getTerminator()->getOpOperand(number)};
  auto branch = cast<scf::IfOp>(owner);
  return {&branch.thenYield()->getOpOperand(number), &branch.elseYield()->getOpOperand(number)};
}

SmallVector<Value, 2> namesOf(Value merge) {
  if (auto loop = merge.getDefiningOp<scf::ForOp>())
    return {merge, loop.getRegionIterArg(cast<OpResult>(merge).getResultNumber())};
  if (auto loop = merge.getDefiningOp<scf::WhileOp>())
    return {merge, loop.getAfterArguments()[cast<OpResult>(merge).getResultNumber()]};
  return {merge};
}

bool isPointwise(Operation *op) {
  return isa<tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp, tile::SplatOp, tile::RangeOp,
             arith::ConstantOp>(op) ||
         (op->hasTrait<OpTrait::Elementwise>() && isMemoryEffectFree(op));
}

SmallVector<Value> pointwiseSources(Value value) {
  SmallVector<Value> sources;
  llvm::SetVector<Value> seen;
  seen.insert(value);
  for (unsigned next = 0; next < seen.size(); ++next) {
    Value current = seen[next];
    if (!isa<RankedTensorType>(current.getType()))
      continue;
    Operation *op = current.getDefiningOp();
    if (op && (isPointwise(op) || isa<tile::JoinOp, tile::SplitOp, tile::InlineAsmOp>(op)))
      seen.insert_range(op->getOperands());
    else
      sources.push_back(current);
  }
  return sources;
}

void Slice::add(Value value) {
  pending.push_back(value);
  drain();
}

void Slice::add(ValueRange values) {
  llvm::append_range(pending, values);
  drain();
}

void Slice::add(Operation *op) {
  include(op);
  drain();
}

void Slice::addEffects() {
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == scope || isControlFlow(op) || op->hasTrait<OpTrait::IsTerminator>())
      return WalkResult::advance();
    if (!wouldOpBeTriviallyDead(op))
      add(op);
    return isa<WarpSpecializeOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
}

void Slice::addNestedOps() {
  // The members grow meanwhile.
  for (unsigned next = 0; next < members.size();)
    members[next++]->walk([&](Operation *op) {
      add(op);
      add(ValueRange(op->getOperands()));
    });
}

void Slice::include(Operation *op) {
  for (; scope->isProperAncestor(op) && members.insert(op); op = op->getParentOp()) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      pending.append({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      pending.push_back(loop.getConditionOp().getCondition());
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      pending.push_back(branch.getCondition());
    } else if (!isa<WarpSpecializeOp>(op)) {
      // A combiner is needed whole, with what it takes from outside.
      op->walk([&](Operation *inner) { llvm::append_range(pending, inner->getOperands()); });
    }
  }
}

void Slice::drain() {
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    Operation *owner = ownerOf(value);
    if (!scope->isAncestor(owner))
      continue;
    include(owner);
    if (Value merge = mergeOf(value); merge && merges.insert(merge).second)
      for (OpOperand *input : inputsOf(merge))
        pending.push_back(input->get());
  }
}

/// Replaces `op` by a copy without the results that `isDead` picks.
static void dropResults(Operation *op, function_ref<bool(Value)> isDead) {
  SmallVector<Value> kept;
  for (Value result : op->getResults())
    if (!isDead(result))
      kept.push_back(result);
  if (kept.size() == op->getNumResults())
    return;
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), ValueRange(kept).getTypes(),
                       op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *copy = OpBuilder(op).create(state);
  for (auto [before, after] : llvm::zip(kept, copy->getResults()))
    before.replaceAllUsesWith(after);
  op->erase();
}

void Slice::eraseRest(Region &region) {
  SmallVector<Operation *> deadOps;
  SmallVector<Operation *> controlOps;
  SmallVector<std::pair<Operation *, BitVector>> deadInputs;
  DenseSet<Value> deadNames;
  region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool isTerminator = op->hasTrait<OpTrait::IsTerminator>();
    if (!isTerminator && !contains(op)) {
      deadOps.push_back(op);
      return WalkResult::skip();
    }
    if (!isTerminator && !isControlFlow(op))
      return isa<WarpSpecializeOp>(op) ? WalkResult::advance() : WalkResult::skip();
    if (!isTerminator)
      controlOps.push_back(op);
    BitVector dead(op->getNumOperands());
    for (OpOperand &operand : op->getOpOperands())
      if (Value merge = mergeFedBy(operand); merge && !containsMerge(merge)) {
        dead.set(operand.getOperandNumber());
        deadNames.insert_range(namesOf(merge));
      }
    deadInputs.emplace_back(op, std::move(dead));
    return WalkResult::advance();
  });

  for (auto &[op, dead] : deadInputs)
    if (dead.any())
      op->eraseOperands(dead);
  for (Operation *op : llvm::reverse(deadOps))
    op->erase();
  // A new op may get the address of an erased one, so each name is forgotten once it is found.
  auto isDead = [&](Value value) { return deadNames.erase(value); };
  for (Operation *op : controlOps) {
    for (Region &inner : op->getRegions())
      if (!inner.empty())
        inner.front().eraseArguments(isDead);
    dropResults(op, isDead);
  }
}

void sortUses(func::FuncOp function) {
  function.walk([](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      operand.set(operand.get());
  });
}

void eraseDeadCode(func::FuncOp function) {
  Slice live(function);
  live.addEffects();
  live.add(function.front().getTerminator()->getOperands());
  live.eraseRest(function.getBody());
}

} // namespace tritonc::tilegpu
