// Gluon starts its workers in the middle of a kernel, but a block has all its warps from the launch
// on. So the kernel becomes the first partition, and the others wait at a barrier:
//
//   before                    warp_specialize
//   start_workers { work }      { before; send; block_barrier; own; block_barrier; after }
//   own                   ->    {               block_barrier; receive; work; block_barrier }
//   await_workers
//   after
//
// A worker computes again what it can of the values around it, and is sent the rest through shared
// memory. Unless there is one start that always runs, workers loop, and are sent the number of the
// start too, or 0 to end.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/Explicit/RequiredPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"

#include "mlir/IR/IRMapping.h"

#include <numeric>

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Worker {
  int32_t warps = 0;
  /// Its region in each `start_workers`. With none, it only fills up a group of warps.
  std::optional<unsigned> region = {};
};

class PartitionFormer {
public:
  PartitionFormer(Kernel &kernel, ArrayRef<StartWorkersOp> starts);
  LogicalResult run();

private:
  LogicalResult divideRegisters();
  void buildWorker(const Worker &worker, Block &block);
  void moveWork(StartWorkersOp start, unsigned region, OpBuilder &builder);
  Value obtain(Value value, StartWorkersOp start, OpBuilder &builder, IRMapping &obtained);
  Value createMailbox(Type type);
  void send(OpBuilder &builder, Value scalar, Value mailbox);
  Value receive(OpBuilder &builder, Value mailbox);
  Value number(OpBuilder &builder, size_t value);

  Kernel &kernel;
  ArrayRef<StartWorkersOp> starts;
  Location location;
  SmallVector<Worker> workers;
  WarpSpecializeOp split;
  /// Holds the number of the start; null if workers run once.
  Value orders;
  DenseMap<std::pair<Operation *, Value>, Value> mailboxes;
  bool hasFailed = false;
};

} // namespace

/// The largest come first, so that each partition starts at a multiple of its size or of a group's.
PartitionFormer::PartitionFormer(Kernel &kernel, ArrayRef<StartWorkersOp> starts)
    : kernel(kernel), starts(starts), location(starts.front()->getLoc()) {
  unsigned total = 0;
  for (auto [region, warps] : llvm::enumerate(StartWorkersOp(starts.front()).getWarps())) {
    workers.push_back({warps, region});
    total += warps;
  }
  for (unsigned idle = -total % kernel.chip.warpGroupSize; idle; idle &= idle - 1)
    workers.push_back({static_cast<int32_t>(idle & -idle)});
  llvm::stable_sort(workers, [](const Worker &a, const Worker &b) { return a.warps > b.warps; });
}

Value PartitionFormer::number(OpBuilder &builder, size_t value) {
  return arith::ConstantIntOp::create(builder, location, static_cast<int64_t>(value), 32);
}

Value PartitionFormer::createMailbox(Type type) {
  OpBuilder builder(split);
  return AllocOp::create(builder, location, bufferFor(RankedTensorType::get(1, type), 0),
                         /*synchronized=*/true, /*alignment=*/8);
}

void PartitionFormer::send(OpBuilder &builder, Value scalar, Value mailbox) {
  Type tile = cast<MemDescType>(mailbox.getType()).getTile();
  LocalStoreOp::create(builder, location, tile::SplatOp::create(builder, location, tile, scalar),
                       mailbox);
}

Value PartitionFormer::receive(OpBuilder &builder, Value mailbox) {
  RankedTensorType tile = cast<MemDescType>(mailbox.getType()).getTile();
  return tile::ItemOp::create(builder, location, tile.getElementType(),
                              LocalLoadOp::create(builder, location, tile, mailbox));
}

static bool isTile(Type type) { return isa<RankedTensorType>(type); }

