#include "Plan/ScaleGrid.h"

namespace tritonc {

static HostExpr scaleGrid(const HostExpr &expression, unsigned factor) {
  if (expression == HostExpr::gridSize(0))
    return expression * factor;
  std::vector<HostExpr> operands = expression.operands();
  for (HostExpr &operand : operands)
    operand = scaleGrid(operand, factor);
  return operands.empty() ? expression : HostExpr::make(expression.kind(), std::move(operands));
}

EntryPoint scaleGrid(EntryPoint entry, unsigned factor) {
  auto scale = [&](llvm::MutableArrayRef<HostExpr> expressions) {
    for (HostExpr &expression : expressions)
      expression = scaleGrid(expression, factor);
  };
  scale(entry.guard);
  scale(entry.grid);
  for (DeviceParameter &parameter : entry.parameters) {
    if (auto *computed = std::get_if<ComputedArgument>(&parameter))
      scale(computed->value);
    if (auto *map = std::get_if<TensorMap>(&parameter)) {
      scale(map->base);
      for (auto *list : {&map->extents, &map->strideBytes, &map->lowerCorner, &map->upperCorner,
                         &map->elementStrides})
        scale(*list);
    }
  }
  return entry;
}

} // namespace tritonc
