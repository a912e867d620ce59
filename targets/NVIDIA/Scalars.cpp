// Where Triton takes a hardware approximation for f32 (division, exp, exp2, sqrt and rsqrt), so do
// we. Each is within two units in the last place, though exp first rounds its argument's product
// with log2(e). exp2 alone flushes subnormal results to zero.

#include "NVIDIA/Scalars.h"

#include "NVIDIA/SmallIntegers.h"
#include "TileGPU/Lowering/GpuPrimitives.h"
#include "TileGPU/Lowering/Packing.h"

#include "mlir/IR/Matchers.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <numbers>

using namespace mlir;
using namespace llvm::Intrinsic;

namespace tritonc::nvidia {

using tile::Rounding;
using tilegpu::packVector;
using tilegpu::Registers;
using tilegpu::unpackVector;
using Operands = ArrayRef<llvm::Value *>;

Scalars::Scalars(llvm::IRBuilderBase &builder, bool fpFusion, unsigned capability, bool packsF32,
                 BitcodeLibrary &libdevice)
    : ScalarEmitter(builder, {fpFusion, tilegpu::kGlobalAddressSpace}), capability(capability),
      packsF32(packsF32), libdevice(libdevice),
      wideProducts(builder, /*hasFastDoubles=*/capability == 90) {}

static bool isOcpFp8(Type type) { return isa<Float8E4M3FNType, Float8E5M2Type>(type); }

unsigned Scalars::packing(Operation *op) const {
  Type result = getElementTypeOrSelf(op->getResult(0));
  if (isa<tile::FloatCastOp>(op) &&
      (isOcpFp8(result) || isOcpFp8(getElementTypeOrSelf(op->getOperand(0)))))
    return 4;
  if (packsF32 && result.isF32() &&
      isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, math::FmaOp, math::ExpOp>(op))
    return 2;
  bool hasPairedForm =
      isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp, arith::MaxNumFOp,
          arith::MinNumFOp, arith::MaximumFOp, arith::MinimumFOp, arith::TruncFOp, arith::SIToFPOp,
          arith::UIToFPOp, arith::SelectOp, math::FmaOp, math::AbsFOp, tile::FloatCastOp>(op);
  return hasPairedForm && (result.isF16() || result.isBF16()) ? 2 : 1;
}

/// Saturates, as the instruction does, and gives 0 for NaN.
llvm::Value *Scalars::toInteger(llvm::Value *real, llvm::Type *result, bool isSigned) {
  static constexpr ID ids[2][2][2] = {{{nvvm_f2ui_rz, nvvm_f2i_rz}, {nvvm_f2ull_rz, nvvm_f2ll_rz}},
                                      {{nvvm_d2ui_rz, nvvm_d2i_rz}, {nvvm_d2ull_rz, nvvm_d2ll_rz}}};
  unsigned bits = result->getIntegerBitWidth();
  bool isDouble = real->getType()->isDoubleTy();
  if (!isDouble)
    real = builder.CreateFPExt(real, builder.getFloatTy());
  llvm::Value *wide = builder.CreateIntrinsic(ids[isDouble][bits == 64][isSigned], {real});
  if (isDouble || bits == 64)
    wide = builder.CreateSelect(builder.CreateFCmpUNO(real, real),
                                llvm::Constant::getNullValue(wide->getType()), wide);
  if (bits >= 32)
    return wide;
  auto limit = [&](ID id, int64_t bound) {
    wide = builder.CreateBinaryIntrinsic(id, wide, builder.getInt32(bound));
  };
  if (isSigned) {
    limit(smin, llvm::maxIntN(bits));
    limit(smax, llvm::minIntN(bits));
  } else {
    limit(umin, static_cast<int64_t>(llvm::maxUIntN(bits)));
  }
  return builder.CreateTrunc(wide, result);
}

/// 2 to the power of `value * scale`. A subnormal result is flushed to zero.
static llvm::Value *exp2(llvm::IRBuilderBase &builder, llvm::Value *value, double scale) {
  llvm::Type *type = value->getType();
  if (scale != 1)
    value = builder.CreateFMul(value, llvm::ConstantFP::get(type, scale));
  return builder.CreateIntrinsic(nvvm_ex2_approx_ftz, {type}, {value});
}

/// Whether `use` adds a constant that no subnormal can change, as in `1 + exp(x)`.
static bool swampsSubnormals(OpOperand &use) {
  constexpr double kLeastAddend = 0x1p-100;
  APFloat addend(0.0F);
  return isa<arith::AddFOp>(use.getOwner()) &&
         matchPattern(use.getOwner()->getOperand(1 - use.getOperandNumber()),
                      m_ConstantFloat(&addend)) &&
         std::abs(addend.convertToDouble()) >= kLeastAddend;
}

/// Keeping subnormal results costs three more instructions.
static llvm::Value *exp(llvm::IRBuilderBase &builder, Operation *op, llvm::Value *value) {
  ID id = llvm::all_of(op->getUses(), swampsSubnormals) ? nvvm_ex2_approx_ftz : nvvm_ex2_approx;
  Registers powers = unpackVector(
      builder,
      builder.CreateFMul(value, llvm::ConstantFP::get(value->getType(), std::numbers::log2e)));
  for (llvm::Value *&power : powers)
    power = builder.CreateIntrinsic(id, {power->getType()}, {power});
  return packVector(builder, powers);
}

/// Two halves of a word under one condition take one instruction.
static llvm::Value *selectPair(llvm::IRBuilderBase &builder, Operands operands) {
  Registers conditions = unpackVector(builder, operands[0]);
  if (llvm::all_equal(conditions))
    return builder.CreateSelect(conditions[0], operands[1], operands[2]);
  Registers halves = unpackVector(builder, operands[1]);
  for (auto [half, condition, other] :
       llvm::zip_equal(halves, conditions, unpackVector(builder, operands[2])))
    half = builder.CreateSelect(condition, half, other);
  return packVector(builder, halves);
}

llvm::Value *Scalars::emitNative(Operation *op, Operands operands) {
  if (operands.empty())
    return nullptr;
  llvm::Type *operand = operands[0]->getType();
  llvm::Type *result = typeOf(op->getResult(0).getType());
  if (isa<arith::SelectOp>(op) && operand->isVectorTy())
    return selectPair(builder, operands);
  if (isa<arith::MulIOp, tile::MulHiOp>(op))
    return wideProducts.emit(op, operands);
  if (isa<arith::DivFOp>(op) && operand->isFloatTy())
    return builder.CreateIntrinsic(nvvm_div_full, operands);
  if (isa<math::SqrtOp>(op) && operand->isFloatTy())
    return builder.CreateIntrinsic(nvvm_sqrt_approx_f, operands);
  if (isa<math::ExpOp>(op) && operand->getScalarType()->isFloatTy())
    return exp(builder, op, operands[0]);
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op) && operand->isFloatingPointTy())
    return toInteger(operands[0], result, isa<arith::FPToSIOp>(op));
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
    return convertSmallIntegers(builder, unpackVector(builder, operands[0]), result,
                                isa<arith::SIToFPOp>(op));
  return nullptr;
}

