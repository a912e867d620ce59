#include "CPU/ElementEmitter.h"

using namespace mlir;

namespace tritonc::cpu {

using Operands = ArrayRef<llvm::Value *>;

unsigned elementBytes(Type type) { return (tile::elementBits(type) + 7) / 8; }

llvm::Type *vectorOf(llvm::Type *element, unsigned lanes) {
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

unsigned lanesOf(llvm::Value *value) {
  auto *vector = dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector ? vector->getNumElements() : 1;
}

static bool isNarrowFloat(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type)) && tile::elementBits(type) < 32;
}

llvm::Type *ElementEmitter::registerType(Type type) const {
  return isNarrowFloat(type) ? builder.getIntNTy(tile::elementBits(type)) : typeOf(type);
}

llvm::Type *ElementEmitter::memoryType(Type type) const {
  return tile::elementBits(type) == 1 ? builder.getInt8Ty() : registerType(type);
}

llvm::Value *ElementEmitter::toMemory(llvm::Value *value) {
  if (!value->getType()->isIntOrIntVectorTy(1))
    return value;
  return builder.CreateZExt(value, shapedLike(value, builder.getInt8Ty()));
}

llvm::Value *ElementEmitter::fromMemory(llvm::Value *value, Type type) {
  return tile::elementBits(type) == 1 ? builder.CreateIsNotNull(value) : value;
}

llvm::Constant *ElementEmitter::constantOf(Attribute attribute) const {
  return llvm::ConstantExpr::getBitCast(constant(attribute),
                                        registerType(cast<TypedAttr>(attribute).getType()));
}

llvm::Value *ElementEmitter::splat(llvm::Value *value, unsigned lanes) {
  return lanesOf(value) == lanes ? value : builder.CreateVectorSplat(lanes, value);
}

llvm::AllocaInst *ElementEmitter::stackSlot(llvm::Type *type) {
  llvm::BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::BasicBlock *ElementEmitter::newBlock() {
  return llvm::BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
}

//===--- Conversions ------------------------------------------------------===//

/// An f32 whose last bit is set if the conversion was inexact, so that it can be rounded again.
llvm::Value *ElementEmitter::roundToOdd(llvm::Value *wide) {
  llvm::Type *single = shapedLike(wide, builder.getFloatTy());
  llvm::Type *integer = shapedLike(wide, builder.getInt32Ty());
  auto magnitude = [&](llvm::Value *x) {
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  };
  llvm::Value *nearest = builder.CreateFPTrunc(wide, single);
  llvm::Value *back = builder.CreateFPExt(nearest, wide->getType());
  llvm::Value *grew = builder.CreateFCmpOGT(magnitude(back), magnitude(wide));
  llvm::Value *bits =
      builder.CreateSub(builder.CreateBitCast(nearest, integer), builder.CreateZExt(grew, integer));
  bits = builder.CreateOr(bits, builder.CreateZExt(builder.CreateFCmpONE(back, wide), integer));
  return builder.CreateBitCast(bits, single);
}

/// LLVM would call a library function for each element.
llvm::Value *ElementEmitter::roundToBFloat(llvm::Value *single) {
  llvm::Value *bits = builder.CreateBitCast(single, shapedLike(single, builder.getInt32Ty()));
  llvm::Value *allButSign = llvm::ConstantInt::get(bits->getType(), 0x7fff);
  llvm::Value *bias =
      builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(bits, 16), 1), allButSign);
  llvm::Value *rounded = builder.CreateLShr(builder.CreateAdd(bits, bias), 16);
  rounded = builder.CreateSelect(builder.CreateFCmpUNO(single, single), allButSign, rounded);
  return builder.CreateTrunc(rounded, shapedLike(single, builder.getInt16Ty()));
}

llvm::Value *ElementEmitter::convert(llvm::Value *value, Type from, Type to,
                                     tile::Rounding rounding) {
  llvm::Type *result = shapedLike(value, registerType(to));
  if (from == to || from.isInteger())
    return from == to ? value : builder.CreateSExtOrTrunc(value, result);

  Type single = Float32Type::get(from.getContext());
  if (from.isBF16()) {
    value =
        builder.CreateShl(builder.CreateZExt(value, shapedLike(value, builder.getInt32Ty())), 16);
    return convert(builder.CreateBitCast(value, shapedLike(value, builder.getFloatTy())), single,
                   to, rounding);
  }
  if (isNarrowFloat(to) && !from.isF32())
    return convert(from.isF64() ? roundToOdd(value) : convert(value, from, single), single, to,
                   rounding);
  if (to.isBF16() && rounding == tile::Rounding::NearestEven)
    return roundToBFloat(value);
  value = builder.CreateBitCast(value, shapedLike(value, typeOf(from)));
  return builder.CreateBitCast(
      castFloat(value, cast<FloatType>(from), cast<FloatType>(to), rounding), result);
}

