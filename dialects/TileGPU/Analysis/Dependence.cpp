// A program's accesses take effect in their order, and any two arguments may be one array. So a
// load passes a store only under a guard that the two are apart. The exception is Triton's own: in
// a loop of two stages or more, the operands of dots pass the loop's stores through other
// arguments. No load passes an op through which other programs' writes become visible.

#include "TileGPU/Analysis/Dependence.h"

#include "Tile/IR/Atomics.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace tritonc::tilegpu {

constexpr unsigned kAccumulator = 2;

static Value rootOf(Operation *access) { return tile::rootPointer(pointerOf(access)); }

static std::optional<HostExpr> either(std::optional<HostExpr> a, std::optional<HostExpr> b) {
  return a && b ? HostExpr::make(HostExpr::Kind::Or, {*a, *b}) : a ? a : b;
}

Dependence::Dependence(const Kernel &kernel, Operation *scope, Footprints *footprints)
    : scope(scope), footprints(footprints) {
  scope->walk([&](Operation *op) {
    if (isSynchronizing(op))
      synchronizers.push_back(op);
    if (writesGlobalMemory(op))
      writes.push_back(op);
    if (pointerOf(op))
      accesses.push_back(op);
  });
  scope->walk([&](scf::ForOp loop) {
    if (kernel.stagesOf(loop) < 2)
      return;
    Slice operands(loop);
    loop.walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands())
        if (isDot(op) && operand.getOperandNumber() != kAccumulator)
          operands.add(operand.get());
    });
    for (Operation *op : operands.ops())
      if (isa<tile::LoadOp>(op) && loopAround(op) == loop)
        pipelined.insert(op);
  });
}

std::optional<HostExpr> Dependence::guardPassing(tile::LoadOp load, tile::LoadOp read,
                                                 Operation *write) const {
  Value root = rootOf(read), other = rootOf(write);
  if (root && root == other)
    return std::nullopt;
  // A pipeline starts anew in each iteration of an outer loop, but a producer does not.
  Operation *loop = pipelined.contains(load) ? loopAround(load) : nullptr;
  if (loop && loop->isAncestor(write) && !(loopAround(loop) && scope->isAncestor(loopAround(loop))))
    return root && other ? std::optional<HostExpr>(1) : std::nullopt;
  return footprints ? footprints->guardDisjoint(read, write) : std::nullopt;
}

Slice Dependence::addressOf(tile::LoadOp load) const {
  Slice slice(scope);
  slice.add(load.getPointer());
  if (load.getMask())
    slice.add(load.getMask());
  slice.add(load->getParentOp());
  if (isLoop(scope))
    slice.addNestedOps();
  return slice;
}

Verdict Dependence::judge(tile::LoadOp load) const {
  auto precedes = [&](Operation *op) { return mayPrecede(op, load, scope); };
  if (llvm::any_of(synchronizers, precedes))
    return {"it follows a barrier or an atomic"};
  SmallVector<tile::LoadOp> reads = {load};
  Slice address = addressOf(load);
  for (Operation *op : address.ops()) {
    if (auto index = dyn_cast<tile::LoadOp>(op)) {
      // This load will be done twice, at different times, and both must see the same.
      Value root = rootOf(index);
      if (isSynchronizing(index) ||
          (root && llvm::is_contained(llvm::map_range(writes, rootOf), root)))
        return {"its address is loaded from memory that may change"};
      reads.push_back(index);
    } else if (isDot(op) || (!isControlFlow(op) && !isMemoryEffectFree(op))) {
      return {"its address depends on a dot or an atomic"};
    }
  }
  Verdict verdict;
  for (Operation *write : llvm::make_filter_range(writes, precedes))
    for (tile::LoadOp read : reads) {
      std::optional<HostExpr> guard = guardPassing(load, read, write);
      if (!guard)
        return {"it follows a store that may be to the same bytes"};
      verdict.guard = both(verdict.guard, *guard);
    }
  return verdict;
}

Verdict Dependence::judge(tile::LoadOp load, ArrayRef<Operation *> ops) const {
  Verdict verdict;
  for (Operation *op : ops) {
    if (isSynchronizing(op) || isa<tile::AssertOp>(op))
      return {"it follows a barrier, an atomic or an assertion"};
    if (!writesGlobalMemory(op))
      continue;
    std::optional<HostExpr> guard = guardPassing(load, load, op);
    if (footprints)
      guard = either(guard, footprints->guardUpdatesInPlace(load, op));
    if (!guard)
      return {"it follows a store that may be to the same bytes"};
    verdict.guard = both(verdict.guard, *guard);
  }
  return verdict;
}

Verdict Dependence::judge(tile::StoreOp store) const {
  if (!synchronizers.empty())
    return {"the kernel has a barrier or an atomic"};
  Value root = rootOf(store);
  Verdict verdict;
  for (Operation *other : accesses) {
    bool follows = mayPrecede(store, other, scope);
    if (other == store || (!follows && !mayPrecede(other, store, scope)))
      continue;
    if (!root || rootOf(other) == root)
      return {"the kernel has another access to its array"};
    if (follows && tile::releases(other))
      return {"an atomic releases it"};
    std::optional<HostExpr> guard = 1;
    if (auto load = dyn_cast<tile::LoadOp>(other)) {
      if (follows)
        guard = guardPassing(load, load, store);
    } else {
      guard = footprints ? either(footprints->guardShifted(store, other),
                                  footprints->guardDisjoint(store, other))
                         : std::nullopt;
    }
    if (!guard)
      return {"another access may be to the same bytes"};
    verdict.guard = both(verdict.guard, *guard);
  }
  return verdict;
}

/// Whether `start` has another value in each iteration of `loop`.
static bool advances(Value start, scf::ForOp loop) {
  Operation *op = start.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::MulIOp>(op))
    return start == loop.getInductionVar();
  auto keepsApart = [&](Value term) {
    return isa<arith::AddIOp>(op) ? loop.isDefinedOutsideOfLoop(term)
                                  : getConstantIntValue(term) > 0;
  };
  Value a = op->getOperand(0), b = op->getOperand(1);
  return keepsApart(b) ? advances(a, loop) : keepsApart(a) && advances(b, loop);
}

bool mayRepeat(Operation *store, ValueRange starts) {
  Operation *around = loopAround(store);
  if (!around)
    return false;
  auto loop = dyn_cast<scf::ForOp>(around);
  return !loop || loopAround(loop) ||
         llvm::none_of(starts, [&](Value start) { return advances(start, loop); });
}

} // namespace tritonc::tilegpu
