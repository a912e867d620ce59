// Branches and loops, as jumps.

#include "Tile/IR/Atomics.h"
#include "Translator.h"

using namespace mlir;

namespace tritonc::interpreter {

static Step jumpTo(size_t target) {
  return [=](Program &program) {
    program.position = target;
    return Outcome::Continue;
  };
}

static Step jumpUnless(Slot condition, size_t target) {
  return [=](Program &program) {
    if (!program.scalar(condition))
      program.position = target;
    return Outcome::Continue;
  };
}

static void translateIf(Translator &translator, scf::IfOp op) {
  Slots results = translator.slotsOf(op.getResults());
  size_t branch = translator.reserveStep();
  translator.translate(*op.thenBlock(), results);
  size_t skip = translator.reserveStep();
  translator.setStep(branch, jumpUnless(translator.slot(op.getCondition()), translator.here()));
  if (op.elseBlock())
    translator.translate(*op.elseBlock(), results);
  translator.setStep(skip, jumpTo(translator.here()));
}

static void translateFor(Translator &translator, scf::ForOp op) {
  Slots arguments = translator.defineArguments(*op.getBody());
  Slot counter = arguments.front();
  ArrayRef<Slot> carried = ArrayRef(arguments).drop_front();
  Slot lower = translator.slot(op.getLowerBound());
  Slot upper = translator.slot(op.getUpperBound());
  Slot step = translator.slot(op.getStep());
  ElementType type(op.getInductionVar().getType());
  bool isUnsigned = op.getUnsignedCmp();

  translator.emitCopies(translator.slotsOf(op.getInitArgs()), carried);
  size_t entry = translator.reserveStep();
  translator.translate(*op.getBody(), carried);
  // Comparing the step with the distance left keeps the counter from wrapping.
  translator.emit([=](Program &program) {
    uint64_t &value = program.scalar(counter);
    if (program.scalar(step) >= type.truncate(program.scalar(upper) - value))
      return;
    value = type.truncate(value + program.scalar(step));
    program.position = entry + 1;
  });
  translator.setStep(entry, [=, exit = translator.here()](Program &program) {
    uint64_t first = program.scalar(lower);
    uint64_t end = program.scalar(upper);
    program.scalar(counter) = first;
    if (isUnsigned ? first >= end : type.toSigned(first) >= type.toSigned(end))
      program.position = exit;
    return Outcome::Continue;
  });
  translator.emitCopies(carried, translator.slotsOf(op.getResults()));
}

static bool polls(scf::WhileOp loop) {
  auto isPoll = [](Operation *op) {
    bool found =
        isa<tile::AtomicRMWOp, tile::AtomicCASOp, tile::AtomicLoadOp>(op) || tile::isFreshLoad(op);
    return found ? WalkResult::interrupt() : WalkResult::advance();
  };
  return loop->walk(isPoll).wasInterrupted();
}

/// The jump back to the top of a `while` loop. A trip that changed neither memory nor a carried
/// value is blocked. A loop that polls and also counts never looks so, and gives way now and then.
static Step repeatWhile(Translator &translator, scf::WhileOp op, const Slots &carried, Slot trips,
                        size_t top) {
  constexpr uint64_t tripsPerTurn = 64;
  Slot seenChanges = translator.allocate(1);
  Slots seen;
  for (Slot slot : carried)
    seen.push_back(translator.allocate(slot.size));

  return [=, givesWay = polls(op)](Program &program) {
    program.position = top;
    program.waitsIn = op;
    uint64_t changes = program.device.changes;
    uint64_t trip = ++program.scalar(trips);
    bool repeats = std::exchange(program.scalar(seenChanges), changes) == changes && trip > 1;
    for (auto [now, before] : llvm::zip_equal(carried, seen)) {
      repeats = repeats && llvm::equal(program[now], program[before]);
      llvm::copy(program[now], program[before].begin());
    }
    if (repeats)
      return Outcome::Blocked;
    return givesWay && trip % tripsPerTurn == 0 ? Outcome::Yield : Outcome::Continue;
  };
}

static void translateWhile(Translator &translator, scf::WhileOp op) {
  Slots carried = translator.defineArguments(*op.getBeforeBody());
  Slots passed = translator.defineArguments(*op.getAfterBody());
  Slot trips = translator.allocate(1);
  Slots decision = {translator.allocate(1)};
  decision.append(passed);

  translator.emitCopies(translator.slotsOf(op.getInits()), carried);
  translator.emit([=](Program &program) { program.scalar(trips) = 0; });
  size_t top = translator.here();
  translator.translate(*op.getBeforeBody(), decision);
  size_t test = translator.reserveStep();
  translator.translate(*op.getAfterBody(), carried);
  translator.emitStep(repeatWhile(translator, op, carried, trips, top));
  translator.setStep(test, jumpUnless(decision.front(), translator.here()));
  translator.emitCopies(passed, translator.slotsOf(op.getResults()));
}

bool translateControlFlow(Translator &translator, Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    translateIf(translator, branch);
  else if (auto counted = dyn_cast<scf::ForOp>(op))
    translateFor(translator, counted);
  else if (auto loop = dyn_cast<scf::WhileOp>(op))
    translateWhile(translator, loop);
  else
    return false;
  return true;
}

} // namespace tritonc::interpreter