/// What stands for `value`, from around `start`, in a worker.
Value PartitionFormer::obtain(Value value, StartWorkersOp start, OpBuilder &builder,
                              IRMapping &obtained) {
  if (Value known = obtained.lookupOrNull(value))
    return known;
  Operation *source = value.getDefiningOp();
  if (isa_and_nonnull<AllocOp, TmemAllocOp>(source))
    source->moveBefore(split);
  if (value.getParentBlock() == split->getBlock())
    return value;
  if (source && isPure(source) && !source->getNumRegions() && !isa<tile::InlineAsmOp>(source) &&
      (isTile(value.getType()) || llvm::none_of(source->getOperandTypes(), isTile))) {
    for (Value operand : source->getOperands())
      obtained.map(operand, obtain(operand, start, builder, obtained));
    builder.clone(*source, obtained);
    return obtained.lookup(value);
  }
  if (isTile(value.getType())) {
    if (!std::exchange(hasFailed, true))
      emitError(start.getLoc(), "a tile stays in the registers of its own warps; pass it to a "
                                "worker through shared memory");
    return value;
  }
  Value &mailbox = mailboxes[{start, value}];
  if (!mailbox) {
    mailbox = createMailbox(value.getType());
    OpBuilder before(start);
    send(before, value, mailbox);
  }
  obtained.map(value, receive(builder, mailbox));
  return obtained.lookup(value);
}

void PartitionFormer::moveWork(StartWorkersOp start, unsigned region, OpBuilder &builder) {
  Region &work = start.getWorkers()[region];
  IRMapping obtained;
  work.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (!work.isAncestor(operand.get().getParentRegion()))
        operand.set(obtain(operand.get(), start, builder, obtained));
  });
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                             work.front().getOperations());
}

void PartitionFormer::buildWorker(const Worker &worker, Block &block) {
  OpBuilder builder = OpBuilder::atBlockEnd(&block);
  if (!orders) {
    BlockBarrierOp::create(builder, location);
    if (worker.region)
      moveWork(starts.front(), *worker.region, builder);
    BlockBarrierOp::create(builder, location);
    return;
  }
  Type i32 = builder.getI32Type();
  auto loop = scf::WhileOp::create(builder, location, i32, number(builder, 0));
  builder.createBlock(&loop.getBefore(), {}, i32, location);
  BlockBarrierOp::create(builder, location);
  Value order = receive(builder, orders);
  auto compare = [&](arith::CmpIPredicate predicate, size_t value) {
    return arith::CmpIOp::create(builder, location, predicate, order, number(builder, value));
  };
  scf::ConditionOp::create(builder, location, compare(arith::CmpIPredicate::ne, 0), order);
  order = builder.createBlock(&loop.getAfter(), {}, i32, location)->getArgument(0);
  for (size_t index = 0; worker.region && index < starts.size(); ++index) {
    auto branch = scf::IfOp::create(builder, location, compare(arith::CmpIPredicate::eq, index + 1),
                                    /*withElseRegion=*/false);
    OpBuilder inner = branch.getThenBodyBuilder();
    moveWork(starts[index], *worker.region, inner);
  }
  BlockBarrierOp::create(builder, location);
  scf::YieldOp::create(builder, location, order);
}

/// A group of warps has what the neediest of its workers asks for, and the kernel's own warps the
/// rest of what the block starts with.
LogicalResult PartitionFormer::divideRegisters() {
  constexpr int kUnit = 8, kFewest = 24, kMost = 256;
  const Chip &chip = kernel.chip;
  auto warps = static_cast<int>(launchOf(split).warps),
       group = static_cast<int>(chip.warpGroupSize);
  int atLaunch =
      static_cast<int>(std::min(chip.registersPerMultiprocessor / (warps * chip.warpSize),
                                kernel.choices.registerLimit.value_or(kMost))) &
      -kUnit;
  auto asks = [](StartWorkersOp start) { return !start.getRegisters().empty(); };
  if (!chip.tradesRegisters || atLaunch >= kMost || !llvm::all_of(starts, asks))
    return success();

  SmallVector<int32_t> ofGroup(warps / group, kFewest), groupOf;
  int next = split.getWarps().front();
  for (const Worker &worker : workers) {
    int32_t &share = ofGroup[groupOf.emplace_back(next / group)];
    for (StartWorkersOp start : starts)
      if (worker.region)
        share = std::max(share, (start.getRegisters()[*worker.region] + kUnit - 1) & -kUnit);
    next += worker.warps;
  }
  SmallVector<int32_t> shares = {atLaunch * warps};
  for (auto [worker, index] : llvm::zip(workers, groupOf)) {
    shares.push_back(ofGroup[index]);
    shares.front() -= shares.back() * worker.warps;
  }
  shares.front() = std::min(shares.front() / split.getWarps().front() & -kUnit, kMost);
  if (shares.front() < kFewest)
    return emitError(location) << "the block's " << warps << " warps start with " << atLaunch
                               << " registers a thread, and `worker_num_regs` leaves the kernel's "
                                  "own warps fewer than 24";
  split.setRegisters(shares);
  updateLaunch(kernel.function, [&](LaunchShape &launch) { launch.registers = atLaunch; });
  return success();
}

