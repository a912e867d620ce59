#ifndef TRITONC_NVIDIA_SCALARS_H
#define TRITONC_NVIDIA_SCALARS_H

#include "NVIDIA/WideProducts.h"
#include "Support/BitcodeLibrary.h"
#include "Tile/Lowering/ScalarEmitter.h"

namespace tritonc::nvidia {

/// Elementwise ops with NVIDIA's instructions and math library.
class Scalars final : public tile::ScalarEmitter {
public:
  Scalars(llvm::IRBuilderBase &builder, bool fpFusion, unsigned capability, bool packsF32,
          BitcodeLibrary &libdevice);

  llvm::Value *castFloat(llvm::Value *value, mlir::FloatType from, mlir::FloatType to,
                         tile::Rounding rounding) override;
  unsigned packing(mlir::Operation *op) const override;

private:
  llvm::Value *emitNative(mlir::Operation *op, llvm::ArrayRef<llvm::Value *> operands) override;
  llvm::Value *callLibrary(llvm::StringRef name, llvm::Type *result,
                           llvm::ArrayRef<llvm::Value *> operands) override;

  llvm::Value *approximate(llvm::StringRef name, llvm::Value *operand);
  llvm::Value *toInteger(llvm::Value *real, llvm::Type *result, bool isSigned);
  llvm::Value *fromFp8(llvm::Value *value, bool isE4M3);
  llvm::Value *toFp8(llvm::Value *value, bool isE4M3);

  unsigned capability;
  bool packsF32;
  BitcodeLibrary &libdevice;
  WideProducts wideProducts;
};

} // namespace tritonc::nvidia

#endif