/// Saturates. LLVM's own saturating conversions take vectors apart.
llvm::Value *ElementEmitter::toInteger(llvm::Value *value, llvm::Type *element, bool isSigned) {
  llvm::Type *result = shapedLike(value, element);
  int bits = static_cast<int>(element->getIntegerBitWidth());
  double limit = std::ldexp(1.0, bits - isSigned);
  llvm::Value *high = llvm::ConstantFP::get(value->getType(), limit);
  llvm::Value *low = llvm::ConstantFP::get(value->getType(), isSigned ? -limit : 0);
  llvm::Value *raised = builder.CreateSelect(builder.CreateFCmpOGT(value, low), value, low);
  llvm::Value *whole =
      isSigned ? builder.CreateFPToSI(raised, result) : builder.CreateFPToUI(raised, result);
  APInt largest = isSigned ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits);
  whole = builder.CreateSelect(builder.CreateFCmpOGE(value, high),
                               llvm::ConstantInt::get(result, largest), whole);
  return builder.CreateSelect(builder.CreateFCmpUNO(value, value),
                              llvm::Constant::getNullValue(result), whole);
}

//===--- Ops --------------------------------------------------------------===//

llvm::Value *ElementEmitter::apply(Operation *op, MutableArrayRef<llvm::Value *> operands) {
  unsigned lanes = 1;
  for (llvm::Value *operand : operands)
    lanes = std::max(lanes, lanesOf(operand));
  for (llvm::Value *&operand : operands)
    operand = splat(operand, lanes);
  return emit(op, operands);
}

llvm::Value *ElementEmitter::emitOnNarrowFloats(Operation *op, Operands operands) {
  Type narrow = getElementTypeOrSelf(op->getOperand(0));
  // One operation in f32 and a second rounding give IEEE's result, but for a fused one.
  Type wide = isa<math::FmaOp>(op) ? Type(Float64Type::get(op->getContext()))
                                   : Float32Type::get(op->getContext());
  SmallVector<llvm::Value *> widened;
  for (llvm::Value *operand : operands)
    widened.push_back(convert(operand, narrow, wide));
  llvm::Value *result = emit(op, widened);
  return result && isNarrowFloat(op->getResult(0).getType()) ? convert(result, wide, narrow)
                                                             : result;
}

/// No x86 processor divides vectors of integers. The rounded quotient of two doubles has the right
/// whole part if both have at most 32 bits. A divisor of 0 counts as 1, as for scalars.
llvm::Value *ElementEmitter::divideAsDoubles(Operation *op, llvm::Value *dividend,
                                             llvm::Value *divisor) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op);
  llvm::Type *type = dividend->getType();
  llvm::Value *one = llvm::ConstantInt::get(type, 1);
  // A quotient by -1 may not fit, and the dividend's negation stands in for it.
  llvm::Value *negates = builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type));
  llvm::Value *isTrivial = builder.CreateIsNull(divisor);
  divisor = builder.CreateSelect(isSigned ? builder.CreateOr(isTrivial, negates) : isTrivial, one,
                                 divisor);
  auto toDouble = isSigned ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
  llvm::Type *doubles = shapedLike(dividend, builder.getDoubleTy());
  llvm::Value *numerator = builder.CreateCast(toDouble, dividend, doubles);
  llvm::Value *ratio =
      builder.CreateFDiv(numerator, builder.CreateCast(toDouble, divisor, doubles));
  llvm::Value *quotient =
      isSigned ? builder.CreateFPToSI(ratio, type) : builder.CreateFPToUI(ratio, type);
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return builder.CreateSub(dividend, builder.CreateMul(quotient, divisor));
  return isSigned ? builder.CreateSelect(negates, builder.CreateNeg(dividend), quotient) : quotient;
}

