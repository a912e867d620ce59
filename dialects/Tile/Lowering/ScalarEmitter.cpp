#include "Tile/Lowering/ScalarEmitter.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
namespace Intrinsic = llvm::Intrinsic;

namespace tritonc::tile {

using Operands = ArrayRef<llvm::Value *>;

static Type elementOf(Value value) { return getElementTypeOrSelf(value.getType()); }

static bool isFp8(Type type) { return isa<FloatType>(type) && type.getIntOrFloatBitWidth() == 8; }

llvm::Type *ScalarEmitter::typeOf(Type type) const {
  type = getElementTypeOrSelf(type);
  if (isa<PointerType>(type))
    return builder.getPtrTy(options.globalAddressSpace);
  if (type.isIndex())
    return builder.getInt64Ty();
  if (auto real = dyn_cast<FloatType>(type); real && !isFp8(type))
    return llvm::Type::getFloatingPointTy(builder.getContext(), real.getFloatSemantics());
  return builder.getIntNTy(type.getIntOrFloatBitWidth());
}

llvm::Constant *ScalarEmitter::constant(Attribute attribute) const {
  if (auto integer = dyn_cast<IntegerAttr>(attribute))
    return builder.getInt(integer.getValue());
  auto real = cast<FloatAttr>(attribute);
  if (isFp8(real.getType()))
    return builder.getInt(real.getValue().bitcastToAPInt());
  return llvm::ConstantFP::get(builder.getContext(), real.getValue());
}

llvm::Type *ScalarEmitter::shapedLike(llvm::Value *like, llvm::Type *element) {
  return like->getType()->getWithNewType(element);
}

bool ScalarEmitter::handles(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1 &&
         op->getNumRegions() == 0;
}

llvm::Value *ScalarEmitter::emit(Operation *op, Operands operands) {
  llvm::IRBuilderBase::FastMathFlagGuard restoreFlags(builder);
  llvm::FastMathFlags flags;
  flags.setAllowContract(options.fpFusion && isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op));
  builder.setFastMathFlags(flags);

  if (llvm::Value *native = emitNative(op, operands))
    return native;
  if (isa<HintOp>(op))
    return operands[0];
  if (isa<arith::SelectOp>(op))
    return builder.CreateSelect(operands[0], operands[1], operands[2]);
  if (auto call = dyn_cast<LibraryCallOp>(op)) {
    llvm::Type *result = typeOf(call.getType());
    return callLibrary(call.getCallee(),
                       operands.empty() ? result : shapedLike(operands[0], result), operands);
  }
  if (isa<CastOpInterface, PtrCastOp, FloatCastOp>(op))
    return emitCast(op, operands[0]);
  if (isa<FloatType>(elementOf(op->getOperand(0))))
    return emitFloat(op, operands);
  return emitInteger(op, operands);
}

//===--- Integers ---------------------------------------------------------===//

static llvm::Constant *integerLike(llvm::Value *like, int64_t value) {
  return llvm::ConstantInt::get(
      like->getType(), APInt(64, value).sextOrTrunc(like->getType()->getScalarSizeInBits()));
}

/// Replaces by 1 the divisors for which LLVM leaves the result undefined: 0, and a signed -1.
static llvm::Value *safeDivisor(llvm::IRBuilderBase &builder, llvm::Value *divisor, bool isSigned) {
  llvm::Value *one = integerLike(divisor, 1);
  llvm::Value *unsafe = isSigned ? builder.CreateICmpULE(builder.CreateAdd(divisor, one), one)
                                 : builder.CreateIsNull(divisor);
  return builder.CreateSelect(unsafe, one, divisor);
}

static llvm::Value *signedQuotient(llvm::IRBuilderBase &builder, llvm::Value *a, llvm::Value *b) {
  llvm::Value *quotient = builder.CreateSDiv(a, safeDivisor(builder, b, /*isSigned=*/true));
  llvm::Value *negates = builder.CreateICmpEQ(b, integerLike(b, -1));
  return builder.CreateSelect(negates, builder.CreateNeg(a), quotient);
}

