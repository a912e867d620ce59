#ifndef TRITONC_TILEGPU_TRANSFORMS_ACCESS_ELEMENTACCESS_H
#define TRITONC_TILEGPU_TRANSFORMS_ACCESS_ELEMENTACCESS_H

// The slow path of a box: the address and the mask of one element, from scalars alone.

#include "TileGPU/IR/TileGPUDialect.h"

namespace tritonc::tilegpu {

bool hasElementAccess(mlir::Operation *access);
/// Fills the `elements` region of a box op that stands for `access`.
void buildElementAccess(mlir::Region &region, mlir::Operation *access);

} // namespace tritonc::tilegpu

#endif
