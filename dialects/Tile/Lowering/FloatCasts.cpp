// Float conversions that LLVM has no instruction for, done on the bits: to and from fp8, and
// rounding toward zero. Each is written once, in terms of a format's precision and exponent range.

#include "Tile/Lowering/ScalarEmitter.h"

using llvm::APFloat;

namespace tritonc::tile {

namespace {
struct Format {
  explicit Format(const llvm::fltSemantics &semantics)
      : semantics(semantics), bits(APFloat::getSizeInBits(semantics)),
        fractionBits(static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1),
        minExponent(APFloat::semanticsMinExponent(semantics)) {}

  static uint64_t codeOf(const APFloat &value) { return value.bitcastToAPInt().getZExtValue(); }
  uint64_t signBit() const { return uint64_t{1} << (bits - 1); }
  /// The format spends the code of negative zero on NaN.
  bool hasUnsignedZero() const { return codeOf(APFloat::getNaN(semantics)) == signBit(); }

  const llvm::fltSemantics &semantics;
  unsigned bits;
  int fractionBits;
  int minExponent;
};

/// Converts between a narrow format, held as an integer, and f32 or f64.
class Recoder {
public:
  Recoder(llvm::IRBuilderBase &builder, const llvm::fltSemantics &narrow, llvm::Type *wideType)
      : builder(builder), narrow(narrow), wide(wideType->getScalarType()->getFltSemantics()),
        real(wideType), integer(wideType->getWithNewType(builder.getIntNTy(wide.bits))),
        extraBits(wide.fractionBits - this->narrow.fractionBits),
        extraBias(static_cast<uint64_t>(this->narrow.minExponent - wide.minExponent)
                  << this->narrow.fractionBits) {}

  llvm::Value *widen(llvm::Value *source);
  llvm::Value *round(llvm::Value *source, Rounding rounding);

private:
  llvm::Value *roundMagnitude(llvm::Value *magnitude, Rounding rounding);
  llvm::Constant *code(uint64_t value) const { return llvm::ConstantInt::get(integer, value); }
  llvm::Constant *powerOfTwo(int exponent) const {
    return llvm::ConstantFP::get(real, std::ldexp(1.0, exponent));
  }

  llvm::IRBuilderBase &builder;
  Format narrow, wide;
  llvm::Type *real, *integer;
  unsigned extraBits;
  /// The difference of the exponent biases, in the place of the narrow exponent.
  uint64_t extraBias;
};
} // namespace

llvm::Value *Recoder::widen(llvm::Value *source) {
  llvm::Value *bits = builder.CreateZExt(source, integer);
  llvm::Value *magnitude = builder.CreateAnd(bits, narrow.signBit() - 1);
  llvm::Value *normal = builder.CreateBitCast(
      builder.CreateShl(builder.CreateAdd(magnitude, code(extraBias)), extraBits), real);
  llvm::Value *subnormal = builder.CreateFMul(builder.CreateUIToFP(magnitude, real),
                                              powerOfTwo(narrow.minExponent - narrow.fractionBits));
  llvm::Value *result = builder.CreateSelect(
      builder.CreateICmpULT(magnitude, code(1U << narrow.fractionBits)), subnormal, normal);

  uint64_t largest = Format::codeOf(APFloat::getLargest(narrow.semantics));
  llvm::Value *isNaN = narrow.hasUnsignedZero() ? builder.CreateICmpEQ(bits, code(narrow.signBit()))
                                                : builder.CreateICmpUGT(magnitude, code(largest));
  result = builder.CreateSelect(isNaN, llvm::ConstantFP::getNaN(real), result);
  if (APFloat::semanticsHasInf(narrow.semantics))
    result = builder.CreateSelect(builder.CreateICmpEQ(magnitude, code(largest + 1)),
                                  llvm::ConstantFP::getInfinity(real), result);
  return builder.CreateSelect(builder.CreateICmpUGE(bits, code(narrow.signBit())),
                              builder.CreateFNeg(result), result);
}

/// The code of a magnitude that the narrow format does not overflow on.
llvm::Value *Recoder::roundMagnitude(llvm::Value *magnitude, Rounding rounding) {
  llvm::Value *bits = builder.CreateBitCast(magnitude, integer);
  if (rounding == Rounding::NearestEven) {
    llvm::Value *isOdd = builder.CreateAnd(builder.CreateLShr(bits, extraBits), 1);
    bits = builder.CreateAdd(builder.CreateAdd(bits, isOdd),
                             code((uint64_t{1} << (extraBits - 1)) - 1));
  }
  llvm::Value *normal = builder.CreateSub(builder.CreateLShr(bits, extraBits), code(extraBias));
  if (extraBias == 0)
    return normal;

  // A subnormal's code is its value in units of the smallest one.
  llvm::Value *units =
      builder.CreateFMul(magnitude, powerOfTwo(narrow.fractionBits - narrow.minExponent));
  if (rounding == Rounding::NearestEven)
    units = builder.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, units);
  return builder.CreateSelect(builder.CreateFCmpOLT(magnitude, powerOfTwo(narrow.minExponent)),
                              builder.CreateFPToUI(units, integer), normal);
}

llvm::Value *Recoder::round(llvm::Value *source, Rounding rounding) {
  APFloat largest = APFloat::getLargest(narrow.semantics);
  llvm::Value *limit = llvm::ConstantFP::get(real, largest.convertToDouble());
  llvm::Value *magnitude = builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, source);
  llvm::Value *result = roundMagnitude(
      builder.CreateSelect(builder.CreateFCmpOLT(magnitude, limit), magnitude, limit), rounding);
  if (narrow.bits > 8)
    result =
        builder.CreateSelect(builder.CreateFCmpOEQ(magnitude, llvm::ConstantFP::getInfinity(real)),
                             code(Format::codeOf(largest) + 1), result);

  llvm::Value *isNegative = builder.CreateIsNeg(builder.CreateBitCast(source, integer));
  if (narrow.hasUnsignedZero())
    isNegative = builder.CreateAnd(isNegative, builder.CreateIsNotNull(result));
  result = builder.CreateSelect(isNegative, builder.CreateOr(result, narrow.signBit()), result);
  uint64_t nan = narrow.hasUnsignedZero() ? narrow.signBit() : narrow.signBit() - 1;
  result = builder.CreateSelect(builder.CreateFCmpUNO(source, source), code(nan), result);
  return builder.CreateTrunc(result, integer->getWithNewBitWidth(narrow.bits));
}

llvm::Value *ScalarEmitter::castFloat(llvm::Value *value, mlir::FloatType from, mlir::FloatType to,
                                      Rounding rounding) {
  if (from == to)
    return value;
  llvm::Type *f32 = shapedLike(value, builder.getFloatTy());
  if (from.getWidth() == 8)
    value = Recoder(builder, from.getFloatSemantics(), f32).widen(value);
  else if (from.getWidth() == 16)
    value = builder.CreateFPExt(value, f32);

  llvm::Type *result = shapedLike(value, typeOf(to));
  bool narrows = to.getWidth() < value->getType()->getScalarSizeInBits();
  if (!narrows || (to.getWidth() > 8 && rounding == Rounding::NearestEven))
    return builder.CreateFPCast(value, result);
  return builder.CreateBitCast(
      Recoder(builder, to.getFloatSemantics(), value->getType()).round(value, rounding), result);
}

} // namespace tritonc::tile
