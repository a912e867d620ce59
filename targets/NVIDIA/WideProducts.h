#ifndef TRITONC_NVIDIA_WIDEPRODUCTS_H
#define TRITONC_NVIDIA_WIDEPRODUCTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/IR/IRBuilder.h"

namespace tritonc::nvidia {

/// Emits the halves of one kernel's 32 x 32 -> 64-bit products.
class WideProducts {
public:
  /// `hasFastDoubles`: f64 products run as fast as 32-bit integer ones, on a unit of their own.
  WideProducts(llvm::IRBuilderBase &builder, bool hasFastDoubles)
      : builder(builder), mayUseDoubles(hasFastDoubles) {}

  /// One element of an integer product's low or high half; null if the plain instruction will do.
  llvm::Value *emit(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> factors);

private:
  void dealOutChains(mlir::func::FuncOp kernel);
  bool hasOtherHalf(mlir::Operation *op) const;

  llvm::IRBuilderBase &builder;
  /// Cleared once the chains have been dealt out.
  bool mayUseDoubles;
  llvm::DenseSet<mlir::Operation *> onDoubles;
};

} // namespace tritonc::nvidia

#endif
