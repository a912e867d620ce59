#ifndef TRITONC_AMD_SCALARS_H
#define TRITONC_AMD_SCALARS_H

#include "AMD/Chips.h"
#include "Support/BitcodeLibrary.h"
#include "Tile/Lowering/ScalarEmitter.h"

namespace tritonc::amd {

/// Elementwise ops with AMD's instructions and math library.
class Scalars final : public tile::ScalarEmitter {
public:
  Scalars(llvm::IRBuilderBase &builder, bool fpFusion, const AmdChip &chip, BitcodeLibrary &ocml);

  llvm::Value *castFloat(llvm::Value *value, mlir::FloatType from, mlir::FloatType to,
                         tile::Rounding rounding) override;
  unsigned packing(mlir::Operation *op) const override;

private:
  llvm::Value *callLibrary(llvm::StringRef name, llvm::Type *result,
                           llvm::ArrayRef<llvm::Value *> operands) override;
  llvm::Value *approximate(llvm::StringRef name, llvm::ArrayRef<llvm::Value *> operands);

  bool isNativeFp8(mlir::Type type) const;
  llvm::Value *fromFp8(llvm::Value *value, mlir::FloatType from);
  llvm::Value *toFp8(llvm::Value *value, mlir::FloatType to);

  const AmdChip &chip;
  BitcodeLibrary &ocml;
};

} // namespace tritonc::amd

#endif
