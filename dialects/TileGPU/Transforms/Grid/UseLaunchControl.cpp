// With launch control the grid has a block for each program, and a block that runs cancels others
// to do their work. Uneven programs then even out, and so do multiprocessors that start late.
//
//   producer:  do { ask for the next; program; next = read the answer } while (next)
//   the rest:  do { next = read the answer; program } while (next)
//
// The others read early, so that the producer can reuse an answer's slot while they are behind. No
// block asks again after a refusal. The first block of a pair asks for both.

#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Resources/SharedAllocation.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

class ProgramQueue {
public:
  explicit ProgramQueue(WarpSpecializeOp split);
  void replace(scf::ForOp programs);

private:
  /// What one iteration uses.
  struct Turn {
    Value answer, full, empty, phase;
  };

  Value constant(unsigned value) { return arith::ConstantIntOp::create(builder, value, 32); }
  [[nodiscard]] OpBuilder::InsertPoint enterElect();
  Turn turnFor(Value number);
  void ask(const Turn &turn);
  Value read(const Turn &turn, bool isOneThread);

  WarpSpecializeOp split;
  ImplicitLocOpBuilder builder;
  unsigned blocks;
  Value answers, full, empty;
};

} // namespace

/// Gives the place after it.
OpBuilder::InsertPoint ProgramQueue::enterElect() {
  auto elect = ElectOp::create(builder);
  OpBuilder::InsertPoint after = builder.saveInsertionPoint();
  builder.createBlock(&elect.getRegion());
  return after;
}

ProgramQueue::ProgramQueue(WarpSpecializeOp split)
    : split(split), builder(split.getLoc(), split), blocks(launchOf(split).clusterBlocks) {
  auto allocate = [&](unsigned bytes) {
    auto type = MemDescType::getPlain(split.getContext(), 64, bytes / 8, kAnswerSlots);
    return AllocOp::create(builder, type, /*synchronized=*/true, bytes);
  };
  answers = allocate(kAnswerBytes);
  full = allocate(kMbarrierBytes);
  empty = allocate(kMbarrierBytes);
  unsigned readers = 0;
  for (auto [partition, warps] : llvm::zip(split.getPartitions(), split.getWarps()))
    readers += runsOnOneThread(partition) ? 1 : warps;
  builder.createBlock(&ElectOp::create(builder).getRegion());
  for (unsigned slot = 0; slot < kAnswerSlots; ++slot) {
    MbarrierInitOp::create(builder, ViewOp::create(builder, full, constant(slot)), 1);
    MbarrierInitOp::create(builder, ViewOp::create(builder, empty, constant(slot)),
                           readers * blocks);
  }
  MbarrierFenceOp::create(builder);
}

ProgramQueue::Turn ProgramQueue::turnFor(Value number) {
  Value slots = constant(kAnswerSlots);
  Value slot = arith::RemUIOp::create(builder, number, slots);
  Value lap = arith::DivUIOp::create(builder, number, slots);
  return {ViewOp::create(builder, answers, slot), ViewOp::create(builder, full, slot),
          ViewOp::create(builder, empty, slot), arith::AndIOp::create(builder, lap, constant(1))};
}

void ProgramQueue::ask(const Turn &turn) {
  OpBuilder::InsertPoint after = enterElect();
  MbarrierWaitOp::create(builder, turn.empty,
                         arith::XOrIOp::create(builder, turn.phase, constant(1)));
  MbarrierExpectOp::create(builder, turn.full, kAnswerBytes);
  if (blocks > 1) {
    Value block = BlockIdOp::create(builder, builder.getI32Type());
    Value rank = arith::RemUIOp::create(builder, block, constant(blocks));
    Value isFirst = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, rank, constant(0));
    builder.setInsertionPointToStart(scf::IfOp::create(builder, isFirst).thenBlock());
  }
  CancelProgramOp::create(builder, turn.answer, turn.full);
  builder.restoreInsertionPoint(after);
}

Value ProgramQueue::read(const Turn &turn, bool isOneThread) {
  MbarrierWaitOp::create(builder, turn.full, turn.phase);
  Value next = CanceledProgramOp::create(builder, builder.getI32Type(), turn.answer, 0);
  if (!isOneThread) {
    AsyncFenceOp::create(builder);
    MbarrierArriveOp::create(builder, turn.empty, /*cluster=*/blocks > 1);
    return next;
  }
  OpBuilder::InsertPoint after = enterElect();
  AsyncFenceOp::create(builder);
  for (unsigned rank = 0; rank < blocks; ++rank)
    MbarrierSignalOp::create(
        builder,
        blocks > 1 ? PeerViewOp::create(builder, turn.empty.getType(), turn.empty, constant(rank))
                   : turn.empty,
        1);
  builder.restoreInsertionPoint(after);
  return next;
}

void ProgramQueue::replace(scf::ForOp programs) {
  bool isOneThread = runsOnOneThread(*programs->getParentRegion());
  bool asks = programs->getParentRegion() == &split.getProducer();
  builder.setInsertionPoint(programs);
  SmallVector<Value> initial = {programs.getLowerBound()};
  llvm::append_range(initial, programs.getInitArgs());
  initial.push_back(constant(0));
  SmallVector<Type> types(ValueRange(initial).getTypes());
  auto loop = scf::WhileOp::create(builder, types, initial);
  loop.getBefore().takeBody(programs.getRegion());
  programs.replaceAllUsesWith(loop.getResults().drop_front().drop_back());
  programs.erase();
  Block *again = builder.createBlock(&loop.getAfter(), {}, types,
                                     SmallVector<Location>(types.size(), loop.getLoc()));
  scf::YieldOp::create(builder, again->getArguments());

  Block *body = loop.getBeforeBody();
  Operation *end = body->getTerminator();
  Value number = body->addArgument(builder.getI32Type(), loop.getLoc());
  builder.setInsertionPointAfter(&body->front());
  Turn turn = turnFor(number);
  if (asks) {
    ask(turn);
    builder.setInsertionPoint(end);
  }
  SmallVector<Value> next = {read(turn, isOneThread)};
  builder.setInsertionPoint(end);
  llvm::append_range(next, end->getOperands());
  next.push_back(arith::AddIOp::create(builder, number, constant(1)));
  Value goesOn = arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, next[0], constant(0));
  scf::ConditionOp::create(builder, goesOn, next);
  end->erase();
}

static void useLaunchControl(Kernel &kernel) {
  if (!kernel.choices.launchControl)
    return;
  WarpSpecializeOp split = kernel.warpSpecialization();
  if (!split || !contains<NextProgramOp>(split))
    return kernel.remark("no launch control: the blocks are not persistent");
  ProgramQueue queue(split);
  for (Region &partition : split.getPartitions())
    queue.replace(*llvm::find_if(partition.getOps<scf::ForOp>(), isOverPrograms));
  updateLaunch(kernel.function, [&](LaunchShape &launch) {
    int64_t blocks = launch.clusterBlocks;
    launch.blocks =
        HostExprAttr::get(split.getContext(), (programCount() + (blocks - 1)) / blocks * blocks);
  });
  eraseDeadCode(kernel.function);
  kernel.remark("launch control: blocks take over the programs that have not started");
}

#define GEN_PASS_DEF_USELAUNCHCONTROL
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct UseLaunchControl
    : KernelPass<impl::UseLaunchControlBase<UseLaunchControl>, useLaunchControl> {};
} // namespace

} // namespace tritonc::tilegpu
