// Kernels name math functions as NVIDIA's libdevice does. Most have a twin in AMD's ocml, and those
// that are a plain operation on bits or integers need no library. The rest are composed here.

#include "AMD/Scalars.h"

#include "AMD/Bessel.h"
#include "AMD/DirectedRounding.h"
#include "Tile/Lowering/PlainFunctions.h"
#include "TileGPU/Lowering/GpuPrimitives.h"
#include "TileGPU/Lowering/Packing.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"

#include <numbers>

using namespace mlir;

namespace tritonc::amd {

using namespace llvm::Intrinsic;
using tilegpu::packVector;
using tilegpu::Registers;
using tilegpu::unpackVector;
using Operands = ArrayRef<llvm::Value *>;

Scalars::Scalars(llvm::IRBuilderBase &builder, bool fpFusion, const AmdChip &chip,
                 BitcodeLibrary &ocml)
    : ScalarEmitter(builder, {fpFusion, tilegpu::kGlobalAddressSpace}), chip(chip), ocml(ocml) {}

/// Every chip has arithmetic on pairs of f16, and CDNA on pairs of f32 too.
unsigned Scalars::packing(Operation *op) const {
  Type result = getElementTypeOrSelf(op->getResult(0));
  if (isa<tile::FloatCastOp>(op) &&
      (isNativeFp8(result) || isNativeFp8(getElementTypeOrSelf(op->getOperand(0)))))
    return chip.generation == Generation::Cdna5 ? 8 : 4;
  if (isa<arith::TruncFOp, tile::FloatCastOp>(op))
    return result.getIntOrFloatBitWidth() == 16 ? 2 : 1;
  bool hasPairs = result.isF16() ||
                  (result.isF32() && (!chip.isRdna() || chip.generation == Generation::Cdna5));
  return hasPairs && isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, math::FmaOp>(op) ? 2 : 1;
}

/// CDNA3 has its own encodings, and later chips have the standard ones. Any other is converted with
/// integer instructions.
bool Scalars::isNativeFp8(Type type) const {
  if (chip.generation == Generation::Cdna3)
    return isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type);
  return isa<Float8E4M3FNType, Float8E5M2Type>(type) &&
         (chip.generation == Generation::Cdna4 || chip.generation >= Generation::Rdna4);
}

static bool isE4M3(Type type) { return isa<Float8E4M3FNType, Float8E4M3FNUZType>(type); }

/// CDNA5 converts eight values at a time. `to` is the type of each result.
static llvm::Value *convertEight(llvm::IRBuilderBase &builder, ID id, Registers values,
                                 llvm::Type *to, Operands scale) {
  unsigned count = values.size();
  values.resize(8, llvm::Constant::getNullValue(values.front()->getType()));
  Registers operands = {builder.CreateBitCast(packVector(builder, values),
                                              getType(builder.getContext(), id)->getParamType(0))};
  operands.append(scale.begin(), scale.end());
  values = unpackVector(builder, builder.CreateBitCast(builder.CreateIntrinsic(id, operands),
                                                       llvm::FixedVectorType::get(to, 8)));
  return packVector(builder, ArrayRef(values).take_front(count));
}

/// Gives f32, from as many bytes as `packing` allows.
llvm::Value *Scalars::fromFp8(llvm::Value *value, FloatType from) {
  constexpr unsigned kUnitScale = 127;
  if (chip.generation == Generation::Cdna5)
    return convertEight(builder,
                        isE4M3(from) ? amdgcn_cvt_scale_pk8_f32_fp8 : amdgcn_cvt_scale_pk8_f32_bf8,
                        unpackVector(builder, value), builder.getFloatTy(),
                        {builder.getInt32(kUnitScale), builder.getInt32(0)});
  unsigned count = unpackVector(builder, value).size();
  llvm::Value *word = builder.CreateZExt(builder.CreateBitCast(value, builder.getIntNTy(8 * count)),
                                         builder.getInt32Ty());
  Registers reals;
  while (reals.size() < count)
    reals.append(unpackVector(
        builder,
        builder.CreateIntrinsic(isE4M3(from) ? amdgcn_cvt_pk_f32_fp8 : amdgcn_cvt_pk_f32_bf8,
                                {word, builder.getInt1(!reals.empty())})));
  reals.truncate(count);
  return packVector(builder, reals);
}