static llvm::Value *shift(llvm::IRBuilderBase &builder, llvm::Instruction::BinaryOps opcode,
                          llvm::Value *value, llvm::Value *amount) {
  llvm::Value *limit = integerLike(amount, value->getType()->getScalarSizeInBits() - 1);
  llvm::Value *fits = builder.CreateICmpULE(amount, limit);
  if (opcode == llvm::Instruction::AShr)
    return builder.CreateAShr(value, builder.CreateSelect(fits, amount, limit));
  llvm::Value *shifted = builder.CreateBinOp(opcode, value, amount);
  if (auto *known = dyn_cast<llvm::Constant>(fits); known && known->isAllOnesValue())
    return shifted;
  return builder.CreateSelect(fits, shifted, integerLike(value, 0));
}

static llvm::Value *highProduct(llvm::IRBuilderBase &builder, llvm::Value *a, llvm::Value *b) {
  unsigned bits = a->getType()->getScalarSizeInBits();
  llvm::Type *wide = a->getType()->getWithNewBitWidth(2 * bits);
  llvm::Value *product =
      builder.CreateMul(builder.CreateZExt(a, wide), builder.CreateZExt(b, wide));
  return builder.CreateTrunc(builder.CreateLShr(product, bits), a->getType());
}

llvm::CmpInst::Predicate predicateOf(arith::CmpIOp op) {
  using Cmp = llvm::CmpInst;
  static constexpr Cmp::Predicate inArithOrder[] = {
      Cmp::ICMP_EQ,  Cmp::ICMP_NE,  Cmp::ICMP_SLT, Cmp::ICMP_SLE, Cmp::ICMP_SGT,
      Cmp::ICMP_SGE, Cmp::ICMP_ULT, Cmp::ICMP_ULE, Cmp::ICMP_UGT, Cmp::ICMP_UGE};
  return inArithOrder[static_cast<unsigned>(op.getPredicate())];
}

static llvm::CmpInst::Predicate predicateOf(arith::CmpFOp op) {
  using Cmp = llvm::CmpInst;
  static constexpr Cmp::Predicate inArithOrder[] = {
      Cmp::FCMP_FALSE, Cmp::FCMP_OEQ, Cmp::FCMP_OGT, Cmp::FCMP_OGE, Cmp::FCMP_OLT, Cmp::FCMP_OLE,
      Cmp::FCMP_ONE,   Cmp::FCMP_ORD, Cmp::FCMP_UEQ, Cmp::FCMP_UGT, Cmp::FCMP_UGE, Cmp::FCMP_ULT,
      Cmp::FCMP_ULE,   Cmp::FCMP_UNE, Cmp::FCMP_UNO, Cmp::FCMP_TRUE};
  return inArithOrder[static_cast<unsigned>(op.getPredicate())];
}

