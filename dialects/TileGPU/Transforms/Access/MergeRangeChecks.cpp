// Padding and block pointers check an index against both ends. One unsigned comparison does that:
//
//   x >= 0 && x < n      ->      unsigned(x) < unsigned(max(n, 0))

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tritonc::tilegpu {

static bool merge(arith::AndIOp both, Value first, Value second) {
  auto low = first.getDefiningOp<arith::CmpIOp>();
  auto high = second.getDefiningOp<arith::CmpIOp>();
  if (!low || !high || low.getPredicate() != arith::CmpIPredicate::sge ||
      high.getPredicate() != arith::CmpIPredicate::slt || low.getLhs() != high.getLhs() ||
      !tile::isZero(low.getRhs()))
    return false;
  Value end = high.getRhs();
  if (!end.getDefiningOp<tile::SplatOp>() && !matchPattern(end, m_Constant()))
    return false;
  OpBuilder builder(both);
  Value clamped = arith::MaxSIOp::create(builder, both.getLoc(), end, low.getRhs());
  both.replaceAllUsesWith(arith::CmpIOp::create(builder, both.getLoc(), arith::CmpIPredicate::ult,
                                                low.getLhs(), clamped)
                              .getResult());
  return true;
}

static void mergeRangeChecks(Kernel &kernel) {
  for (arith::AndIOp both : collect<arith::AndIOp>(kernel.function))
    if (!merge(both, both.getLhs(), both.getRhs()))
      merge(both, both.getRhs(), both.getLhs());
}

#define GEN_PASS_DEF_MERGERANGECHECKS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct MergeRangeChecks
    : KernelPass<impl::MergeRangeChecksBase<MergeRangeChecks>, mergeRangeChecks> {};
} // namespace

} // namespace tritonc::tilegpu
