// An early `return` leaves two branches, and only as one do they show that the first one's stores
// never come before the second one's loads:
//
//   if c { store }; if not c { loop }     ->     if not c { loop } else { store }

#include "Tile/IR/TileDialect.h"
#include "Tile/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tile {

#define GEN_PASS_DEF_MERGEOPPOSITEBRANCHES
#include "Tile/Transforms/Passes.h.inc"

namespace {

bool isNegationOf(Value value, Value other) {
  if (auto flip = value.getDefiningOp<arith::XOrIOp>())
    return flip.getLhs() == other && matchPattern(flip.getRhs(), m_One());
  auto a = value.getDefiningOp<arith::CmpIOp>(), b = other.getDefiningOp<arith::CmpIOp>();
  return a && b && a.getOperands() == b.getOperands() &&
         a.getPredicate() == arith::invertPredicate(b.getPredicate());
}

void mergeWithEarlier(scf::IfOp second) {
  Operation *before = second->getPrevNode();
  while (before && !isa<scf::IfOp>(before) && isMemoryEffectFree(before))
    before = before->getPrevNode();
  auto first = dyn_cast_or_null<scf::IfOp>(before);
  if (!first || first.elseBlock() || second.elseBlock() ||
      (!isNegationOf(first.getCondition(), second.getCondition()) &&
       !isNegationOf(second.getCondition(), first.getCondition())))
    return;
  second.getElseRegion().takeBody(first.getThenRegion());
  first.erase();
}

struct MergeOppositeBranches : impl::MergeOppositeBranchesBase<MergeOppositeBranches> {
  void runOnOperation() override { getOperation()->walk(mergeWithEarlier); }
};

} // namespace

} // namespace tritonc::tile
