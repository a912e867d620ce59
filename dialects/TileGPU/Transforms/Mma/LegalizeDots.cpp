#include "TileGPU/Transforms/Mma/LegalizeDots.h"

#include "TileGPU/Analysis/Dataflow.h"
#include "TileGPU/Transforms/KernelPass.h"
#include "TileGPU/Transforms/Mma/DotPlans.h"
#include "TileGPU/Transforms/Mma/ScaledDots.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Every fp8 value is an f16 value, so the product stays the same.
static void widenFp8Operands(tile::DotOp dot, const Chip &chip) {
  Type lhs = getElementTypeOrSelf(dot.getLhs());
  Type rhs = getElementTypeOrSelf(dot.getRhs());
  if (!lhs.isFloat(8) || dot.isScaled() || (instructionFor(dot, chip) && instructionFor(rhs, chip)))
    return;
  OpBuilder builder(dot);
  for (OpOperand *operand : {&dot.getLhsMutable(), &dot.getRhsMutable()}) {
    Type wide = tile::withElementType(operand->get().getType(), builder.getF16Type());
    operand->set(tile::FloatCastOp::create(builder, dot.getLoc(), wide, operand->get()));
  }
}

static void sumInF32(tile::DotOp dot) {
  RankedTensorType narrow = dot.getType();
  if (!narrow.getElementType().isF16())
    return;
  OpBuilder builder(dot);
  RankedTensorType wide = narrow.clone(builder.getF32Type());
  dot.getAccumulatorMutable().assign(
      builder.createOrFold<arith::ExtFOp>(dot.getLoc(), wide, dot.getAccumulator()));
  dot.getResult().setType(wide);
  builder.setInsertionPointAfter(dot);
  auto rounded = arith::TruncFOp::create(builder, dot.getLoc(), narrow, dot);
  dot.getResult().replaceAllUsesExcept(rounded, rounded);
}

void legalizeDots(Kernel &kernel) {
  for (tile::DotOp dot : collect<tile::DotOp>(kernel.function)) {
    if (dot.isScaled() && kernel.chip.tensorMemoryColumns)
      legalizeScaledDot(dot, kernel);
    widenFp8Operands(dot, kernel.chip);
    sumInF32(dot);
  }
}

#define GEN_PASS_DEF_LEGALIZEDOTS
#include "TileGPU/Transforms/Passes.h.inc"

namespace {
struct LegalizeDots : KernelPass<impl::LegalizeDotsBase<LegalizeDots>, legalizeDots> {};
} // namespace

} // namespace tritonc::tilegpu
