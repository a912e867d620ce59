#include "TileGPU/Transforms/Access/TmaTiles.h"

#include "TileGPU/Analysis/Dependence.h"
#include "TileGPU/Transforms/Access/ElementAccess.h"

using namespace mlir;

namespace tritonc::tilegpu {

/// Whether a guard asks an argument for more divisibility than it is known to have.
static bool cannotHold(const HostExpr &guard, func::FuncOp function,
                       const tile::IndexAnalysis &indices) {
  for (auto [number, argument] : llvm::enumerate(function.getArguments()))
    if (function.getArgAttr(number, tile::kSettledAttr))
      for (int64_t more = 2 * indices.factsOf(argument).divisibility; more <= kChunkBytes;
           more *= 2)
        if (both(guard, multipleOf(HostExpr::argument(number), more)) == guard)
          return true;
  return guard.asConstant() == 0;
}

llvm::Expected<tile::BoxAccess> findTmaTile(const Kernel &kernel, Operation *access,
                                            const tile::IndexAnalysis &indices,
                                            const tile::IndexedLines *lines) {
  auto decline = [](const char *reason) { return llvm::createStringError(reason); };
  Value pointer = pointerOf(access);
  llvm::Expected<tile::BoxAccess> box =
      lines ? tile::matchLines(pointer, maskOf(access), access, indices, *lines)
            : tile::matchBox(pointer, maskOf(access), access, indices);
  if (!box && !lines && kernel.choices.wholeMemoryMaps) {
    llvm::consumeError(box.takeError());
    box = tile::matchFloatingBox(pointer, maskOf(access), access, indices);
  }
  if (!box)
    return box;
  if (box->buildIsBox && !hasElementAccess(access))
    return decline("an offset may overflow");
  int inner = box->dims.front().axis;
  if (inner < 0 ||
      tile::shapeOf(pointer.getType())[inner] * tile::pointeeBytes(pointer.getType()) < kChunkBytes)
    return decline("its lines are shorter than 16 bytes");
  if (cannotHold(box->guard, kernel.function, indices))
    return decline("its lines are not aligned to 16 bytes");
  std::stable_sort(box->dims.begin() + 1, box->dims.end(),
                   [](const tile::BoxDim &a, const tile::BoxDim &b) { return a.axis > b.axis; });
  return box;
}

TmaOperands adoptTmaTile(Kernel &kernel, Operation *access, const tile::BoxAccess &box) {
  OpBuilder builder(access);
  TmaOperands operands;
  operands.starts = box.materializeStarts(builder, access->getLoc());
  if (box.buildIsBox)
    operands.isBox = box.buildIsBox(builder, access->getLoc());
  TensorMap map;
  map.elementBytes = tile::pointeeBytes(pointerOf(access).getType());
  map.base = box.base;
  for (const tile::BoxDim &dim : box.dims) {
    if (!operands.axes.empty())
      map.strideBytes.push_back(dim.strideBytes);
    map.extents.push_back(dim.extent);
    operands.axes.push_back(dim.axis);
  }
  operands.map = kernel.addParameter(map);
  // TMA may touch the base even if every element is masked off.
  kernel.require("boxes", both(box.guard, less(0, box.base)));
  return operands;
}

} // namespace tritonc::tilegpu
