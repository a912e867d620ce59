// The conversion unit takes 16 elements a cycle, and a kernel that decodes quantized weights waits
// on little else. But an integer `n` placed in the low bits of the f16 1024 makes 1024 + n, so one
// logic op and one subtraction convert two elements at the full rate:
//
//     ((word & 0x000f000f) | 0x64006400) - {1024, 1024}
//
// The masks and shifts that cut `n` out of a loaded word are read back from the IR and folded in,
// so the word is never taken apart. A field higher up in the word takes a smaller constant: 64 for
// `0x00f000f0`. A signed field has its top bit flipped, which adds a constant too.

#include "NVIDIA/SmallIntegers.h"

#include "NVIDIA/PtxInstruction.h"
#include "TileGPU/Lowering/Packing.h"

#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace tritonc::nvidia {

namespace {
/// An integer that equals some bits of `source`, extended, plus `addend`.
struct BitField {
  /// An integer or a vector, of at most 32 bits.
  Value *source = nullptr;
  unsigned shift = 0;
  unsigned width = 0;
  /// Says nothing while the field fills its type.
  bool isSigned = false;
  int64_t addend = 0;

  int64_t lowest() const { return addend + (isSigned ? minIntN(width) : 0); }
  int64_t highest() const { return lowest() + static_cast<int64_t>(maxUIntN(width)); }
  BitField slice(unsigned start, unsigned count, bool sign) const {
    return {source, shift + start, count, sign};
  }
};
} // namespace

constexpr unsigned kWidestField = 8;

static unsigned bitsOf(Value *value) { return value->getType()->getPrimitiveSizeInBits(); }

static BitField trace(Value *value, unsigned depth = 0);

/// The field of `value` with its type read as signed or not, if that is still a field.
static std::optional<BitField> traceAs(Value *value, bool isSigned, unsigned depth) {
  BitField field = trace(value, depth + 1);
  if (field.width == bitsOf(value))
    field.isSigned = isSigned;
  return field.isSigned && !isSigned ? std::nullopt : std::optional(field);
}

static std::optional<BitField> traceOperand(Value *value, unsigned depth) {
  unsigned bits = bitsOf(value);
  Value *inner = nullptr;
  uint64_t amount = 0, leftAmount = 0;
  const APInt *mask = nullptr;
  if (match(value, m_ExtractElt(m_Value(inner), m_ConstantInt(amount))) && bitsOf(inner) <= 32)
    return BitField{inner, static_cast<unsigned>(amount) * bits, bits};
  if (match(value, m_ZExtOrSExt(m_Value(inner))))
    return traceAs(inner, isa<SExtInst>(value), depth);
  if (match(value, m_Trunc(m_Value(inner))) && bitsOf(inner) <= 32) {
    BitField field = trace(inner, depth + 1);
    return field.slice(0, std::min(field.width, bits), field.isSigned);
  }
  if (match(value, m_c_And(m_Value(inner), m_APInt(mask))) && mask->isMask()) {
    BitField field = trace(inner, depth + 1);
    if (mask->countr_one() <= field.width || !field.isSigned)
      return field.slice(0, std::min(field.width, mask->countr_one()), false);
  } else if (match(value, m_AShr(m_Shl(m_Value(inner), m_ConstantInt(leftAmount)),
                                 m_ConstantInt(amount)))) {
    BitField field = trace(inner, depth + 1);
    if (leftAmount <= amount && bits - leftAmount <= field.width)
      return field.slice(amount - leftAmount, bits - amount, true);
  } else if (match(value, m_Shr(m_Value(inner), m_ConstantInt(amount)))) {
    std::optional<BitField> field = traceAs(inner, isa<AShrOperator>(value), depth);
    if (field && amount < field->width)
      return field->slice(amount, field->width - amount, field->isSigned);
  }
  return std::nullopt;
}

/// Follows `value`, of at most 32 bits, back through masks, shifts and casts.
static BitField trace(Value *value, unsigned depth) {
  constexpr unsigned kMaxDepth = 8;
  std::optional<BitField> field = depth < kMaxDepth ? traceOperand(value, depth) : std::nullopt;
  return field.value_or(BitField{value, 0, bitsOf(value)});
}

