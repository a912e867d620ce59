// With as many blocks as fit on the chip, each partition loops over its block's programs. The
// producer then loads for the next program while the consumer finishes this one.
//
// Programs are dealt out in rounds, so their work has to be even. Where it grows or shrinks along
// one axis, as under a causal mask, they are dealt in pairs from the two ends of that axis.
//
// The two blocks of a cluster get neighbouring programs. Each producer also works out the other's
// coordinates, and a tile that both want is fetched once.

#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/KernelPass.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

constexpr unsigned kAxes = 3;
constexpr unsigned kClusterBlocks = 2;
/// A program whose loops end this soon spends much of its time starting.
constexpr unsigned kFewTrips = 4;
/// With this many programs for each block, those that return early even out.
constexpr unsigned kManyRounds = 24;

/// What decides how much work a program has.
struct Workload {
  bool dependsOnMemory = false;
  /// Whether programs differ only in which loops they run at all, as with an early `return`.
  bool hasEvenLoops = false;
  bool isShort = false;
  SmallVector<unsigned, kAxes> axes;
};

/// Builds scalar arithmetic on non-negative i32 values.
struct Scalars {
  OpBuilder &builder;
  Location location;

  Value constant(int value) { return arith::ConstantIntOp::create(builder, location, value, 32); }
  template <typename Op>
  Value make(Value a, Value b) {
    return Op::create(builder, location, a, b);
  }
};

class Persistence {
public:
  Persistence(Kernel &kernel, std::optional<unsigned> unevenAxis, HostExpr blocks);
  void wrap(Region &partition, bool withPeer);

private:
  using Ids = std::array<Value, kAxes>;
  Ids idsOf(Scalars &scalars, Value program);
  void addPeerStarts(scf::ForOp loop, const Ids &peerIds);

  Kernel &kernel;
  std::optional<unsigned> unevenAxis;
  Ids sizes;
  Value total;
  /// 1 if programs are dealt in pairs, else 0.
  Value paired;
};

} // namespace

/// Whether `values` are computed from the kernel's arguments alone.
static bool isUniform(ValueRange values) {
  llvm::SetVector<Value> reached(values.begin(), values.end());
  for (unsigned next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    Operation *op = value.getDefiningOp();
    if (op ? !isPointwise(op) : !isa<func::FuncOp>(value.getParentBlock()->getParentOp()))
      return false;
    if (op)
      reached.insert_range(op->getOperands());
  }
  return true;
}

static Workload workloadOf(WarpSpecializeOp partitions) {
  Slice control(partitions);
  partitions.getProducer().walk([&](AcquireOp acquire) { control.add(acquire->getParentOp()); });
  Workload workload;
  workload.hasEvenLoops = llvm::all_of(control.ops(), [](Operation *op) {
    return !isLoop(op) || (isa<scf::ForOp>(op) && isUniform(op->getOperands().take_front(3)));
  });
  workload.isShort = llvm::all_of(control.ops(), [](Operation *op) {
    return !isLoop(op) || (!loopAround(op) && tripsUpTo(op, kFewTrips + 1) <= kFewTrips);
  });
  for (Operation *op : control.ops()) {
    workload.dependsOnMemory |= isa<tile::LoadOp>(op);
    if (auto id = dyn_cast<tile::ProgramIdOp>(op);
        id && !llvm::is_contained(workload.axes, id.getAxis()))
      workload.axes.push_back(id.getAxis());
  }
  return workload;
}

Persistence::Persistence(Kernel &kernel, std::optional<unsigned> unevenAxis, HostExpr blocks)
    : kernel(kernel), unevenAxis(unevenAxis) {
  for (unsigned axis = 0; axis < kAxes; ++axis)
    sizes[axis] = kernel.addParameter(HostExpr::gridSize(axis));
  total = kernel.addParameter(programCount());
  if (unevenAxis)
    paired = kernel.addParameter(both(multipleOf(HostExpr::gridSize(*unevenAxis), 2),
                                      lessEqual(blocks * 2, programCount())));
  kernel.require("persistent", less(programCount(), int64_t{1} << 30));
  updateLaunch(kernel.function, [&](LaunchShape &launch) {
    launch.blocks = HostExprAttr::get(total.getContext(), minimum(programCount(), blocks));
  });
}

