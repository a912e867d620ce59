// An AMD instruction takes its rounding from a register of the wave, which LLVM assumes to stay at
// "nearest". So we round to nearest, find out exactly on which side of that result the true value
// lies, and step to the neighbouring float if it is the wrong one.
//
// The *residual* here is an f64 with the sign of the true value minus the result. It is zero or NaN
// if the result is exact.

#include "AMD/DirectedRounding.h"

#include "Tile/Lowering/PlainFunctions.h"

using namespace llvm;

namespace tritonc::amd {

/// The rounded sum, and exactly what the rounding lost.
static std::pair<Value *, Value *> twoSum(IRBuilderBase &builder, Value *a, Value *b) {
  Value *sum = builder.CreateFAdd(a, b);
  Value *ofB = builder.CreateFSub(sum, a), *ofA = builder.CreateFSub(sum, ofB);
  Value *lostOfA = builder.CreateFSub(a, ofA), *lostOfB = builder.CreateFSub(b, ofB);
  return {sum, builder.CreateFAdd(lostOfA, lostOfB)};
}

/// Has the sign of `a * b` plus `addends`. All are first scaled so that the product is near 1 and
/// nothing underflows. An addend far from it need only stay far, and keep its sign.
static Value *signOfSum(IRBuilderBase &builder, Value *a, Value *b, ArrayRef<Value *> addends) {
  constexpr int kFar = 200;
  SmallVector<Type *, 2> types = {builder.getDoubleTy(), builder.getInt32Ty()};
  auto split = [&](Value *x) {
    Value *parts = builder.CreateIntrinsic(Intrinsic::frexp, types, x);
    return std::pair{builder.CreateExtractValue(parts, 0), builder.CreateExtractValue(parts, 1)};
  };
  auto [left, leftExponent] = split(a);
  auto [right, rightExponent] = split(b);
  Value *scale = builder.CreateAdd(leftExponent, rightExponent);
  Value *product = builder.CreateFMul(left, right);
  // These add up to the exact sum. They grow in size, and no two have a bit position in common.
  SmallVector<Value *> terms = {builder.CreateFMA(left, right, builder.CreateFNeg(product)),
                                product};
  for (Value *addend : addends) {
    auto [fraction, exponent] = split(addend);
    Value *shift = builder.CreateBinaryIntrinsic(
        Intrinsic::smin, builder.CreateSub(exponent, scale), builder.getInt32(kFar));
    shift = builder.CreateBinaryIntrinsic(Intrinsic::smax, shift, builder.getInt32(-kFar));
    Value *carried = builder.CreateIntrinsic(Intrinsic::ldexp, types, {fraction, shift});
    for (Value *&term : terms)
      std::tie(carried, term) = twoSum(builder, carried, term);
    terms.push_back(carried);
  }
  Value *largest = ConstantFP::get(a->getType(), 0), *zero = largest;
  for (Value *term : terms)
    largest = builder.CreateSelect(builder.CreateFCmpUNE(term, zero), term, largest);
  return largest;
}

static Value *residualOfConversion(IRBuilderBase &builder, bool isSigned, Value *x,
                                   Value *nearest) {
  if (x->getType()->isFloatingPointTy())
    return builder.CreateFSub(x, nearest);
  // An f64 holds either half of an integer exactly.
  x = builder.CreateIntCast(x, builder.getInt64Ty(), isSigned);
  Value *low = builder.CreateAnd(x, 0xffffffff), *high = builder.CreateXor(x, low);
  high = builder.CreateCast(isSigned ? Instruction::SIToFP : Instruction::UIToFP, high,
                            nearest->getType());
  low = builder.CreateUIToFP(low, nearest->getType());
  return builder.CreateFAdd(builder.CreateFSub(high, nearest), low);
}

/// `x` is the operands as those of a fused multiply-add, a division or a square root.
static Value *residualOfArithmetic(IRBuilderBase &builder, bool divides, ArrayRef<Value *> x,
                                   Value *nearest) {
  Value *negated = builder.CreateFNeg(nearest), *zero = ConstantFP::get(nearest->getType(), 0);
  Value *residual = x.size() == 3 ? signOfSum(builder, x[0], x[1], {x[2], negated})
                                  : signOfSum(builder, negated, divides ? x[1] : nearest, x[0]);
  if (divides)
    residual = builder.CreateSelect(builder.CreateFCmpOLT(x[1], zero), builder.CreateFNeg(residual),
                                    residual);
  // An infinity comes from an overflow, unless an operand is infinite or a divisor is zero.
  residual = builder.CreateSelect(builder.createIsFPClass(nearest, fcInf), negated, residual);
  for (auto [index, operand] : enumerate(x)) {
    FPClassTest exact = divides && index == 1 ? fcInf | fcZero : fcInf;
    residual = builder.CreateSelect(builder.createIsFPClass(operand, exact), zero, residual);
  }
  return residual;
}

/// Rewrites an operation's operands as `residualOfArithmetic` takes them.
static SmallVector<Value *> generalOperands(IRBuilderBase &builder, StringRef operation,
                                            ArrayRef<Value *> x) {
  Value *one = ConstantFP::get(x[0]->getType(), 1);
  if (operation == "add" || operation == "sub")
    return {x[0], one, operation == "add" ? x[1] : builder.CreateFNeg(x[1])};
  if (operation == "mul")
    return {x[0], x[1], ConstantFP::get(one->getType(), 0)};
  return operation == "rcp" ? SmallVector<Value *>{one, x[0]} : SmallVector<Value *>(x);
}

/// A float's bits count its magnitude, up to infinity. An inexact zero has the true value's sign.
static Value *step(IRBuilderBase &builder, StringRef mode, Value *nearest, Value *residual) {
  Value *bits =
      builder.CreateBitCast(nearest, builder.getIntNTy(nearest->getType()->getScalarSizeInBits()));
  Value *isNegative = builder.CreateIsNeg(bits), *zero = ConstantFP::get(residual->getType(), 0);
  Value *shortfall = builder.CreateSelect(isNegative, builder.CreateFNeg(residual), residual);
  Value *goesOutward = mode == "rz" ? builder.getFalse()
                                    : builder.CreateXor(isNegative, builder.getInt1(mode == "ru"));
  Value *outward = builder.CreateZExt(builder.CreateFCmpOGT(shortfall, zero), bits->getType());
  Value *inward = builder.CreateSExt(builder.CreateFCmpOLT(shortfall, zero), bits->getType());
  return builder.CreateBitCast(
      builder.CreateAdd(bits, builder.CreateSelect(goesOutward, outward, inward)),
      nearest->getType());
}

Value *emitDirectedRounding(IRBuilderBase &builder, StringRef name, Type *result,
                            ArrayRef<Value *> operands) {
  auto [stem, mode] = name.rsplit('_');
  if (!is_contained({"rz", "rd", "ru"}, mode))
    return nullptr;
  auto widen = [&](Value *x) { return builder.CreateFPExt(x, builder.getDoubleTy()); };
  Value *nearest = tile::emitPlainFunction(builder, (stem + "_rn").str(), result, operands);
  if (!nearest)
    return nullptr;
  if (stem.contains('2'))
    return step(builder, mode, nearest,
                residualOfConversion(builder, !stem.starts_with("u"), operands[0], widen(nearest)));

  StringRef operation = stem.starts_with("fma") ? "fma" : stem.drop_front();
  SmallVector<Value *> x = generalOperands(builder, operation, operands);
  // Only when rounding down do opposites cancel to -0.
  if (mode == "rd" && x.size() == 3 && operation != "mul") {
    Value *left = builder.CreateFNeg(x[0]), *addend = builder.CreateFNeg(x[2]);
    nearest = builder.CreateFNeg(builder.CreateFMA(left, x[1], addend));
  }
  auto wide = map_to_vector(x, widen);
  return step(builder, mode, nearest,
              residualOfArithmetic(builder, x.size() == 2, wide, widen(nearest)));
}

} // namespace tritonc::amd
