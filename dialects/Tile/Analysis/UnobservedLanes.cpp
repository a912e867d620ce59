// A matrix product often loads rows `r % M` and stores under the mask `r < M`. The rows past M hold
// real data, but a dot keeps rows apart, so they only reach rows that are never stored. Following
// one axis from the load to every store proves that, and lets the load read zeros there instead.

#include "Tile/Analysis/UnobservedLanes.h"

#include "Tile/Analysis/IndexRules.h"
#include "Tile/IR/TileDialect.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tritonc::tile {
namespace {

class LaneTracker {
public:
  LaneTracker(SymbolId lane, const Polynomial &keep, SymbolicValues &values)
      : lane(lane), keep(keep), values(values) {}

  bool isUnobserved(Value tile, unsigned axis) {
    reach(tile, axis);
    while (!pending.empty()) {
      auto [value, along] = pending.pop_back_val();
      for (OpOperand &use : value.getUses())
        if (!follow(use, along))
          return false;
    }
    return true;
  }

private:
  bool reach(ValueRange tiles, size_t axis) {
    for (Value tile : tiles)
      if (reached.insert({tile, axis}).second)
        pending.emplace_back(tile, axis);
    return true;
  }

  /// The lanes enter the next iteration, where `keep` must mean the same ones.
  bool carry(scf::ForOp loop, unsigned index, unsigned axis) {
    Polynomial varying = keep.termsWith([&](SymbolId id) {
      const Symbol &symbol = values.bounds()[id];
      return symbol.kind == Symbol::Kind::Device && !loop.isDefinedOutsideOfLoop(symbol.value);
    });
    return varying == 0 && reach({loop.getRegionIterArg(index), loop.getResult(index)}, axis);
  }

  bool isMaskedOff(Value mask, unsigned axis) {
    if (!mask)
      return false;
    Lanes lanes = values.lanesOf(mask.getType());
    lanes[axis] = lane;
    Conjunction stored = values.conjunctionOf(mask, lanes);
    return stored.provisos.empty() && llvm::is_contained(stored.terms, keep);
  }

  bool follow(OpOperand &use, unsigned axis) {
    Operation *user = use.getOwner();
    unsigned index = use.getOperandNumber();
    ArrayRef<int64_t> shape = shapeOf(use.get().getType());
    return llvm::TypeSwitch<Operation *, bool>(user)
        .Case<StoreOp, AtomicRMWOp>(
            [&](auto op) { return index == 1 && isMaskedOff(op.getMask(), axis); })
        .Case([&](DotOp dot) {
          bool isSummed = index != 2 && axis == dot.getSummedAxis(index);
          return !isSummed && reach(dot.getResult(), axis);
        })
        .Case([&](ReduceOp op) {
          return op.getAxis() != axis && isMemoryEffectFree(op) &&
                 reach(op.getResults(), axis - (op.getAxis() < axis ? 1 : 0));
        })
        .Case([&](BroadcastOp op) { return reach(op.getResult(), axis); })
        .Case([&](TransposeOp op) {
          return reach(op.getResult(), llvm::find(op.getOrder(), axis) - op.getOrder().begin());
        })
        .Case([&](ReshapeOp op) {
          int same = reshapeSources(shapeOf(op.getType()), shape)[axis];
          return same >= 0 && shapeOf(op.getType())[same] == shape[axis] &&
                 reach(op.getResult(), same);
        })
        .Case([&](scf::ForOp loop) {
          return carry(loop, index - loop.getNumControlOperands(), axis);
        })
        .Case([&](scf::YieldOp yield) {
          if (auto loop = dyn_cast<scf::ForOp>(yield->getParentOp()))
            return carry(loop, index, axis);
          auto branch = dyn_cast<scf::IfOp>(yield->getParentOp());
          return branch && reach(branch.getResult(index), axis);
        })
        .Default([&](Operation *op) {
          // Other values could break a promise, or divide by zero.
          return op->hasTrait<OpTrait::Elementwise>() && !isa<HintOp>(op) &&
                 (index == 0 ||
                  !isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op)) &&
                 reach(op->getResults(), axis);
        });
  }

  SymbolId lane;
  const Polynomial &keep;
  SymbolicValues &values;
  DenseSet<std::pair<Value, unsigned>> reached;
  SmallVector<std::pair<Value, unsigned>> pending;
};

} // namespace

bool areUnobserved(Value tile, const Lanes &lanes, const Polynomial &keep, SymbolicValues &values) {
  Polynomial varying = values.bounds().part(keep, Symbol::Kind::Lane);
  for (auto [axis, lane] : llvm::enumerate(lanes))
    if (lane && varying == Polynomial::symbol(*lane) * -1)
      return LaneTracker(*lane, keep, values).isUnobserved(tile, axis);
  return false;
}

} // namespace tritonc::tile
