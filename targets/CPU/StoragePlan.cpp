#include "CPU/StoragePlan.h"

#include "Tile/IR/Atomics.h"
#include "Tile/Lowering/ScalarEmitter.h"

using namespace mlir;

namespace tritonc::cpu {

/// The most that a tile may cost and still be fused. Indices get more room than data: an access
/// must see how they are made to find out that it is contiguous.
constexpr unsigned repeatedDataLimit = 5;
constexpr unsigned repeatedIndexLimit = 64;
constexpr unsigned onceLimit = 256;
/// A loan must be long enough to pay for a test at each store that it meets.
constexpr int64_t shortestLoan = 16;
constexpr size_t mostStoresInLoan = 4;
constexpr unsigned mostOpsInLoan = 512;
constexpr unsigned mostOpsInRegisters = 128;

unsigned vectorAxis(Type type) {
  ArrayRef<int64_t> shape = tile::shapeOf(type);
  while (shape.size() > 1 && shape.back() == 1)
    shape = shape.drop_back();
  return shape.empty() ? 0 : shape.size() - 1;
}

int64_t sideOf(Type type, unsigned axis) {
  return tile::shapeOf(type).empty() ? 1 : tile::shapeOf(type)[axis];
}

bool isOneLine(Type type) { return sideOf(type, vectorAxis(type)) == tile::elementCount(type); }

bool turnsLines(tile::TransposeOp op) {
  Type from = op.getSource().getType();
  unsigned down = op.getOrder()[vectorAxis(op.getType())];
  bool isData = isa<FloatType>(getElementTypeOrSelf(from)) ||
                op.getSource().getDefiningOp<tile::LoadOp>() != nullptr;
  return isData && down != vectorAxis(from) && sideOf(from, down) >= 4 &&
         sideOf(from, vectorAxis(from)) >= 4;
}

bool keepsAxes(tile::ReshapeOp op) {
  auto longSides = [](Value value) {
    return llvm::make_filter_range(tile::shapeOf(value.getType()),
                                   [](int64_t side) { return side > 1; });
  };
  return llvm::equal(longSides(op.getSource()), longSides(op));
}

/// What the op itself adds to the cost of an element; empty if it cannot be fused.
static std::optional<unsigned> ownCost(Operation *op) {
  if (auto transpose = dyn_cast<tile::TransposeOp>(op); transpose && turnsLines(transpose))
    return std::nullopt;
  if (isa<arith::ConstantOp, tile::SplatOp, tile::BroadcastOp, tile::ReshapeOp, tile::TransposeOp,
          tile::SplitOp, tile::HintOp>(op))
    return 0;
  if (isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
          arith::RemUIOp, tile::LibraryCallOp>(op) ||
      (isa<math::MathDialect>(op->getDialect()) && !isa<math::AbsFOp, math::FmaOp>(op)))
    return 12;
  if (isa<tile::RangeOp>(op) || tile::ScalarEmitter::handles(op))
    return 1;
  return std::nullopt;
}

/// Whether the use looks at the tile's bytes in row-major order.
static bool needsBuffer(OpOperand &use) {
  auto reshape = dyn_cast<tile::ReshapeOp>(use.getOwner());
  return reshape && !keepsAxes(reshape);
}

/// Whether some element would be computed more than once.
static bool isRepeated(Value value) {
  if (!value.hasOneUse())
    return true;
  Operation *user = *value.user_begin();
  if (isa<tile::ReshapeOp, tile::TransposeOp>(user) && isRepeated(user->getResult(0)))
    return true;
  return user->getBlock() != value.getParentBlock() || isa<tile::BroadcastOp, tile::GatherOp>(user);
}

/// Whether the op takes a few instructions for each register of its tiles.
static bool suitsWideVectors(Operation *op, const tile::IndexAnalysis &indices) {
  if (isa<tile::LoadOp, tile::StoreOp>(op)) {
    Value pointers = op->getOperand(0);
    return indices.factsOf(pointers).axes[vectorAxis(pointers.getType())].contiguity >=
           tile::elementCount(pointers.getType());
  }
  return isa<tile::ReduceOp, arith::DivFOp>(op) || ownCost(op).value_or(2) <= 1;
}

static bool fitsRegisters(func::FuncOp kernel, const tile::IndexAnalysis &indices,
                          int64_t longest) {
  unsigned ops = 0;
  auto check = [&](Operation *op) {
    SmallVector<Type> types(op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    llvm::erase_if(types, [](Type type) { return tile::elementCount(type) == 1; });
    auto isShortLine = [&](Type type) {
      return isOneLine(type) && tile::elementCount(type) <= longest;
    };
    // A combiner is written for scalars, but runs on vectors.
    bool fits = types.empty()
                    ? !op->getParentOfType<tile::ReduceOp>() ||
                          op->hasTrait<OpTrait::IsTerminator>() || ownCost(op).value_or(2) <= 1
                    : llvm::all_of(types, isShortLine) && suitsWideVectors(op, indices) &&
                          ++ops <= mostOpsInRegisters;
    return fits ? WalkResult::advance() : WalkResult::interrupt();
  };
  return longest && !kernel->walk(check).wasInterrupted();
}

StoragePlan::StoragePlan(func::FuncOp kernel, const tile::IndexAnalysis &indices,
                         int64_t registerLine)
    : inRegisters(fitsRegisters(kernel, indices, registerLine)) {
  SmallVector<Value> tiles;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumResults() && isa<RankedTensorType>(op->getResult(0).getType()))
      decide(op);
    llvm::append_range(tiles, op->getResults());
  });
  for (Value value : llvm::reverse(tiles))
    findLastUse(value);
  if (!inRegisters)
    kernel.walk([&](tile::LoadOp load) { tryToBorrow(load); });
}