llvm::Value *ScalarEmitter::emitInteger(Operation *op, Operands operands) {
  llvm::Value *a = operands.front();
  llvm::Value *b = operands.back();
  auto binary = [&](Intrinsic::ID id) { return builder.CreateBinaryIntrinsic(id, a, b); };
  auto neverPoison = [&](Intrinsic::ID id) {
    return builder.CreateBinaryIntrinsic(id, a, builder.getFalse());
  };
  using llvm::Instruction;
  return TypeSwitch<Operation *, llvm::Value *>(op)
      .Case([&](arith::AddIOp add) {
        return builder.CreateAdd(a, b, "", add.hasNoUnsignedWrap(), add.hasNoSignedWrap());
      })
      .Case([&](arith::MulIOp mul) {
        return builder.CreateMul(a, b, "", mul.hasNoUnsignedWrap(), mul.hasNoSignedWrap());
      })
      .Case([&](arith::SubIOp) { return builder.CreateSub(a, b); })
      .Case([&](arith::AndIOp) { return builder.CreateAnd(a, b); })
      .Case([&](arith::OrIOp) { return builder.CreateOr(a, b); })
      .Case([&](arith::XOrIOp) { return builder.CreateXor(a, b); })
      .Case([&](arith::CmpIOp compare) { return builder.CreateICmp(predicateOf(compare), a, b); })
      .Case([&](AddPtrOp add) {
        unsigned bits = elementBits(cast<PointerType>(elementOf(add)).getPointee());
        llvm::Value *offset = builder.CreateSExt(b, shapedLike(b, builder.getInt64Ty()));
        return builder.CreateGEP(builder.getIntNTy(std::max(bits, 8U)), a, offset);
      })
      .Case([&](arith::DivSIOp) { return signedQuotient(builder, a, b); })
      .Case([&](arith::DivUIOp) { return builder.CreateUDiv(a, safeDivisor(builder, b, false)); })
      .Case([&](arith::RemSIOp) { return builder.CreateSRem(a, safeDivisor(builder, b, true)); })
      .Case([&](arith::RemUIOp) { return builder.CreateURem(a, safeDivisor(builder, b, false)); })
      .Case([&](arith::ShLIOp) { return shift(builder, Instruction::Shl, a, b); })
      .Case([&](arith::ShRUIOp) { return shift(builder, Instruction::LShr, a, b); })
      .Case([&](arith::ShRSIOp) { return shift(builder, Instruction::AShr, a, b); })
      .Case([&](arith::MinSIOp) { return binary(Intrinsic::smin); })
      .Case([&](arith::MaxSIOp) { return binary(Intrinsic::smax); })
      .Case([&](arith::MinUIOp) { return binary(Intrinsic::umin); })
      .Case([&](arith::MaxUIOp) { return binary(Intrinsic::umax); })
      .Case([&](MulHiOp) { return highProduct(builder, a, b); })
      .Case([&](math::AbsIOp) { return neverPoison(Intrinsic::abs); })
      .Case([&](math::CountLeadingZerosOp) { return neverPoison(Intrinsic::ctlz); })
      .Case([&](math::CountTrailingZerosOp) { return neverPoison(Intrinsic::cttz); })
      .Case([&](math::CtPopOp) { return builder.CreateUnaryIntrinsic(Intrinsic::ctpop, a); })
      .Default(nullptr);
}

//===--- Floats -----------------------------------------------------------===//

/// The intrinsic for an op that is one IEEE operation on operands of the result's type.
static Intrinsic::ID exactIntrinsicOf(Operation *op) {
  static const llvm::DenseMap<TypeID, Intrinsic::ID> intrinsics = {
      {TypeID::get<arith::MaxNumFOp>(), Intrinsic::maxnum},
      {TypeID::get<arith::MinNumFOp>(), Intrinsic::minnum},
      {TypeID::get<arith::MaximumFOp>(), Intrinsic::maximum},
      {TypeID::get<arith::MinimumFOp>(), Intrinsic::minimum},
      {TypeID::get<math::AbsFOp>(), Intrinsic::fabs},
      {TypeID::get<math::CopySignOp>(), Intrinsic::copysign},
      {TypeID::get<math::FmaOp>(), Intrinsic::fma},
      {TypeID::get<math::SqrtOp>(), Intrinsic::sqrt},
      {TypeID::get<math::CeilOp>(), Intrinsic::ceil},
      {TypeID::get<math::FloorOp>(), Intrinsic::floor},
      {TypeID::get<math::TruncOp>(), Intrinsic::trunc},
      {TypeID::get<math::RoundOp>(), Intrinsic::round},
      {TypeID::get<math::RoundEvenOp>(), Intrinsic::roundeven}};
  return intrinsics.lookup(op->getName().getTypeID());
}

llvm::Value *ScalarEmitter::emitFloat(Operation *op, Operands operands) {
  auto type = cast<FloatType>(elementOf(op->getOperand(0)));
  if (isFp8(type) && operands[0]->getType()->isIntOrIntVectorTy()) {
    FloatType wide = Float32Type::get(op->getContext());
    llvm::Value *result = emitFloat(op, llvm::map_to_vector(operands, [&](llvm::Value *operand) {
                                      return castFloat(operand, type, wide, Rounding::NearestEven);
                                    }));
    if (!result || elementOf(op->getResult(0)) != type)
      return result;
    return castFloat(result, wide, type, Rounding::NearestEven);
  }

  llvm::Value *a = operands.front();
  llvm::Value *b = operands.back();
  if (Intrinsic::ID id = exactIntrinsicOf(op))
    return builder.CreateIntrinsic(id, {a->getType()}, operands);
  return TypeSwitch<Operation *, llvm::Value *>(op)
      .Case([&](arith::AddFOp) { return builder.CreateFAdd(a, b); })
      .Case([&](arith::SubFOp) { return builder.CreateFSub(a, b); })
      .Case([&](arith::MulFOp) { return builder.CreateFMul(a, b); })
      .Case([&](arith::DivFOp) { return builder.CreateFDiv(a, b); })
      .Case([&](arith::NegFOp) { return builder.CreateFNeg(a); })
      .Case([&](arith::CmpFOp compare) { return builder.CreateFCmp(predicateOf(compare), a, b); })
      .Case([&](math::IsNaNOp) { return builder.CreateFCmpUNO(a, a); })
      .Case([&](math::IsInfOp) { return builder.createIsFPClass(a, llvm::fcInf); })
      .Case([&](math::IsFiniteOp) { return builder.createIsFPClass(a, llvm::fcFinite); })
      .Default([&](Operation *) { return emitMathFunction(op, operands); });
}

