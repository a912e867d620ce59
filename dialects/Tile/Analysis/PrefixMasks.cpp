#include "Tile/Analysis/PrefixMasks.h"

#include "Tile/Analysis/IndexRules.h"
#include "Tile/IR/TileDialect.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace tritonc::tile {

/// Whether `op` compares a counter with a bound in such a way that it turns from true to false.
static bool endsOnce(arith::CmpIOp op, unsigned axis, int64_t run, const IndexAnalysis &indices) {
  using enum arith::CmpIPredicate;
  bool isLess = llvm::is_contained({slt, sle, ult, ule}, op.getPredicate());
  if (op.getPredicate() == eq || op.getPredicate() == ne || elementBits(op.getLhs().getType()) < 32)
    return false;
  AxisFacts counter = indices.factsOf(op->getOperand(!isLess)).axes[axis];
  AxisFacts bound = indices.factsOf(op->getOperand(isLess)).axes[axis];
  // A run that starts at a multiple of its length cannot wrap.
  return std::min({counter.contiguity, counter.divisibility, bound.constancy}) >= run;
}

bool isPrefix(Value mask, unsigned axis, int64_t run, const IndexAnalysis &indices) {
  llvm::SetVector<std::pair<Value, int>> parts;
  if (mask)
    parts.insert({mask, axis});
  for (size_t next = 0; next < parts.size(); ++next) {
    auto [part, along] = parts[next];
    if (along < 0)
      return false;
    if (indices.factsOf(part).axes[along].constancy >= run)
      continue;
    Operation *op = part.getDefiningOp();
    if (isa_and_nonnull<arith::AndIOp, arith::OrIOp, BroadcastOp>(op)) {
      for (Value operand : op->getOperands())
        parts.insert({operand, along});
    } else if (isa_and_nonnull<arith::SelectOp>(op) && op->getOperand(0).getType().isInteger()) {
      for (Value operand : op->getOperands().drop_front())
        parts.insert({operand, along});
    } else if (auto reshape = dyn_cast_or_null<ReshapeOp>(op)) {
      ArrayRef<int64_t> from = reshape.getSource().getType().getShape();
      int source = reshapeSources(from, reshape.getType().getShape())[along];
      parts.insert({reshape.getSource(), source >= 0 && from[source] >= run ? source : -1});
    } else if (!isa_and_nonnull<arith::CmpIOp>(op) ||
               !endsOnce(cast<arith::CmpIOp>(op), along, run, indices)) {
      return false;
    }
  }
  return true;
}

} // namespace tritonc::tile