void StoragePlan::decide(Operation *op) {
  std::optional<unsigned> cost = ownCost(op);
  if (!cost)
    return;
  for (Value operand : llvm::SmallSetVector<Value, 4>(op->operand_begin(), op->operand_end()))
    *cost += isa<RankedTensorType>(operand.getType()) ? costOf(operand) : 0;
  for (Value result : op->getResults()) {
    bool isData = isa<FloatType>(getElementTypeOrSelf(result));
    unsigned repeatedLimit = isData ? repeatedDataLimit : repeatedIndexLimit;
    if (*cost <= (isRepeated(result) ? repeatedLimit : onceLimit) &&
        llvm::none_of(result.getUses(), needsBuffer))
      costs[result] = *cost;
  }
}

bool StoragePlan::onlyFeeds(Value value, tile::StoreOp store) const {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (user->getBlock() != store->getBlock())
      return false;
    if (user->getNumResults() != 1 || !isFused(user->getResult(0)))
      return &use == &store.getValueMutable() ||
             (user->isBeforeInBlock(store) && !isa<tile::SplitOp>(user));
    Value result = user->getResult(0);
    return lastUse(result)->isBeforeInBlock(store) ||
           (tile::ScalarEmitter::handles(user) && onlyFeeds(result, store));
  });
}

/// Whether the op neither writes memory nor lets another thread know that it may.
static bool onlyReads(Operation *outer) {
  auto check = [](Operation *op) {
    auto load = dyn_cast<tile::LoadOp>(op);
    bool reads = load ? !tile::isFreshLoad(load) : op->getNumRegions() || isMemoryEffectFree(op);
    return reads ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !outer->walk(check).wasInterrupted();
}

void StoragePlan::tryToBorrow(tile::LoadOp load) {
  Type type = load.getType();
  if (tile::isFreshLoad(load) || !isOneLine(type) || tile::elementCount(type) < shortestLoan ||
      llvm::any_of(load->getUses(), needsBuffer))
    return;
  SmallVector<tile::StoreOp> stores;
  unsigned ops = 0;
  for (Operation *op = load; op != lastUse(load);) {
    op = op->getNextNode();
    auto store = dyn_cast<tile::StoreOp>(op);
    if (store ? !isOneLine(store.getValue().getType()) : !onlyReads(op))
      return;
    if (store)
      stores.push_back(store);
    if (++ops > mostOpsInLoan || stores.size() > mostStoresInLoan)
      return;
  }
  borrowed.insert(load);
  for (tile::StoreOp store : stores)
    openLoans[store].push_back(load);
}

void StoragePlan::findLastUse(Value value) {
  Operation *last = value.getDefiningOp();
  auto reach = [&](Operation *reader) {
    Operation *ancestor = last->getBlock()->findAncestorOpInBlock(*reader);
    if (last->isBeforeInBlock(ancestor))
      last = ancestor;
  };
  for (Operation *user : value.getUsers()) {
    reach(user);
    for (Value result : user->getResults())
      if (isFused(result))
        reach(lastUses.lookup(result));
  }
  lastUses[value] = last;
}

} // namespace tritonc::cpu
