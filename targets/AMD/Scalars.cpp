// Kernels name math functions as NVIDIA's libdevice does. Most have a twin in AMD's ocml, and those
// that are a plain operation on bits or integers need no library.

#include "AMD/Scalars.h"

#include "Tile/Lowering/PlainFunctions.h"
#include "TileGPU/Lowering/GpuPrimitives.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"

#include <numbers>

using namespace mlir;

namespace tritonc::amd {

using Operands = ArrayRef<llvm::Value *>;

Scalars::Scalars(llvm::IRBuilderBase &builder, bool fpFusion, const AmdChip &chip,
                 BitcodeLibrary &ocml)
    : ScalarEmitter(builder, {fpFusion, tilegpu::kGlobalAddressSpace}), chip(chip), ocml(ocml) {}

/// Every chip has arithmetic on pairs of f16, and CDNA on pairs of f32 too.
unsigned Scalars::packing(Operation *op) const {
  Type result = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::TruncFOp, tile::FloatCastOp>(op))
    return result.getIntOrFloatBitWidth() == 16 ? 2 : 1;
  bool hasPairs = result.isF16() || (result.isF32() && !chip.isRdna());
  return hasPairs && isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, math::FmaOp>(op) ? 2 : 1;
}

/// As on every target, exp2 flushes subnormal results, and exp rounds its product with log2(e).
llvm::Value *Scalars::approximate(StringRef name, Operands operands) {
  if (operands.size() != 1 || !operands[0]->getType()->isFloatTy())
    return nullptr;
  llvm::Value *x = operands[0];
  if (name == "expf" || name == "fast_expf")
    x = builder.CreateFMul(x, llvm::ConstantFP::get(x->getType(), std::numbers::log2e));
  else if (name != "exp2f")
    return nullptr;
  return builder.CreateUnaryIntrinsic(name == "expf" ? llvm::Intrinsic::ID{llvm::Intrinsic::exp2}
                                                     : llvm::Intrinsic::amdgcn_exp2,
                                      x);
}

static StringRef ocmlStem(StringRef name, bool isSingle) {
  name.consume_front("fast_");
  if (isSingle)
    name.consume_back("f");
  return StringSwitch<StringRef>(name)
      .Case("cyl_bessel_i0", "i0")
      .Case("cyl_bessel_i1", "i1")
      .Case("norm3d", "len3")
      .Case("norm4d", "len4")
      .Case("rnorm3d", "rlen3")
      .Case("rnorm4d", "rlen4")
      .Case("normcdf", "ncdf")
      .Case("normcdfinv", "ncdfinv")
      .Case("powi", "pown")
      .Case("frsqrt_rn", "rsqrt")
      .Default(name);
}

llvm::Value *Scalars::callLibrary(StringRef name, llvm::Type *result, Operands operands) {
  if (llvm::Value *value = approximate(name, operands))
    return value;
  if (llvm::Value *value = tile::emitPlainFunction(builder, name, result, operands))
    return value;
  bool isSingle = !operands.empty() && operands[0]->getType()->isFloatTy();
  return ocml.call(builder, "__ocml_" + ocmlStem(name, isSingle) + (isSingle ? "_f32" : "_f64"),
                   result, operands);
}

} // namespace tritonc::amd