//===--- Float casts ------------------------------------------------------===//

/// Gives f16, two at a time.
llvm::Value *Scalars::fromFp8(llvm::Value *value, bool isE4M3) {
  Registers bytes = unpackVector(builder, value);
  Registers halves;
  for (unsigned position = 0; position < bytes.size(); position += 2) {
    llvm::Value *first = bytes[position];
    llvm::Value *second = bytes[(position + 1) % bytes.size()];
    llvm::Value *pair = nullptr;
    if (isE4M3) {
      llvm::Value *codes = gatherBytes(builder, first, second, /*distance=*/1);
      pair = builder.CreateIntrinsic(nvvm_e4m3x2_to_f16x2_rn,
                                     {builder.CreateTrunc(codes, builder.getInt16Ty())});
    } else {
      // E5M2 is the upper byte of an f16.
      llvm::Value *word = builder.CreateShl(gatherBytes(builder, first, second, /*distance=*/2), 8);
      pair = builder.CreateBitCast(builder.CreateAnd(word, 0xff00ff00),
                                   llvm::FixedVectorType::get(builder.getHalfTy(), 2));
    }
    halves.append(unpackVector(builder, pair));
  }
  halves.truncate(bytes.size());
  return packVector(builder, halves);
}

/// Takes f16 or f32, two at a time.
llvm::Value *Scalars::toFp8(llvm::Value *value, bool isE4M3) {
  Registers elements = unpackVector(builder, value);
  Registers pairs;
  for (unsigned first = 0; first < elements.size(); first += 2) {
    llvm::Value *low = elements[first];
    llvm::Value *high = elements[(first + 1) % elements.size()];
    if (low->getType()->isHalfTy())
      pairs.push_back(
          builder.CreateIntrinsic(isE4M3 ? nvvm_f16x2_to_e4m3x2_rn : nvvm_f16x2_to_e5m2x2_rn,
                                  {packVector(builder, {low, high})}));
    else
      pairs.push_back(builder.CreateIntrinsic(isE4M3 ? nvvm_ff_to_e4m3x2_rn : nvvm_ff_to_e5m2x2_rn,
                                              {high, low}));
  }
  llvm::Type *result = shapedLike(value, builder.getInt8Ty());
  return elements.size() == 1 ? builder.CreateTrunc(pairs[0], result)
                              : builder.CreateBitCast(packVector(builder, pairs), result);
}

