#include "CPU/StoragePlan.h"

#include "Tile/Lowering/ScalarEmitter.h"

using namespace mlir;

namespace tritonc::cpu {

/// The most that a tile may cost and still be fused. Indices get more room than data: an access
/// must see how they are made to find out that it is contiguous.
constexpr unsigned repeatedDataLimit = 5;
constexpr unsigned repeatedIndexLimit = 64;
constexpr unsigned onceLimit = 256;

bool keepsAxes(tile::ReshapeOp op) {
  auto longSides = [](Value value) {
    return llvm::make_filter_range(tile::shapeOf(value.getType()),
                                   [](int64_t side) { return side > 1; });
  };
  return llvm::equal(longSides(op.getSource()), longSides(op));
}

/// What the op itself adds to the cost of an element; empty if it cannot be fused.
static std::optional<unsigned> ownCost(Operation *op) {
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

StoragePlan::StoragePlan(func::FuncOp kernel) {
  SmallVector<Value> tiles;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumResults() && isa<RankedTensorType>(op->getResult(0).getType()))
      decide(op);
    llvm::append_range(tiles, op->getResults());
  });
  kernel.walk([&](tile::StoreOp store) { deferLoads(store); });
  for (Value value : llvm::reverse(tiles))
    findLastUse(value);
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

/// Whether each element goes to the same place in the stored tile, and nowhere else.
bool StoragePlan::onlyFeeds(Value value, tile::StoreOp store) const {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return &use == &store.getValueMutable() ||
           (tile::ScalarEmitter::handles(user) && isFused(user->getResult(0)) &&
            onlyFeeds(user->getResult(0), store));
  });
}

void StoragePlan::deferLoads(tile::StoreOp store) {
  Type type = store.getValue().getType();
  int64_t count = tile::elementCount(type);
  if (count == 1 || !llvm::is_contained(tile::shapeOf(type), count))
    return;
  for (Operation *op = store->getPrevNode(); op; op = op->getPrevNode()) {
    auto load = dyn_cast<tile::LoadOp>(op);
    if (load ? load.getIsVolatile() : !isMemoryEffectFree(op))
      return;
    if (load && !load->use_empty() && tile::shapeOf(load.getType()) == tile::shapeOf(type) &&
        onlyFeeds(load, store))
      deferred.insert({load, store});
  }
}

SmallVector<tile::LoadOp> StoragePlan::loadsDeferredTo(tile::StoreOp store) const {
  SmallVector<tile::LoadOp> loads;
  for (auto [value, user] : llvm::reverse(deferred))
    if (user == store)
      loads.push_back(value.getDefiningOp<tile::LoadOp>());
  return loads;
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
      if (isFused(result) || isDeferred(result))
        reach(lastUses.lookup(result));
  }
  lastUses[value] = last;
}

} // namespace tritonc::cpu