/// Takes as many f32. The instruction does not saturate, so they are clamped first.
llvm::Value *Scalars::toFp8(llvm::Value *value, FloatType to) {
  Registers reals = unpackVector(builder, value);
  llvm::Value *largest = llvm::ConstantFP::get(
      builder.getFloatTy(), APFloat::getLargest(to.getFloatSemantics()).convertToDouble());
  for (llvm::Value *&real : reals) {
    llvm::Value *clamped = builder.CreateIntrinsic(amdgcn_fmed3, {real->getType()},
                                                   {real, builder.CreateFNeg(largest), largest});
    real = builder.CreateSelect(builder.CreateFCmpUNO(real, real), real, clamped);
  }
  if (chip.generation == Generation::Cdna5)
    return convertEight(
        builder, isE4M3(to) ? amdgcn_cvt_scalef32_pk8_fp8_f32 : amdgcn_cvt_scalef32_pk8_bf8_f32,
        reals, builder.getInt8Ty(), llvm::ConstantFP::get(builder.getFloatTy(), 1));
  llvm::Value *word = builder.getInt32(0);
  for (unsigned first = 0; first < reals.size(); first += 2)
    word = builder.CreateIntrinsic(
        isE4M3(to) ? amdgcn_cvt_pk_fp8_f32 : amdgcn_cvt_pk_bf8_f32,
        {reals[first], reals[(first + 1) % reals.size()], word, builder.getInt1(first != 0)});
  return builder.CreateBitCast(builder.CreateTrunc(word, builder.getIntNTy(8 * reals.size())),
                               shapedLike(value, builder.getInt8Ty()));
}

llvm::Value *Scalars::castFloat(llvm::Value *value, FloatType from, FloatType to,
                                tile::Rounding rounding) {
  FloatType f32 = Float32Type::get(from.getContext());
  if (from != to && isNativeFp8(from))
    return castFloat(fromFp8(value, from), f32, to, rounding);
  if (from != to && isNativeFp8(to) && !from.isF64() && rounding == tile::Rounding::NearestEven)
    return toFp8(castFloat(value, from, f32, rounding), to);
  return ScalarEmitter::castFloat(value, from, to, rounding);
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
  return builder.CreateUnaryIntrinsic(name == "expf" ? ID{llvm::Intrinsic::exp2} : amdgcn_exp2, x);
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
      .Default(name);
}

/// `frsqrt_rn`, which ocml only approximates, and `rcp64h`.
static llvm::Value *reciprocal(llvm::IRBuilderBase &builder, StringRef name, llvm::Value *x) {
  llvm::Type *f64 = builder.getDoubleTy();
  llvm::Value *one = llvm::ConstantFP::get(f64, 1);
  if (name == "frsqrt_rn") {
    llvm::Value *root =
        builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, builder.CreateFPExt(x, f64));
    return builder.CreateFPTrunc(builder.CreateFDiv(one, root), x->getType());
  }
  auto highWord = [&](llvm::Value *real) {
    llvm::Value *bits = builder.CreateBitCast(real, builder.getInt64Ty());
    return builder.CreateBitCast(builder.CreateAnd(bits, ~uint64_t{0} << 32), f64);
  };
  return highWord(builder.CreateFDiv(one, highWord(x)));
}

llvm::Value *Scalars::callLibrary(StringRef name, llvm::Type *result, Operands operands) {
  if (llvm::Value *value = approximate(name, operands))
    return value;
  if (llvm::Value *value = tile::emitPlainFunction(builder, name, result, operands))
    return value;
  if (llvm::Value *value = emitDirectedRounding(builder, name, result, operands))
    return value;
  if (name == "frsqrt_rn" || name == "rcp64h")
    return reciprocal(builder, name, operands[0]);
  if (llvm::is_contained({"jn", "jnf", "yn", "ynf"}, name))
    return emitBessel(builder, ocml, name.front() == 'j' ? Bessel::J : Bessel::Y, operands[0],
                      operands[1]);
  bool isSingle = !operands.empty() && operands[0]->getType()->isFloatTy();
  return ocml.call(builder, "__ocml_" + ocmlStem(name, isSingle) + (isSingle ? "_f32" : "_f64"),
                   result, operands);
}

} // namespace tritonc::amd
