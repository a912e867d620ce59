// With `n` a multiple of 16, `offsets < n` is the same for 16 neighbours, and so is `offsets //
// 16`. The lowering computes a marked op once for each such run, and the ops that use it then see
// equal operands and do the same.

#include "Tile/Analysis/IndexAnalysis.h"
#include "TileGPU/Lowering/Annotations.h"
#include "TileGPU/Transforms/Passes.h"

using namespace mlir;

namespace tritonc::tilegpu {

static uint32_t repeatsOf(Value value, const tile::IndexAnalysis &indices) {
  Shape shape = tile::shapeOf(value.getType());
  tile::IndexFacts facts = indices.factsOf(value);
  uint32_t bits = 0;
  for (auto [axis, along] : llvm::enumerate(facts.axes))
    bits |= AxisBits(shape, axis).index(along.constancy - 1);
  return bits;
}

void markRepeats(GpuKernel &kernel) {
  tile::IndexAnalysis indices(kernel.function);
  kernel.function.walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1)
      return;
    uint32_t repeats = repeatsOf(op->getResult(0), indices);
    auto repeatsLess = [&](Value operand) {
      return isa<RankedTensorType>(operand.getType()) && (repeats & ~repeatsOf(operand, indices));
    };
    if (repeats && llvm::any_of(op->getOperands(), repeatsLess))
      setNumberOn(op, kRepeatsAttr, repeats);
  });
}

} // namespace tritonc::tilegpu