Persistence::Ids Persistence::idsOf(Scalars &scalars, Value program) {
  SmallVector<unsigned, kAxes> order = {0, 1, 2};
  if (unevenAxis)
    std::rotate(order.begin(), order.begin() + *unevenAxis, order.begin() + *unevenAxis + 1);
  Ids ids;
  for (unsigned axis : order) {
    ids[axis] = scalars.make<arith::RemUIOp>(program, sizes[axis]);
    program = scalars.make<arith::DivUIOp>(program, sizes[axis]);
  }
  if (!unevenAxis)
    return ids;
  // 0, 1, 2, 3, ... become 0, n - 1, 1, n - 2, ...
  Value &id = ids[*unevenAxis];
  Value half = scalars.make<arith::ShRUIOp>(id, paired);
  Value isOdd =
      arith::TruncIOp::create(scalars.builder, scalars.location, scalars.builder.getI1Type(),
                              scalars.make<arith::AndIOp>(id, paired));
  Value top = scalars.make<arith::SubIOp>(sizes[*unevenAxis], scalars.constant(1));
  id = arith::SelectOp::create(scalars.builder, scalars.location, isOdd,
                               scalars.make<arith::SubIOp>(top, half), half);
  return ids;
}

/// Whether the starts are functions of the program's position and of induction variables alone.
static bool hasPlainStarts(PutTmaOp put, WarpSpecializeOp partitions) {
  Slice starts(partitions);
  starts.add(put.getStarts());
  return !put.getIsBox() && llvm::all_of(starts.ops(), [&](Operation *op) {
    return isControlFlow(op)
               ? llvm::none_of(op->getResults(),
                               [&](Value result) { return starts.containsMerge(result); })
               : isMemoryEffectFree(op) && op->getNumRegions() == 0;
  });
}

void Persistence::addPeerStarts(scf::ForOp loop, const Ids &peerIds) {
  SmallVector<PutTmaOp> puts = collect<PutTmaOp>(loop);
  llvm::erase_if(puts, [&](PutTmaOp put) { return loopAround(put) == loop; });
  Slice starts(loop);
  for (PutTmaOp put : puts)
    starts.add(put.getStarts());
  SmallVector<Operation *> ops;
  loop.walk([&](Operation *op) {
    if (starts.contains(op) && !isControlFlow(op))
      ops.push_back(op);
  });
  IRMapping peer;
  for (Operation *op : ops) {
    if (auto id = dyn_cast<tile::ProgramIdOp>(op))
      peer.map(id.getResult(), peerIds[id.getAxis()]);
    else if (llvm::any_of(op->getOperands(), [&](Value operand) { return peer.contains(operand); }))
      OpBuilder(op).clone(*op, peer);
  }
  for (PutTmaOp put : puts)
    put.getPeerStartsMutable().assign(llvm::map_to_vector(
        put.getStarts(), [&](Value start) { return peer.lookupOrDefault(start); }));
}

void Persistence::wrap(Region &partition, bool withPeer) {
  Block &block = partition.front();
  SmallVector<Operation *> body = llvm::to_vector(llvm::make_pointer_range(block));
  OpBuilder builder = OpBuilder::atBlockBegin(&block);
  Scalars scalars{builder, kernel.function.getLoc()};
  Value first = BlockIdOp::create(builder, scalars.location, builder.getI32Type());
  Value stride = BlockCountOp::create(builder, scalars.location, builder.getI32Type());
  Value program;
  scf::ForOp loop;
  if (unevenAxis) {
    // The number of deals that reach this block, and then of its programs.
    Value left = scalars.make<arith::SubIOp>(scalars.make<arith::ShRUIOp>(total, paired), first);
    Value slack = scalars.make<arith::SubIOp>(stride, scalars.constant(1));
    Value deals = scalars.make<arith::DivUIOp>(scalars.make<arith::AddIOp>(left, slack), stride);
    Value count = scalars.make<arith::ShLIOp>(deals, paired);
    Value zero = scalars.constant(0);
    loop = scf::ForOp::create(builder, scalars.location, zero, count, scalars.constant(1));
    builder.setInsertionPointToStart(loop.getBody());
    Value round = scalars.make<arith::ShRUIOp>(loop.getInductionVar(), paired);
    Value deal = scalars.make<arith::AddIOp>(scalars.make<arith::MulIOp>(round, stride), first);
    Value dealt = scalars.make<arith::ShLIOp>(deal, paired);
    program = scalars.make<arith::OrIOp>(
        dealt, scalars.make<arith::AndIOp>(loop.getInductionVar(), paired));
  } else {
    loop = scf::ForOp::create(builder, scalars.location, first, total, stride);
    builder.setInsertionPointToStart(loop.getBody());
    program = loop.getInductionVar();
  }
  OpBuilder top = OpBuilder::atBlockBegin(loop.getBody());
  NextProgramOp::create(top, scalars.location);
  Ids ids = idsOf(scalars, program);
  Ids peerIds;
  if (withPeer)
    peerIds = idsOf(scalars, scalars.make<arith::XOrIOp>(program, scalars.constant(1)));
  for (Operation *op : body)
    op->moveBefore(loop.getBody()->getTerminator());
  if (withPeer)
    addPeerStarts(loop, peerIds);
  loop.walk([&](Operation *op) {
    if (auto id = dyn_cast<tile::ProgramIdOp>(op))
      id.replaceAllUsesWith(ids[id.getAxis()]);
    else if (auto size = dyn_cast<tile::NumProgramsOp>(op))
      size.replaceAllUsesWith(sizes[size.getAxis()]);
  });
}

