#ifndef TRITONC_TILEGPU_TRANSFORMS_KERNELPASS_H
#define TRITONC_TILEGPU_TRANSFORMS_KERNELPASS_H

#include "TileGPU/IR/Kernel.h"
#include "TileGPU/Transforms/Passes.h"

namespace tritonc::tilegpu {

/// A pass that calls `Transform` on a configured kernel. A transform never fails: where it cannot
/// help, it says why in a remark.
template <typename Base, void (*Transform)(Kernel &)>
struct KernelPass : Base {
  void runOnOperation() override {
    mlir::func::FuncOp function = this->getOperation();
    if (!chipOf(function)) {
      function.emitOpError("names no chip; run tilegpu-configure first");
      return this->signalPassFailure();
    }
    Kernel kernel(function);
    Transform(kernel);
  }
};

} // namespace tritonc::tilegpu

#endif
