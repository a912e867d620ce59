#include "TileGPU/Analysis/VectorWidth.h"

#include "TileGPU/IR/TileGPUDialect.h"

using namespace mlir;

namespace tritonc::tilegpu {

unsigned vectorWidthOf(Operation *access, Value pointer, Value mask) {
  AccessAttr runs = accessOf(access);
  Shape shape = tile::shapeOf(pointer.getType());
  if (!runs || shape.empty())
    return 1;
  Type pointee = cast<tile::PointerType>(getElementTypeOrSelf(pointer)).getPointee();
  unsigned most = 128 / std::max(tile::elementBits(pointee), 8U);
  return std::min({most, layoutOf(pointer.getType()).runLength(AxisBits(shape, runs.getAxis())),
                   runs.getAligned(), mask ? runs.getMaskRun() : most});
}

} // namespace tritonc::tilegpu