/// Also looks through the addition of a constant, such as a zero point, if that cannot wrap.
static std::optional<BitField> fieldOf(Value *integer, bool isSigned) {
  unsigned bits = bitsOf(integer);
  if (bits == 1 || bits > 32)
    return std::nullopt;
  Value *inner = nullptr;
  const APInt *constant = nullptr;
  bool adds = match(integer, m_Add(m_Value(inner), m_APInt(constant)));
  if (isSigned && (adds || match(integer, m_Sub(m_Value(inner), m_APInt(constant))))) {
    BitField field = *traceAs(inner, isSigned, 0);
    field.addend = adds ? constant->getSExtValue() : -constant->getSExtValue();
    if (isIntN(bits, field.lowest()) && isIntN(bits, field.highest()))
      return field;
  }
  return traceAs(integer, isSigned, 0);
}

static Value *wordOf(IRBuilderBase &builder, const BitField &field) {
  Value *integer = builder.CreateBitCast(field.source, builder.getIntNTy(bitsOf(field.source)));
  return builder.CreateZExt(integer, builder.getInt32Ty());
}

/// Puts the two bytes from `low`'s on at the bottom of a word, and those from `high`'s on at byte
/// `distance`. Each keeps its place within its byte.
static Value *permute(IRBuilderBase &builder, const BitField &low, const BitField &high,
                      unsigned distance) {
  auto twoBytes = [](unsigned first) { return first | (first + 1) % 8 << 4; };
  unsigned selector = (twoBytes(low.shift / 8) & maxUIntN(4 * distance)) |
                      twoBytes(4 + high.shift / 8) << 4 * distance;
  return builder.CreateIntrinsic(Intrinsic::nvvm_prmt, {wordOf(builder, low), wordOf(builder, high),
                                                        builder.getInt32(selector)});
}

Value *gatherBytes(IRBuilderBase &builder, Value *first, Value *second, unsigned distance) {
  auto byteOf = [](Value *value) {
    BitField field = trace(value);
    return field.width == 8 && field.shift % 8 == 0 ? field : BitField{value, 0, 8};
  };
  BitField low = byteOf(first), high = byteOf(second);
  if (low.source == high.source && high.shift == low.shift + 8 * distance)
    return builder.CreateLShr(wordOf(builder, low), low.shift);
  return permute(builder, low, high, distance);
}

/// A field of a new word whose upper half holds `high` just as its lower half holds `low`.
static BitField pairUp(IRBuilderBase &builder, BitField low, BitField high) {
  if (low.source == high.source && high.shift == low.shift + 16)
    return low;
  if (low.shift % 8 != high.shift % 8 || low.shift % 8 + low.width > 16) {
    for (BitField *field : {&low, &high}) {
      field->source = builder.CreateLShr(wordOf(builder, *field), field->shift);
      field->shift = 0;
    }
  }
  low.source = permute(builder, low, high, /*distance=*/2);
  low.shift %= 8;
  return low;
}

/// Converts the field in each lane of `type`, which is a word wide, and subtracts `less` if given.
static Value *convertFields(IRBuilderBase &builder, const BitField &field, Type *type,
                            Value *less = nullptr) {
  const fltSemantics &semantics = type->getScalarType()->getFltSemantics();
  unsigned fractionBits = APFloat::semanticsPrecision(semantics) - 1;
  // A shift by whole bytes is shared with the other fields of the byte.
  unsigned place = field.shift;
  if (place + field.width > fractionBits)
    place = place % 8 + field.width <= fractionBits ? place % 8 : 0;

  double base = std::ldexp(1.0, static_cast<int>(fractionBits - place));
  APFloat excess(base - static_cast<double>(field.lowest()));
  bool isInexact = false;
  excess.convert(semantics, APFloat::rmNearestTiesToEven, &isInexact);
  if (isInexact)
    return nullptr;

  auto inEachLane = [&](uint64_t bits) {
    return builder.getInt32(type->isVectorTy() ? bits * 0x10001 : bits);
  };
  APFloat baseValue(semantics, static_cast<uint64_t>(base));
  uint64_t flipped = baseValue.bitcastToAPInt().getZExtValue() |
                     static_cast<uint64_t>(field.isSigned) << (place + field.width - 1);
  // Left to itself, ptxas spends an instruction on each constant.
  constexpr unsigned kAndThenXor = (0xf0 & 0xcc) ^ 0xaa;
  Value *word = builder.CreateLShr(wordOf(builder, field), field.shift - place);
  Value *biased = PtxInstruction(builder, "lop3.b32")
                      .results(word)
                      .operand(word)
                      .operand(inEachLane(maxUIntN(field.width) << place))
                      .operand(inEachLane(flipped))
                      .immediate(kAndThenXor)
                      .emitPure();
  Value *offset = ConstantFP::get(type, excess);
  return builder.CreateFSub(builder.CreateBitCast(biased, type),
                            less ? builder.CreateFAdd(less, offset) : offset);
}

