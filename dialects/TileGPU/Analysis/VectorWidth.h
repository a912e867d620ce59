#ifndef TRITONC_TILEGPU_ANALYSIS_VECTORWIDTH_H
#define TRITONC_TILEGPU_ANALYSIS_VECTORWIDTH_H

#include "mlir/IR/Value.h"

namespace tritonc::tilegpu {

/// The most elements that one instruction of a global access may move for a thread, once its tiles
/// have layouts. `mask` may be null.
unsigned vectorWidthOf(mlir::Operation *access, mlir::Value pointer, mlir::Value mask);

} // namespace tritonc::tilegpu

#endif
