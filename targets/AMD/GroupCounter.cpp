// The hardware has no groups. It counts a wave's instructions, which end in order, and a wait names
// how many may be left as a constant. Groups differ in size, and a branch may leave one empty, so
// the wave keeps the sizes of its last ones in scalar registers:
//
//   wait 2        ->     if (size[1] + size[2] >= 8) wait_for_all_but 8 else wait_for_all_but 0
//
// The 8 is only a guess from the source; the test makes any guess safe, and folds away where the
// sizes are constant.

#include "AMD/GroupCounter.h"

#include "TileGPU/Analysis/Dataflow.h"

using namespace mlir;
using namespace tritonc::tilegpu;

namespace tritonc::amd {

/// A counter has six bits. Leaving fewer instructions or groups to run on is always right.
constexpr unsigned kMostLeft = 63;

GroupCounter::GroupCounter(func::FuncOp kernel, function_ref<Step(Operation *)> describe) {
  kernel.walk([&](Operation *op) {
    Step step = describe(op);
    if (step.pending)
      step.pending = std::min(*step.pending, kMostLeft);
    if (step.instructions || step.endsGroup || step.pending)
      steps.insert({op, step});
  });
}

/// The groups before the first may have any size, since no wait is for one that is older still.
/// With the first one's, a loop's sizes are constant from its start.
void GroupCounter::createVariables(ThreadEmitter &emitter) {
  if (!sizes.empty())
    return;
  unsigned groups = 0, first = 0;
  bool isFirst = true;
  for (const Step &step : llvm::make_second_range(steps)) {
    groups = std::max(groups, step.pending.value_or(0));
    first += isFirst ? step.instructions : 0;
    isFirst &= !step.endsGroup;
  }
  for (unsigned number = 0; number <= groups; ++number) {
    sizes.push_back(emitter.createVariable(emitter.builder.getInt32Ty()));
    llvm::IRBuilder<>(sizes.back()->getParent(), std::next(sizes.back()->getIterator()))
        .CreateStore(emitter.builder.getInt32(number ? first : 0), sizes.back());
  }
}

void GroupCounter::count(ThreadEmitter &emitter, Operation *op) {
  createVariables(emitter);
  llvm::IRBuilder<> &builder = emitter.builder;
  Step step = steps.lookup(op);
  llvm::Value *size = builder.CreateAdd(builder.CreateLoad(builder.getInt32Ty(), sizes.front()),
                                        builder.getInt32(step.instructions));
  builder.CreateStore(step.endsGroup ? builder.getInt32(0) : size, sizes.front());
  if (!step.endsGroup)
    return;
  for (llvm::AllocaInst *older : llvm::drop_begin(sizes))
    builder.CreateStore(std::exchange(size, builder.CreateLoad(builder.getInt32Ty(), older)),
                        older);
}

/// Goes back from the wait, through every branch, and round the innermost loop that makes groups.
unsigned GroupCounter::expectedAt(Operation *wait) const {
  auto makesGroups = [&](Operation *loop) {
    return llvm::any_of(
        steps, [&](auto &each) { return each.second.endsGroup && loop->isAncestor(each.first); });
  };
  Operation *loop = loopAround(wait);
  while (loop && !makesGroups(loop))
    loop = loopAround(loop);
  unsigned pending = *steps.lookup(wait).pending, groups = 0, instructions = 0;
  for (const auto *at = steps.find(wait); groups <= pending && (loop || at != steps.begin());) {
    at = std::prev(at == steps.begin() ? steps.end() : at);
    if (loop && !loop->isAncestor(at->first))
      continue;
    groups += at->second.endsGroup;
    instructions += groups >= 1 && groups <= pending ? at->second.instructions : 0;
  }
  return std::min(instructions, kMostLeft);
}

void GroupCounter::wait(ThreadEmitter &emitter, Operation *op,
                        function_ref<void(unsigned)> emitWait) {
  unsigned expected = expectedAt(op);
  if (expected == 0)
    return emitWait(0);
  createVariables(emitter);
  llvm::IRBuilder<> &builder = emitter.builder;
  llvm::Value *later = builder.getInt32(0);
  for (llvm::AllocaInst *size : ArrayRef(sizes).slice(1, *steps.lookup(op).pending))
    later = builder.CreateAdd(later, builder.CreateLoad(builder.getInt32Ty(), size));
  emitter.ifThen(builder.CreateICmpULT(later, builder.getInt32(expected)), [&] { emitWait(0); });
  emitWait(expected);
}

} // namespace tritonc::amd
