// Group products finish in the order they start, and a wait says how many may still be running.
// Each block is walked with the queue of running products, which is empty at both of its ends. The
// exception is a loop that only sums: one iteration's products run on into the next, and its slots
// are released there.

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Analysis/MemoryAliases.h"
#include "TileGPU/Transforms/Mma/DotSchedule.h"

using namespace mlir;

namespace tritonc::tilegpu {
namespace {

struct Running {
  WarpGroupMmaOp dot;
  /// Of slots that it is the last to read.
  SmallVector<ReleaseOp> releases;
};

class WaitPlacer {
public:
  explicit WaitPlacer(Block &block) : block(block) {}
  void run();

private:
  bool holdsManyBuffers() const;
  unsigned countNeededBy(Operation *op) const;
  void retire(unsigned count, OpBuilder &builder);
  bool holdBack(ReleaseOp release);
  bool canRunIntoNextIteration() const;
  void runIntoNextIteration(scf::ForOp loop);

  Block &block;
  SmallVector<Running> running;
  bool hasWaited = false;
};

} // namespace

/// The one use of a sum that needs no wait: as the accumulator of another product in the block.
static bool onlyAccumulates(Value sum) {
  if (!sum.hasOneUse())
    return false;
  auto next = dyn_cast<WarpGroupMmaOp>(*sum.user_begin());
  if (!next || next.getAccumulator() != sum || next->getBlock() != sum.getParentBlock())
    return false;
  auto last = sum.getDefiningOp<WarpGroupMmaOp>();
  return !last || chipOf(next)->hasWgmma() || isSameKind(last, next);
}

/// Whether `op` computes the next value of a carried tile that `dot` reads from registers.
static bool replacesOperandOf(Operation *op, WarpGroupMmaOp dot) {
  auto carried = dyn_cast<BlockArgument>(dot.getLhs());
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  return carried && loop && carried.getOwner() == loop.getBody() &&
         isa<RankedTensorType>(carried.getType()) &&
         loop.getTiedLoopYieldedValue(carried)->get().getDefiningOp() == op;
}

/// Whether running products are all that keeps much shared memory in use, as in an unrolled loop.
bool WaitPlacer::holdsManyBuffers() const {
  constexpr unsigned kManyBytes = 32 * 1024;
  unsigned bytes = 0;
  for (const Running &product : running)
    for (Value operand : product.dot->getOperands())
      if (auto share = operand.getDefiningOp<AllocOp>();
          share && share->getBlock() == &block &&
          llvm::all_of(share->getUsers(), [&](Operation *user) {
            return !running.back().dot->isBeforeInBlock(block.findAncestorOpInBlock(*user));
          }))
        bytes += share.getType().getBytes();
  return bytes > kManyBytes;
}

/// A pipeline's copies go to a slot that no running product reads.
static bool onlyStartsCopies(Operation *op) {
  return isa<scf::IfOp>(op) && contains<AcquireOp>(op) &&
         !contains<scf::ForOp, scf::WhileOp, GetOp, AllocOp, WarpGroupMmaOp>(op);
}

unsigned WaitPlacer::countNeededBy(Operation *op) const {
  if ((isControlFlow(op) && !onlyStartsCopies(op)) || (isa<AllocOp>(op) && holdsManyBuffers()))
    return running.size();
  for (unsigned count = running.size(); count > 0; --count) {
    WarpGroupMmaOp dot = running[count - 1].dot;
    bool isUsed =
        llvm::any_of(dot->getUsers(), [&](Operation *user) { return op->isAncestor(user); });
    if ((isUsed && !onlyAccumulates(dot)) || replacesOperandOf(op, dot))
      return count;
  }
  return 0;
}

static void appendFactors(WarpGroupMmaOp dot, SmallVectorImpl<Value> &held) {
  held.append({dot.getLhs(), dot.getRhs()});
  llvm::append_range(held, dot.getScales());
}

/// Makes all later uses of `sums` go through a wait.
static void emitWait(OpBuilder &builder, Location location, ArrayRef<Value> sums, ValueRange held,
                     unsigned pending) {
  auto wait =
      MmaWaitOp::create(builder, location, ValueRange(sums).getTypes(), sums, held, pending);
  for (auto [sum, output] : llvm::zip(sums, wait.getOutputs()))
    Value(sum).replaceAllUsesExcept(output, wait);
}

void WaitPlacer::retire(unsigned count, OpBuilder &builder) {
  if (count == 0)
    return;
  hasWaited = true;
  SmallVector<Value> sums;
  SmallVector<Value> held;
  for (Running &product : MutableArrayRef(running).take_front(count)) {
    bool isPassedOn = llvm::any_of(running, [&](Running &other) {
      return other.dot.getAccumulator() == product.dot.getResult();
    });
    if (!isPassedOn)
      sums.push_back(product.dot);
    appendFactors(product.dot, held);
  }
  emitWait(builder, running[count - 1].dot.getLoc(), sums, held, running.size() - count);
  for (Running &product : MutableArrayRef(running).take_front(count))
    for (ReleaseOp release : product.releases)
      release->moveBefore(&block, builder.getInsertionPoint());
  running.erase(running.begin(), running.begin() + count);
}

/// In tensor memory, a release waits for the products by itself.
bool WaitPlacer::holdBack(ReleaseOp release) {
  if (chipOf(release)->tensorMemoryColumns)
    return false;
  for (Running &product : llvm::reverse(running))
    if (readsRing(product.dot, release.getRing())) {
      product.releases.push_back(release);
      return true;
    }
  return false;
}

bool WaitPlacer::canRunIntoNextIteration() const {
  auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
  if (!loop || running.empty() || hasWaited)
    return false;
  auto staysIntact = [&](Value factor) {
    if (!isa<MemDescType>(factor.getType()))
      return false;
    auto ring = dyn_cast<RingOp>(storageOf(factor));
    return loop.isDefinedOutsideOfLoop(factor) || (ring && ring.getAcrossPartitions());
  };
  return llvm::all_of(running, [&](Running product) {
    WarpGroupMmaOp dot = product.dot;
    if (!staysIntact(dot.getLhs()) || !staysIntact(dot.getRhs()) ||
        !llvm::all_of(dot.getScales(), staysIntact))
      return false;
    if (onlyAccumulates(dot))
      return true;
    if (!dot->hasOneUse() || *dot->user_begin() != block.getTerminator())
      return false;
    // The chain must come back to this product, so that the sum stays in its registers.
    Value sum = loop.getRegionIterArg(dot->use_begin()->getOperandNumber());
    while (onlyAccumulates(sum))
      sum = sum.user_begin()->getResult(0);
    return sum == dot.getResult();
  });
}

void WaitPlacer::runIntoNextIteration(scf::ForOp loop) {
  Location location = running.back().dot.getLoc();
  SmallVector<Value> sums;
  SmallVector<Value> held;
  SmallVector<ReleaseOp> releases;
  for (Running &product : running) {
    if (!onlyAccumulates(product.dot))
      sums.push_back(loop.getResult(product.dot->use_begin()->getOperandNumber()));
    appendFactors(product.dot, held);
    llvm::append_range(releases, product.releases);
  }
  auto releaseIfLess = [&](OpBuilder &builder, Value bound) {
    Value hasRun = buildIsBefore(builder, location, loop, loop.getLowerBound(), bound);
    OpBuilder inner = scf::IfOp::create(builder, location, hasRun).getThenBodyBuilder();
    for (ReleaseOp release : releases)
      inner.clone(*release);
  };
  llvm::erase_if(held, [&](Value factor) { return !loop.isDefinedOutsideOfLoop(factor); });

  OpBuilder builder(block.getTerminator());
  emitWait(builder, location, {}, {}, running.size());
  releaseIfLess(builder, loop.getInductionVar());
  builder.setInsertionPointAfter(loop);
  emitWait(builder, location, sums, held, 0);
  releaseIfLess(builder, loop.getUpperBound());
  for (ReleaseOp release : releases)
    release.erase();
}

void WaitPlacer::run() {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (auto release = dyn_cast<ReleaseOp>(op); release && holdBack(release))
      continue;
    if (op->hasTrait<OpTrait::IsTerminator>())
      break;
    OpBuilder builder(op);
    retire(countNeededBy(op), builder);
    if (auto dot = dyn_cast<WarpGroupMmaOp>(op))
      running.push_back({dot, {}});
  }
  if (canRunIntoNextIteration())
    return runIntoNextIteration(cast<scf::ForOp>(block.getParentOp()));
  bool hasTerminator = block.back().hasTrait<OpTrait::IsTerminator>();
  OpBuilder builder = hasTerminator ? OpBuilder(&block.back()) : OpBuilder::atBlockEnd(&block);
  retire(running.size(), builder);
}

void placeMmaWaits(func::FuncOp function) {
  llvm::SetVector<Block *> blocks;
  function.walk([&](WarpGroupMmaOp dot) { blocks.insert(dot->getBlock()); });
  for (Block *block : blocks)
    WaitPlacer(*block).run();
}

} // namespace tritonc::tilegpu