LogicalResult PartitionFormer::run() {
  constexpr size_t kMostPartitions = 15;
  for (StartWorkersOp start : starts)
    if (start.getWarps() != StartWorkersOp(starts.front()).getWarps())
      return emitError(start.getLoc(),
                       "each `warp_specialize` of a kernel needs the same `worker_num_warps`");
  SmallVector<int32_t> warps = {static_cast<int32_t>(launchOf(kernel.function).warps)};
  llvm::append_range(warps, llvm::map_range(workers, [](Worker worker) { return worker.warps; }));
  unsigned total = std::reduce(warps.begin(), warps.end());
  if (total > kernel.chip.maxWarpsPerBlock || warps.size() > kMostPartitions)
    return emitError(location) << "this makes " << total << " warps in " << warps.size()
                               << " partitions, but a block on " << kernel.chip.name
                               << " has at most " << kernel.chip.maxWarpsPerBlock << " in 15";
  updateLaunch(kernel.function, [&](LaunchShape &launch) { launch.warps = total; });

  bool runsOnce = starts.size() == 1 && starts.front()->getParentOp() == kernel.function;
  Block &body = kernel.function.front();
  OpBuilder builder(body.getTerminator());
  split = WarpSpecializeOp::create(builder, location, warps, ArrayRef<int32_t>(), warps.size());
  Block &own = split.getPartitions().front().emplaceBlock();
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
    if (!isa<RequireOp, WarpSpecializeOp>(op))
      op.moveBefore(&own, own.end());
  if (!runsOnce)
    orders = createMailbox(builder.getI32Type());
  for (auto [worker, region] : llvm::zip(workers, split.getPartitions().drop_front()))
    buildWorker(worker, region.emplaceBlock());
  if (hasFailed || failed(divideRegisters()))
    return failure();

  auto meet = [&](Location where, std::optional<size_t> order) {
    if (orders && order)
      send(builder, number(builder, *order), orders);
    BlockBarrierOp::create(builder, where);
  };
  for (auto [index, start] : llvm::enumerate(starts)) {
    builder.setInsertionPoint(start);
    meet(start->getLoc(), index + 1);
    start->erase();
  }
  for (AwaitWorkersOp await : collect<AwaitWorkersOp>(split)) {
    builder.setInsertionPoint(await);
    meet(await.getLoc(), std::nullopt);
    await.erase();
  }
  builder.setInsertionPointToEnd(&own);
  if (orders)
    meet(location, 0);
  return success();
}

static LogicalResult formPartitions(Kernel &kernel) {
  updateLaunch(kernel.function, [&](LaunchShape &launch) {
    launch.registers =
        std::min(kernel.choices.registerLimit.value_or(0), kernel.chip.maxRegistersPerThread);
  });
  SmallVector<StartWorkersOp> starts = collect<StartWorkersOp>(kernel.function);
  return starts.empty() ? success() : PartitionFormer(kernel, starts).run();
}

#define GEN_PASS_DEF_FORMPARTITIONS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct FormPartitions : RequiredPass<impl::FormPartitionsBase<FormPartitions>, formPartitions> {};
} // namespace

} // namespace tritonc::tilegpu
