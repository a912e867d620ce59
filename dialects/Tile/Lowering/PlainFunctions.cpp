#include "Tile/Lowering/PlainFunctions.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace tritonc::tile {

using Operands = ArrayRef<Value *>;

static Value *unaryOnIntegers(IRBuilderBase &builder, StringRef name, Value *x) {
  if (name == "abs" || name == "llabs")
    return builder.CreateBinaryIntrinsic(Intrinsic::abs, x, builder.getFalse());
  name.consume_back("ll");
  if (name == "clz")
    return builder.CreateBinaryIntrinsic(Intrinsic::ctlz, x, builder.getFalse());
  if (name == "popc" || name == "brev")
    return builder.CreateUnaryIntrinsic(name == "popc" ? Intrinsic::ctpop : Intrinsic::bitreverse,
                                        x);
  if (name != "ffs")
    return nullptr;
  Value *zeros = builder.CreateBinaryIntrinsic(Intrinsic::cttz, x, builder.getFalse());
  return builder.CreateSelect(builder.CreateIsNull(x), x,
                              builder.CreateAdd(zeros, ConstantInt::get(x->getType(), 1)));
}

/// These work at twice the operands' width. A leading `u` makes one unsigned.
static Value *widelyOnIntegers(IRBuilderBase &builder, StringRef name, Operands operands) {
  bool isSigned = !name.consume_front("u");
  if (!is_contained({"hadd", "rhadd", "mul24", "mulhi", "mul64hi", "sad"}, name) ||
      operands.size() != (name == "sad" ? 3 : 2))
    return nullptr;
  unsigned bits = operands[0]->getType()->getIntegerBitWidth();
  auto x = map_to_vector(operands, [&](Value *operand) {
    if (name == "mul24")
      operand = builder.CreateTrunc(operand, builder.getIntNTy(24));
    return builder.CreateIntCast(operand, builder.getIntNTy(2 * bits), isSigned);
  });
  if (name == "sad")
    return builder.CreateAdd(unaryOnIntegers(builder, "abs", builder.CreateSub(x[0], x[1])), x[2]);
  if (name.starts_with("mul"))
    return builder.CreateLShr(builder.CreateMul(x[0], x[1]), name == "mul24" ? 0 : bits);
  Value *roundsUp = builder.getIntN(2 * bits, name == "rhadd" ? 1 : 0);
  return builder.CreateAShr(builder.CreateAdd(builder.CreateAdd(x[0], x[1]), roundsUp), 1);
}

static Value *permuteBytes(IRBuilderBase &builder, Operands x) {
  Type *i64 = builder.getInt64Ty();
  Value *bytes = builder.CreateOr(builder.CreateZExt(x[0], i64),
                                  builder.CreateShl(builder.CreateZExt(x[1], i64), 32));
  Value *result = builder.getInt64(0);
  for (unsigned i = 0; i < 4; ++i) {
    Value *choice = builder.CreateAnd(builder.CreateLShr(builder.CreateZExt(x[2], i64), 4 * i), 7);
    Value *byte = builder.CreateAnd(builder.CreateLShr(bytes, builder.CreateShl(choice, 3)), 0xff);
    result = builder.CreateOr(result, builder.CreateShl(byte, 8 * i));
  }
  return result;
}

/// The IEEE operations, to nearest.
static Value *basicOperation(IRBuilderBase &builder, StringRef name, Operands x) {
  Type *type = x[0]->getType();
  if (x.size() == 3 && is_contained({"fma", "fmaf", "fma_rn", "fmaf_rn"}, name))
    return builder.CreateFMA(x[0], x[1], x[2]);
  if (name == "fast_fdividef")
    name = "fdiv_rn";
  if (!name.consume_back("_rn") || !name.consume_front(type->isFloatTy() ? "f" : "d"))
    return nullptr;
  if (x.size() == 1 && name == "sqrt")
    return builder.CreateUnaryIntrinsic(Intrinsic::sqrt, x[0]);
  if (x.size() == 1 && name == "rcp")
    return builder.CreateFDiv(ConstantFP::get(type, 1), x[0]);
  auto opcode = StringSwitch<std::optional<Instruction::BinaryOps>>(name)
                    .Case("add", Instruction::FAdd)
                    .Case("sub", Instruction::FSub)
                    .Case("mul", Instruction::FMul)
                    .Case("div", Instruction::FDiv)
                    .Default(std::nullopt);
  return opcode && x.size() == 2 ? builder.CreateBinOp(*opcode, x[0], x[1]) : nullptr;
}