static bool areAlike(const BitField &a, const BitField &b) {
  return a.width == b.width && a.isSigned == b.isSigned && a.addend == b.addend;
}

/// For weights less their zero points. A zero point serves many weights, so it is converted by
/// itself and joins the constant that each of them loses anyway.
static Value *convertDifferences(IRBuilderBase &builder, ArrayRef<Value *> integers, Type *real) {
  if (integers.size() * real->getPrimitiveSizeInBits() != 32)
    return nullptr;
  // Every sum below then stays among the integers that the type holds exactly.
  int64_t limit = std::min<int64_t>(int64_t{1} << (real->getFPMantissaWidth() - 2), 256);
  std::array<SmallVector<BitField, 2>, 2> sides;
  for (Value *integer : integers) {
    std::array<Value *, 2> operands = {};
    if (bitsOf(integer) < 16 || !match(integer, m_Sub(m_Value(operands[0]), m_Value(operands[1]))))
      return nullptr;
    for (auto [operand, fields] : zip(operands, sides)) {
      std::optional<BitField> field = fieldOf(operand, /*isSigned=*/true);
      if (!field || isa<Constant>(operand) || field->width > kWidestField ||
          field->lowest() < -limit || field->highest() > limit ||
          !areAlike(*field, fields.empty() ? *field : fields.front()))
        return nullptr;
      fields.push_back(*field);
    }
  }
  auto convert = [&](ArrayRef<BitField> fields, Value *less) {
    return fields.size() == 1 ? convertFields(builder, fields[0], real, less)
                              : convertFields(builder, pairUp(builder, fields[0], fields[1]),
                                              FixedVectorType::get(real, 2), less);
  };
  Value *zeroPoints = convert(sides[1], nullptr);
  return zeroPoints ? convert(sides[0], zeroPoints) : nullptr;
}

Value *convertSmallIntegers(IRBuilderBase &builder, ArrayRef<Value *> integers, Type *real,
                            bool isSigned) {
  if (Value *differences = isSigned ? convertDifferences(builder, integers, real) : nullptr)
    return differences;
  SmallVector<BitField, 2> fields;
  for (Value *integer : integers) {
    std::optional<BitField> field = fieldOf(integer, isSigned);
    if (!field || field->width > kWidestField || isa<Constant>(integer))
      return nullptr;
    fields.push_back(*field);
  }
  if (real->isFloatTy() && fields.size() == 1)
    return convertFields(builder, fields[0], real);
  if (!real->is16bitFPTy() || fields.size() != 2)
    return nullptr;

  Type *pair = FixedVectorType::get(real, 2);
  const BitField &low = fields[0], &high = fields[1];
  if (areAlike(low, high) && static_cast<int>(low.width) < real->getFPMantissaWidth())
    return convertFields(builder, pairUp(builder, low, high), pair);
  Value *wide[] = {convertFields(builder, low, builder.getFloatTy()),
                   convertFields(builder, high, builder.getFloatTy())};
  return wide[0] && wide[1] ? builder.CreateFPTrunc(tilegpu::packVector(builder, wide), pair)
                            : nullptr;
}

} // namespace tritonc::nvidia