llvm::Value *ElementEmitter::emitNative(Operation *op, Operands operands) {
  if (operands.empty() || isa<tile::LibraryCallOp, tile::HintOp, arith::SelectOp>(op))
    return nullptr;
  llvm::Value *value = operands[0];
  Type from = getElementTypeOrSelf(op->getOperand(0));
  Type to = getElementTypeOrSelf(op->getResult(0));
  Type single = Float32Type::get(op->getContext());

  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op) &&
      lanesOf(value) >= 4 && tile::elementBits(to) >= 8 && tile::elementBits(to) <= 32 &&
      !isa<llvm::Constant>(operands[1]))
    return divideAsDoubles(op, value, operands[1]);
  if (isa<arith::BitcastOp>(op))
    return builder.CreateBitCast(value, shapedLike(value, registerType(to)));
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return convert(value, from, to);
  if (auto floatCast = dyn_cast<tile::FloatCastOp>(op))
    return convert(value, from, to, floatCast.getRounding());
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return toInteger(from.isF64() ? value : convert(value, from, single), typeOf(to),
                     isa<arith::FPToSIOp>(op));
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && isNarrowFloat(to)) {
    // Only bf16 reaches the integers that f32 rounds.
    Type wide =
        to.isBF16() && tile::elementBits(from) > 16 ? Float64Type::get(op->getContext()) : single;
    auto opcode = isa<arith::SIToFPOp>(op) ? llvm::Instruction::SIToFP : llvm::Instruction::UIToFP;
    return convert(builder.CreateCast(opcode, value, shapedLike(value, typeOf(wide))), wide, to);
  }
  if (isNarrowFloat(from) && value->getType()->isIntOrIntVectorTy())
    return emitOnNarrowFloats(op, operands);
  return nullptr;
}

//===--- The math library -------------------------------------------------===//

llvm::FunctionCallee ElementEmitter::findSupport(const Twine &name) {
  const llvm::Function *function = support.getFunction(name.str());
  if (!function)
    return {};
  return builder.GetInsertBlock()->getModule()->getOrInsertFunction(function->getName(),
                                                                    function->getFunctionType());
}

llvm::Value *ElementEmitter::callVector(StringRef name, llvm::Value *operand) {
  unsigned lanes = std::max(lanesOf(operand), 4U);
  llvm::FunctionCallee function = findSupport("tritonc_vector_" + name + "_" + Twine(lanes));
  if (!function)
    return nullptr;
  llvm::Type *whole = vectorOf(builder.getFloatTy(), lanes);
  llvm::Value *slot = stackSlot(whole);
  builder.CreateStore(llvm::Constant::getNullValue(whole), slot);
  builder.CreateStore(operand, slot);
  builder.CreateCall(function, slot);
  return builder.CreateLoad(operand->getType(), slot);
}

llvm::Value *ElementEmitter::callPerLane(StringRef name, llvm::Type *result, Operands operands) {
  llvm::FunctionCallee function = findSupport("tritonc_scalar_" + name);
  if (!function || operands.empty())
    return nullptr;
  llvm::Type *word = builder.getInt64Ty();
  llvm::Value *arguments = stackSlot(llvm::ArrayType::get(word, 4));
  llvm::Value *results = llvm::PoisonValue::get(result);
  for (unsigned lane = 0; lane < lanesOf(results); ++lane) {
    for (auto [index, operand] : llvm::enumerate(operands.take_front(4))) {
      llvm::Value *value =
          result->isVectorTy() ? builder.CreateExtractElement(operand, lane) : operand;
      value =
          builder.CreateBitCast(value, builder.getIntNTy(value->getType()->getScalarSizeInBits()));
      builder.CreateStore(builder.CreateZExt(value, word),
                          builder.CreateConstGEP1_64(word, arguments, index));
    }
    llvm::Value *bits = builder.CreateTrunc(builder.CreateCall(function, arguments),
                                            builder.getIntNTy(result->getScalarSizeInBits()));
    llvm::Value *value = builder.CreateBitCast(bits, result->getScalarType());
    results = result->isVectorTy() ? builder.CreateInsertElement(results, value, lane) : value;
  }
  return results;
}

llvm::Value *ElementEmitter::callLibrary(StringRef name, llvm::Type *result, Operands operands) {
  auto root = [&] { return builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, operands[0]); };
  if (llvm::is_contained({"fdiv_rn", "ddiv_rn", "fast_fdividef"}, name))
    return builder.CreateFDiv(operands[0], operands[1]);
  if (llvm::is_contained({"sqrtf", "sqrt", "fsqrt_rn", "dsqrt_rn"}, name))
    return root();
  if (name == "rsqrtf" || name == "rsqrt")
    return builder.CreateFDiv(llvm::ConstantFP::get(result, 1), root());
  StringRef precise = name;
  precise.consume_front("fast_");
  if (llvm::Value *value = operands.size() == 1 ? callVector(precise, operands[0]) : nullptr)
    return value;
  return callPerLane(name, result, operands);
}

} // namespace tritonc::cpu