static Value *unaryOnFloats(IRBuilderBase &builder, StringRef name, Value *x) {
  Type *type = x->getType();
  if (name.starts_with("isnan"))
    return builder.CreateFCmpUNO(x, x);
  if (name.starts_with("isinf") || name == "finitef" || name == "isfinited")
    return builder.createIsFPClass(x, name.starts_with("isinf") ? fcInf : fcFinite);
  Value *bits = builder.CreateBitCast(x, builder.getIntNTy(type->getScalarSizeInBits()));
  if (name.starts_with("signbit"))
    return builder.CreateIsNeg(bits);
  if (name == "double2hiint" || name == "double2loint")
    return builder.CreateLShr(bits, name == "double2hiint" ? 32 : 0);
  if (name != "saturatef")
    return nullptr;
  return builder.CreateMinNum(builder.CreateMaxNum(x, ConstantFP::get(type, 0)),
                              ConstantFP::get(type, 1));
}

/// `float2uint_rd`, `ll2double_rn`, `int_as_float` and their kin.
static Value *conversion(IRBuilderBase &builder, StringRef name, Type *result, Value *x) {
  if (name.contains("_as_"))
    return CastInst::isBitCastable(x->getType(), result) ? builder.CreateBitCast(x, result)
                                                         : nullptr;
  auto [types, mode] = name.rsplit('_');
  auto [from, to] = types.split('2');
  if (name.starts_with("llrint") || name.starts_with("llround"))
    std::tie(to, mode) = std::pair("ll", name.starts_with("llrint") ? "rn" : "away");
  auto rounding = StringSwitch<Intrinsic::ID>(mode)
                      .Case("rn", Intrinsic::roundeven)
                      .Case("rz", Intrinsic::trunc)
                      .Case("rd", Intrinsic::floor)
                      .Case("ru", Intrinsic::ceil)
                      .Case("away", Intrinsic::round)
                      .Default(Intrinsic::not_intrinsic);
  if (to.empty() || rounding == Intrinsic::not_intrinsic)
    return nullptr;
  if (result->isIntegerTy() && x->getType()->isFloatingPointTy())
    return builder.CreateIntrinsic(
        to.starts_with("u") ? Intrinsic::fptoui_sat : Intrinsic::fptosi_sat, {result, x->getType()},
        builder.CreateUnaryIntrinsic(rounding, x));
  if (mode != "rn" || !result->isFloatingPointTy())
    return nullptr;
  if (x->getType()->isFloatingPointTy())
    return builder.CreateFPCast(x, result);
  return from.starts_with("u") ? builder.CreateUIToFP(x, result) : builder.CreateSIToFP(x, result);
}

static Value *onIntegers(IRBuilderBase &builder, StringRef name, Operands x) {
  if (x.size() == 1)
    return unaryOnIntegers(builder, name, x[0]);
  if (x.size() == 3 && name == "byte_perm")
    return permuteBytes(builder, x);
  if (x.size() != 2 || name != "hiloint2double")
    return widelyOnIntegers(builder, name, x);
  Value *bits = permuteBytes(builder, {x[1], x[0], builder.getInt32(0x3210)});
  bits = builder.CreateOr(bits, builder.CreateShl(builder.CreateZExt(x[0], bits->getType()), 32));
  return builder.CreateBitCast(bits, builder.getDoubleTy());
}

Value *emitPlainFunction(IRBuilderBase &builder, StringRef name, Type *result, Operands operands) {
  if (operands.empty() || !all_equal(map_range(operands, [](Value *v) { return v->getType(); })))
    return nullptr;
  Type *type = operands[0]->getType();
  bool isUnary = operands.size() == 1;
  Value *value = isUnary ? conversion(builder, name, result, operands[0]) : nullptr;
  if (!value && type->isIntegerTy())
    value = onIntegers(builder, name, operands);
  if (!value && type->isFloatingPointTy())
    value = basicOperation(builder, name, operands);
  if (!value && type->isFloatingPointTy() && isUnary)
    value = unaryOnFloats(builder, name, operands[0]);
  if (value && value->getType()->isIntegerTy() && result->isIntegerTy())
    return builder.CreateZExtOrTrunc(value, result);
  return value && value->getType() == result ? value : nullptr;
}

} // namespace tritonc::tile
