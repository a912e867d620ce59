// The loops over a tile's elements, and the kernel's own branches and loops.

#include "CPU/ProgramEmitter.h"
#include "Tile/IR/Atomics.h"

using namespace mlir;

namespace tritonc::cpu {

void ProgramEmitter::emitIf(llvm::Value *condition, Body then, Body otherwise) {
  if (auto *known = dyn_cast<llvm::ConstantInt>(condition)) {
    if (Body taken = known->isOne() ? then : otherwise)
      taken();
    return;
  }
  std::array arms = {elements.newBlock(), elements.newBlock()};
  llvm::BasicBlock *after = elements.newBlock();
  builder.CreateCondBr(condition, arms[0], arms[1]);
  for (auto [block, body] : llvm::zip_equal(arms, std::array{then, otherwise})) {
    builder.SetInsertPoint(block);
    if (body)
      body();
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
}

void ProgramEmitter::emitRepeat(llvm::function_ref<llvm::Value *()> body) {
  llvm::BasicBlock *top = elements.newBlock();
  builder.CreateBr(top);
  builder.SetInsertPoint(top);
  llvm::Value *again = body();
  llvm::BasicBlock *after = elements.newBlock();
  builder.CreateCondBr(again, top, after);
  builder.SetInsertPoint(after);
}

void ProgramEmitter::emitLoop(int64_t begin, int64_t end, int64_t step,
                              llvm::function_ref<void(llvm::Value *)> body) {
  if (begin < end && begin + step >= end)
    body(builder.getInt64(begin));
  else
    emitLoop(builder.getInt64(begin), builder.getInt64(end), step, body);
}

void ProgramEmitter::emitLoop(llvm::Value *begin, llvm::Value *end, int64_t step,
                              llvm::function_ref<void(llvm::Value *)> body) {
  llvm::AllocaInst *counter = variable(begin);
  auto trip = [&] {
    llvm::Value *index = valueOf(counter);
    body(index);
    llvm::Value *next = builder.CreateAdd(index, builder.getInt64(step), "", true, true);
    builder.CreateStore(next, counter);
    return builder.CreateICmpULT(next, end);
  };
  emitIf(builder.CreateICmpULT(begin, end), [&] { emitRepeat(trip); });
}

void ProgramEmitter::forEachLine(Type type, unsigned axis, PositionBody body) {
  emitLoop(0, tile::elementCount(type) / sideOf(type, axis), 1, [&](llvm::Value *index) {
    ArrayRef<int64_t> shape = tile::shapeOf(type);
    Position line{SmallVector<llvm::Value *, 4>(shape.size(), builder.getInt64(0)), axis};
    for (unsigned other = shape.size(); other-- > 0;) {
      if (other == axis || shape[other] == 1)
        continue;
      line.coordinates[other] = builder.CreateAnd(index, shape[other] - 1);
      index = builder.CreateLShr(index, llvm::Log2_64(shape[other]));
    }
    body(line);
  });
}

void ProgramEmitter::forEachVector(Type type, const Position &line, unsigned maxLanes,
                                   PositionBody body) {
  if (line.coordinates.empty())
    return body(line);
  int64_t side = sideOf(type, line.axis);
  unsigned lanes = std::min<int64_t>(side, maxLanes);
  emitLoop(0, side, lanes,
           [&](llvm::Value *index) { body(line.movedTo(line.axis, index).withLanes(lanes)); });
}

void ProgramEmitter::forEach(Type type, unsigned maxLanes, PositionBody body) {
  forEachLine(type, vectorAxis(type),
              [&](const Position &line) { forEachVector(type, line, maxLanes, body); });
}

static void bindAll(ProgramEmitter &emitter, ValueRange values, ArrayRef<Buffer> buffers) {
  for (auto [value, buffer] : llvm::zip_equal(values, buffers))
    emitter.bind(value, buffer);
}

static SmallVector<Buffer> defineAll(ProgramEmitter &emitter, ValueRange results) {
  return llvm::map_to_vector(results, [&](Value result) { return emitter.define(result); });
}

static void emitBranch(ProgramEmitter &emitter, scf::IfOp op) {
  SmallVector<Buffer> results = defineAll(emitter, op.getResults());
  auto arm = [&](Block *block) {
    return [&, block] {
      if (block)
        emitter.emitBlock(*block, results);
    };
  };
  emitter.emitIf(emitter.read(op.getCondition()), arm(op.thenBlock()), arm(op.elseBlock()));
}

/// Whether a trip may write the next value of `carried` over the current one.
static bool updatesInPlace(scf::ForOp op, BlockArgument carried) {
  if (!isa<RankedTensorType>(carried.getType()))
    return true;
  auto dot = op.getTiedLoopYieldedValue(carried)->get().getDefiningOp<tile::DotOp>();
  return dot && dot.getAccumulator() == carried && carried.hasOneUse();
}

/// A carried tile has two buffers that trade places after each trip, because the old value may be
/// read until the new one is complete.
static void emitFor(ProgramEmitter &emitter, scf::ForOp op) {
  llvm::IRBuilder<> &builder = emitter.builder;
  using Pair = std::array<Buffer, 2>;
  SmallVector<Pair> pairs;
  for (auto [result, carried, initial] :
       llvm::zip_equal(op.getResults(), op.getRegionIterArgs(), op.getInitArgs())) {
    Buffer first = emitter.allocate(result.getType(), result);
    emitter.copy(initial, first);
    pairs.push_back(
        {first, updatesInPlace(op, carried) ? first : emitter.allocate(result.getType(), result)});
  }
  llvm::AllocaInst *swapped = emitter.variable(builder.getFalse());
  auto side = [&](bool next) {
    return llvm::map_to_vector(pairs, [&](const Pair &pair) {
      if (pair[0].base == pair[1].base)
        return pair[0];
      return Buffer{
          builder.CreateSelect(emitter.valueOf(swapped), pair[!next].base, pair[next].base),
          pair[0].type};
    });
  };

  llvm::Value *lower = emitter.read(op.getLowerBound());
  llvm::Value *upper = emitter.read(op.getUpperBound());
  llvm::Value *step = emitter.read(op.getStep());
  llvm::AllocaInst *counter = emitter.variable(lower);
  auto trip = [&] {
    emitter.bind(op.getInductionVar(), {counter, op.getInductionVar().getType()});
    bindAll(emitter, op.getRegionIterArgs(), side(false));
    emitter.emitBlock(*op.getBody(), side(true));
    builder.CreateStore(builder.CreateNot(emitter.valueOf(swapped)), swapped);
    llvm::Value *index = emitter.valueOf(counter);
    builder.CreateStore(builder.CreateAdd(index, step), counter);
    // Comparing the step with the distance left keeps the counter from wrapping.
    return builder.CreateICmpULT(step, builder.CreateSub(upper, index));
  };
  auto less = op.getUnsignedCmp() ? llvm::CmpInst::ICMP_ULT : llvm::CmpInst::ICMP_SLT;
  emitter.emitIf(builder.CreateICmp(less, lower, upper), [&] { emitter.emitRepeat(trip); });
  bindAll(emitter, op.getResults(), side(false));
}

/// Whether the loop may be waiting for another program, whose thread may need this core.
static bool polls(scf::WhileOp loop) {
  auto check = [](Operation *op) {
    bool isShared =
        tile::isFreshLoad(op) || isa<tile::AtomicLoadOp, tile::AtomicRMWOp, tile::AtomicCASOp>(op);
    return isShared ? WalkResult::interrupt() : WalkResult::advance();
  };
  return loop->walk(check).wasInterrupted();
}

/// Gives up the core whenever the count of trips wraps.
static void yieldNowAndThen(ProgramEmitter &emitter, llvm::AllocaInst *trips) {
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *next = builder.CreateAdd(emitter.valueOf(trips), builder.getInt8(1));
  builder.CreateStore(next, trips);
  emitter.emitIf(builder.CreateIsNull(next), [&] {
    llvm::Module *module = builder.GetInsertBlock()->getModule();
    builder.CreateCall(module->getOrInsertFunction("sched_yield", builder.getInt32Ty()));
  });
}

static void emitWhile(ProgramEmitter &emitter, scf::WhileOp op) {
  SmallVector<Buffer> carried;
  for (Value initial : op.getInits()) {
    carried.push_back(emitter.allocate(initial.getType()));
    emitter.copy(initial, carried.back());
  }
  SmallVector<Buffer> passed = defineAll(emitter, op.getResults());
  SmallVector<Buffer> decision = {emitter.allocate(op.getConditionOp().getCondition().getType())};
  decision.append(passed);
  llvm::AllocaInst *trips = polls(op) ? emitter.variable(emitter.builder.getInt8(0)) : nullptr;

  emitter.emitRepeat([&] {
    bindAll(emitter, op.getBeforeArguments(), carried);
    emitter.emitBlock(*op.getBeforeBody(), decision);
    llvm::Value *again = emitter.read(decision.front(), {});
    emitter.emitIf(again, [&] {
      bindAll(emitter, op.getAfterArguments(), passed);
      emitter.emitBlock(*op.getAfterBody(), carried);
      if (trips)
        yieldNowAndThen(emitter, trips);
    });
    return again;
  });
}

bool emitControlFlow(ProgramEmitter &emitter, Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    emitBranch(emitter, branch);
  else if (auto counted = dyn_cast<scf::ForOp>(op))
    emitFor(emitter, counted);
  else if (auto loop = dyn_cast<scf::WhileOp>(op))
    emitWhile(emitter, loop);
  else
    return false;
  return true;
}

} // namespace tritonc::cpu