/// Why the blocks of a cluster cannot share copies, or null if they can.
static const char *obstacleToCluster(Kernel &kernel, const Workload &workload) {
  WarpSpecializeOp partitions = kernel.warpSpecialization();
  if (contains<TmemMmaOp, TmemScaledMmaOp>(partitions))
    return "products in tensor memory free a slot only in their own block";
  if (workload.dependsOnMemory || !workload.axes.empty())
    return "programs differ in their trip counts";
  SmallVector<PutTmaOp> puts = collect<PutTmaOp>(partitions);
  llvm::erase_if(puts, [](PutTmaOp put) { return !loopAround(put); });
  if (puts.empty())
    return "no loop uses TMA";
  if (!llvm::all_of(puts, [&](PutTmaOp put) { return hasPlainStarts(put, partitions); }))
    return "a tile's position is loaded or carried";
  return nullptr;
}

static bool wantsCluster(Kernel &kernel, const Workload &workload) {
  if (!kernel.choices.formsClusters)
    return false;
  const char *obstacle = obstacleToCluster(kernel, workload);
  if (obstacle)
    kernel.remark(Twine("no clusters: ") + obstacle);
  return !obstacle;
}

static void makePersistent(Kernel &kernel) {
  unsigned resident = kernel.occupancy().getBlocks();
  WarpSpecializeOp partitions = kernel.warpSpecialization();
  if (!partitions || kernel.choices.persistent == false)
    return;
  auto waits = [](Operation *op) {
    return isSynchronizing(op) && !isa<tile::BarrierOp>(op) ? WalkResult::interrupt()
                                                            : WalkResult::advance();
  };
  if (partitions.walk(waits).wasInterrupted())
    return kernel.remark("not persistent: programs may wait for each other");
  if (contains<tile::PrintOp, tile::AssertOp>(partitions))
    return kernel.remark("not persistent: messages name the block as the program");
  Workload workload = workloadOf(partitions);
  bool isUneven = workload.dependsOnMemory || workload.axes.size() > 1;
  // Both need persistent blocks, and deal the programs in their own order.
  bool isDealtLater = kernel.choices.launchControl || kernel.choices.formsPairs;
  if (!kernel.choices.persistent && !isDealtLater) {
    if (isUneven && !workload.hasEvenLoops)
      return kernel.remark(
          "not persistent: programs differ in their work, which the chip evens out");
    if (!isUneven && resident > 1 && !workload.isShort)
      return kernel.remark("not persistent: other blocks fill the gap between two programs");
  }

  bool hasCluster = wantsCluster(kernel, workload);
  HostExpr blocks = HostExpr::multiprocessors() * resident;
  if (hasCluster) {
    blocks = blocks / kClusterBlocks * kClusterBlocks;
    kernel.require("cluster", both(multipleOf(programCount(), kClusterBlocks), less(0, blocks)));
    updateLaunch(kernel.function,
                 [](LaunchShape &launch) { launch.clusterBlocks = kClusterBlocks; });
    kernel.remark("two blocks form a cluster and share the tiles that both need");
  }
  std::optional<unsigned> unevenAxis;
  if (isUneven && !kernel.choices.persistent)
    blocks = HostExpr::make(HostExpr::Kind::Select,
                            {less(programCount(), blocks * kManyRounds), programCount(), blocks});
  if (workload.axes.size() == 1 && !isDealtLater)
    unevenAxis = workload.axes.front();
  Persistence persistence(kernel, unevenAxis, blocks);
  persistence.wrap(partitions.getProducer(), hasCluster);
  persistence.wrap(partitions.getConsumer(), false);
  eraseDeadCode(kernel.function);
  kernel.remark("persistent: each block runs many programs");
}

#define GEN_PASS_DEF_MAKEPERSISTENT
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct MakePersistent : KernelPass<impl::MakePersistentBase<MakePersistent>, makePersistent> {};
} // namespace

} // namespace tritonc::tilegpu