llvm::Value *ScalarEmitter::emitMathFunction(Operation *op, Operands operands) {
  StringRef name = op->getName().stripDialect();
  if (isa<arith::RemFOp>(op))
    name = "fmod";
  else if (isa<math::PowFOp>(op))
    name = "pow";

  llvm::Type *type = operands[0]->getType();
  if (type->getScalarType()->isDoubleTy())
    return callLibrary(name, type, operands);
  llvm::Type *wide = shapedLike(operands[0], builder.getFloatTy());
  auto widened = llvm::map_to_vector(
      operands, [&](llvm::Value *operand) { return builder.CreateFPExt(operand, wide); });
  llvm::Value *result = callLibrary((name + "f").str(), wide, widened);
  return result ? builder.CreateFPTrunc(result, type) : nullptr;
}

//===--- Casts ------------------------------------------------------------===//

llvm::Value *ScalarEmitter::emitCast(Operation *op, llvm::Value *source) {
  Type from = elementOf(op->getOperand(0));
  Type to = elementOf(op->getResult(0));
  llvm::Type *result = shapedLike(source, typeOf(to));
  auto convert = [&](llvm::Value *value, Type sourceType, Type resultType,
                     Rounding rounding = Rounding::NearestEven) {
    return castFloat(value, cast<FloatType>(sourceType), cast<FloatType>(resultType), rounding);
  };
  // Integers reach and leave fp8 through f32, which is exact wherever fp8 does not saturate.
  Type f32 = Float32Type::get(op->getContext());
  auto fromInteger = [&](llvm::Instruction::CastOps opcode) {
    if (!isFp8(to))
      return builder.CreateCast(opcode, source, result);
    return convert(builder.CreateCast(opcode, source, shapedLike(source, typeOf(f32))), f32, to);
  };
  auto toInteger = [&](Intrinsic::ID id) -> llvm::Value * {
    llvm::Value *real = from.isF64() ? source : convert(source, from, f32);
    return builder.CreateIntrinsic(id, {result, real->getType()}, {real});
  };
  return TypeSwitch<Operation *, llvm::Value *>(op)
      .Case<arith::ExtFOp, arith::TruncFOp>([&](auto) { return convert(source, from, to); })
      .Case([&](FloatCastOp cast) { return convert(source, from, to, cast.getRounding()); })
      .Case<arith::ExtSIOp, arith::TruncIOp, arith::IndexCastOp>(
          [&](auto) { return builder.CreateSExtOrTrunc(source, result); })
      .Case<arith::ExtUIOp, arith::IndexCastUIOp>(
          [&](auto) { return builder.CreateZExtOrTrunc(source, result); })
      .Case<arith::BitcastOp, PtrCastOp>(
          [&](auto) { return builder.CreateBitOrPointerCast(source, result); })
      .Case([&](arith::SIToFPOp) { return fromInteger(llvm::Instruction::SIToFP); })
      .Case([&](arith::UIToFPOp) { return fromInteger(llvm::Instruction::UIToFP); })
      .Case([&](arith::FPToSIOp) { return toInteger(Intrinsic::fptosi_sat); })
      .Case([&](arith::FPToUIOp) { return toInteger(Intrinsic::fptoui_sat); })
      .Default(nullptr);
}

} // namespace tritonc::tile
