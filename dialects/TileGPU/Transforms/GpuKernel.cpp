#include "TileGPU/Transforms/GpuKernel.h"

using namespace mlir;

namespace tritonc::tilegpu {

Value GpuKernel::addParameter(const DeviceParameter &parameter) {
  MLIRContext *context = function.getContext();
  Type type = TensorMapType::get(context);
  if (const auto *wanted = std::get_if<ComputedArgument>(&parameter)) {
    type = IntegerType::get(context, wanted->bits);
    for (auto [index, other] : llvm::enumerate(entry.parameters)) {
      const auto *known = std::get_if<ComputedArgument>(&other);
      if (known && known->bits == wanted->bits && known->value == wanted->value)
        return function.getArgument(index);
    }
  }
  entry.parameters.push_back(parameter);
  unsigned index = function.getNumArguments();
  (void)function.insertArgument(index, type, {}, function.getLoc());
  return function.getArgument(index);
}

TensorMap &GpuKernel::tensorMapOf(Value map) {
  return std::get<TensorMap>(entry.parameters[cast<BlockArgument>(map).getArgNumber()]);
}

void GpuKernel::note(const Twine &text) {
  if (!llvm::is_contained(notes, text.str()))
    notes.push_back(text.str());
}

void GpuKernel::note(Operation *op, const Twine &text) {
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
    note("line " + Twine(place.getLine()) + ": " + text);
  else
    note(text);
}

unsigned GpuKernel::stagesOf(Operation *loop) const {
  return std::min(numberOn(loop, tile::kNumStagesAttr, strategy.stages), strategy.maxStages);
}

RolesOp GpuKernel::roles() {
  return dyn_cast_or_null<RolesOp>(function.front().getTerminator()->getPrevNode());
}

Threads GpuKernel::threadsOf(Operation *op) {
  RolesOp split = roles();
  bool inProducer = split && split.getProducer().isAncestor(op->getParentRegion());
  return {chip.warpSize, inProducer ? split.getProducerWarps() : strategy.warps};
}

} // namespace tritonc::tilegpu