/// A bf16 is the upper half of an f32, so either half of a word widens in one instruction.
static llvm::Value *widenBFloat(llvm::IRBuilderBase &builder, llvm::Value *element) {
  auto *extract = dyn_cast<llvm::ExtractElementInst>(element);
  if (!extract || extract->getVectorOperandType()->getPrimitiveSizeInBits() != 32 ||
      !isa<llvm::ConstantInt>(extract->getIndexOperand()))
    return builder.CreateFPExt(element, builder.getFloatTy());
  llvm::Value *word = builder.CreateBitCast(extract->getVectorOperand(), builder.getInt32Ty());
  bool isLow = cast<llvm::ConstantInt>(extract->getIndexOperand())->isZero();
  return builder.CreateBitCast(isLow ? builder.CreateShl(word, 16)
                                     : builder.CreateAnd(word, 0xffff0000),
                               builder.getFloatTy());
}

llvm::Value *Scalars::castFloat(llvm::Value *value, FloatType from, FloatType to,
                                Rounding rounding) {
  if (from == to)
    return value;
  MLIRContext *context = from.getContext();
  if (isa<Float8E5M2Type>(from) || (isa<Float8E4M3FNType>(from) && capability >= 89))
    return castFloat(fromFp8(value, isa<Float8E4M3FNType>(from)), Float16Type::get(context), to,
                     rounding);
  if (from.isBF16()) {
    Registers elements = unpackVector(builder, value);
    for (llvm::Value *&element : elements)
      element = widenBFloat(builder, element);
    return castFloat(packVector(builder, elements), Float32Type::get(context), to, rounding);
  }
  if (isOcpFp8(to) && capability >= 89 && rounding == Rounding::NearestEven &&
      (from.isF16() || from.isF32()))
    return toFp8(value, isa<Float8E4M3FNType>(to));
  return ScalarEmitter::castFloat(value, from, to, rounding);
}

//===--- Math functions ---------------------------------------------------===//

llvm::Value *Scalars::approximate(StringRef name, llvm::Value *operand) {
  if (name == "exp2f")
    return exp2(builder, operand, 1);
  if (name == "fast_expf")
    return exp2(builder, operand, std::numbers::log2e);
  if (name == "rsqrtf")
    return builder.CreateIntrinsic(nvvm_rsqrt_approx_f, {operand});
  return nullptr;
}

llvm::Value *Scalars::callLibrary(StringRef name, llvm::Type *result, Operands operands) {
  if (operands.size() == 1 && operands[0]->getType()->isFloatTy() && result->isFloatTy())
    if (llvm::Value *value = approximate(name, operands[0]))
      return value;

  return libdevice.call(builder, "__nv_" + name, result, operands);
}

} // namespace tritonc::nvidia
