#ifndef TRITONC_TILEGPU_ANALYSIS_COMESFROM_H
#define TRITONC_TILEGPU_ANALYSIS_COMESFROM_H

#include "TileGPU/Analysis/Dataflow.h"

namespace tritonc::tilegpu {

/// Whether `value`, which may be null, needs an `Op` of `function`.
template <typename Op>
bool comesFrom(mlir::Value value, mlir::func::FuncOp function) {
  Slice slice(function);
  if (value)
    slice.add(value);
  return llvm::any_of(slice.ops(), llvm::IsaPred<Op>);
}

} // namespace tritonc::tilegpu

#endif
