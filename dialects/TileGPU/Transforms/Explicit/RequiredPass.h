#ifndef TRITONC_TILEGPU_TRANSFORMS_EXPLICIT_REQUIREDPASS_H
#define TRITONC_TILEGPU_TRANSFORMS_EXPLICIT_REQUIREDPASS_H

#include "TileGPU/Transforms/KernelPass.h"

namespace tritonc::tilegpu {

/// A `KernelPass` that carries out what an author has asked for, and so has no way around an error.
template <typename Base, mlir::LogicalResult (*Transform)(Kernel &)>
struct RequiredPass : Base {
  void runOnOperation() override {
    mlir::func::FuncOp function = this->getOperation();
    if (!chipOf(function)) {
      function.emitOpError("names no chip; run tilegpu-configure first");
      return this->signalPassFailure();
    }
    Kernel kernel(function);
    if (mlir::failed(Transform(kernel)))
      this->signalPassFailure();
  }
};

} // namespace tritonc::tilegpu

#endif
