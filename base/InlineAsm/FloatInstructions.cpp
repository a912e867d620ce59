// Float arithmetic and conversions. Correctly rounded instructions go through APFloat, so the
// host's rounding mode plays no part. Approximate ones give the host's result, which lies within
// the error that the PTX ISA allows.

#include "Decoders.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/bit.h"

#include <cmath>

using llvm::APFloat;
using llvm::RoundingMode;
using llvm::StringRef;

namespace tritonc::ptx {

static APFloat toFloat(uint64_t bits, Type type) {
  return {*type.format, llvm::APInt(type.bits, bits & type.mask())};
}

/// Every NaN that an instruction produces has all its bits set, but for the sign.
static uint64_t toBits(const APFloat &value, Type type) {
  return value.isNaN() ? type.mask() >> 1 : value.bitcastToAPInt().getZExtValue();
}

static APFloat convert(APFloat value, const llvm::fltSemantics &format, RoundingMode rounding) {
  bool inexact = false;
  value.convert(format, rounding, &inexact);
  return value;
}

static uint64_t signBit(Type type) { return uint64_t{1} << (type.bits - 1); }

double toDouble(uint64_t bits, Type type) {
  if (type.bits == 32)
    return llvm::bit_cast<float>(static_cast<uint32_t>(bits));
  return toFloat(bits, type).convertToDouble();
}

uint64_t fromDouble(double value, Type type) {
  if (type.bits == 32 && !std::isnan(value))
    return llvm::bit_cast<uint32_t>(static_cast<float>(value));
  return toBits(convert(APFloat(value), *type.format, RoundingMode::NearestTiesToEven), type);
}

uint64_t flushDenormal(uint64_t bits, Type type) {
  unsigned fractionBits = APFloat::semanticsPrecision(*type.format) - 1;
  return (bits & type.mask() & ~signBit(type)) >> fractionBits == 0 ? bits & signBit(type) : bits;
}

/// `suffix` is "i" for the modes that round to an integer.
static std::optional<RoundingMode> takeRounding(Statement &statement, StringRef suffix = "") {
  static constexpr std::pair<llvm::StringLiteral, RoundingMode> modes[] = {
      {"rn", RoundingMode::NearestTiesToEven},
      {"rna", RoundingMode::NearestTiesToAway},
      {"rz", RoundingMode::TowardZero},
      {"rm", RoundingMode::TowardNegative},
      {"rp", RoundingMode::TowardPositive}};
  for (auto [name, mode] : modes)
    if (statement.take((name + suffix).str()))
      return mode;
  return std::nullopt;
}

namespace {

/// The modifiers that adjust a result after it is rounded.
struct Finish {
  explicit Finish(Statement &statement)
      : flushes(statement.take("ftz")), clampsToUnit(statement.take("sat")),
        clampsAtZero(statement.take("relu")) {}

  uint64_t apply(uint64_t bits, Type type) const {
    if (flushes)
      bits = flushDenormal(bits, type);
    if (!clampsToUnit && !clampsAtZero)
      return bits;
    double value = toDouble(bits, type);
    if (value <= 0 || (clampsToUnit && std::isnan(value)))
      return 0;
    return clampsToUnit && value > 1 ? fromDouble(1, type) : bits;
  }

  bool flushes;
  bool clampsToUnit;
  bool clampsAtZero;
};

struct FloatOperation {
  unsigned arity = 0;
  Formula formula;
};

} // namespace

/// The root to nearest, moved one step if it lies on the wrong side for `rounding`.
static uint64_t squareRoot(uint64_t bits, Type type, RoundingMode rounding) {
  double square = toDouble(bits, type);
  uint64_t root = fromDouble(std::sqrt(square), type);
  double excess = std::fma(toDouble(root, type), toDouble(root, type), -square);
  if (rounding == RoundingMode::NearestTiesToEven)
    return root;
  if (rounding == RoundingMode::TowardPositive)
    return excess < 0 ? root + 1 : root;
  return excess > 0 ? root - 1 : root;
}

static FloatOperation roundedOperation(Statement &statement, Type type) {
  RoundingMode rounding = takeRounding(statement).value_or(RoundingMode::NearestTiesToEven);
  StringRef opcode = statement.opcode;
  using Method = APFloat::opStatus (APFloat::*)(const APFloat &, RoundingMode);
  Method method = llvm::StringSwitch<Method>(opcode)
                      .Case("add", &APFloat::add)
                      .Case("sub", &APFloat::subtract)
                      .Case("mul", &APFloat::multiply)
                      .Cases({"div", "rcp"}, &APFloat::divide)
                      .Default(nullptr);
  if (method) {
    unsigned arity = opcode == "rcp" ? 1 : 2;
    return {arity, [=](const Sources &s) {
              APFloat result = arity == 1 ? APFloat::getOne(*type.format) : toFloat(s[0], type);
              (result.*method)(toFloat(s[arity - 1], type), rounding);
              return toBits(result, type);
            }};
  }
  if (opcode == "sqrt")
    return {1, [=](const Sources &s) { return squareRoot(s[0], type, rounding); }};
  if (opcode != "fma" && opcode != "mad")
    return {};
  return {3, [=](const Sources &s) {
            APFloat result = toFloat(s[0], type);
            result.fusedMultiplyAdd(toFloat(s[1], type), toFloat(s[2], type), rounding);
            return toBits(result, type);
          }};
}

static FloatOperation approximateOperation(StringRef opcode, Type type, bool fullRange) {
  if (opcode == "div") {
    return {2, [=](const Sources &s) {
              double dividend = toDouble(s[0], type), divisor = toDouble(s[1], type);
              // div.approx multiplies by a reciprocal, which is zero for so large a divisor.
              if (!fullRange && std::abs(divisor) > 0x1p126)
                return fromDouble(dividend * std::copysign(0.0, divisor), type);
              return fromDouble(dividend / divisor, type);
            }};
  }
  auto *function = llvm::StringSwitch<double (*)(double)>(opcode)
                       .Case("rcp", [](double x) { return 1 / x; })
                       .Case("sqrt", [](double x) { return std::sqrt(x); })
                       .Case("rsqrt", [](double x) { return 1 / std::sqrt(x); })
                       .Case("ex2", [](double x) { return std::exp2(x); })
                       .Case("lg2", [](double x) { return std::log2(x); })
                       .Case("sin", [](double x) { return std::sin(x); })
                       .Case("cos", [](double x) { return std::cos(x); })
                       .Case("tanh", [](double x) { return std::tanh(x); })
                       .Default(nullptr);
  if (!function)
    return {};
  return {1, [=](const Sources &s) { return fromDouble(function(toDouble(s[0], type)), type); }};
}

static FloatOperation selectingOperation(Statement &statement, Type type) {
  StringRef opcode = statement.opcode;
  uint64_t sign = signBit(type);
  if (opcode == "abs")
    return {1, [=](const Sources &s) { return s[0] & ~sign; }};
  if (opcode == "neg")
    return {1, [=](const Sources &s) { return s[0] ^ sign; }};
  if (opcode == "copysign")
    return {2, [=](const Sources &s) { return (s[0] & sign) | (s[1] & ~sign); }};
  if (opcode != "min" && opcode != "max")
    return {};
  bool xorsSigns = statement.take("xorsign");
  if (xorsSigns != statement.take("abs"))
    return {};
  return {2, [=, least = opcode == "min", keepsNan = statement.take("NaN")](const Sources &s) {
            APFloat a = toFloat(s[0], type), b = toFloat(s[1], type);
            if (xorsSigns) {
              APFloat chosen = (least ? llvm::minimumnum : llvm::maximumnum)(abs(a), abs(b));
              if (chosen.isNaN() || (keepsNan && (a.isNaN() || b.isNaN())))
                return toBits(a.isNaN() ? a : b, type);
              return toBits(chosen, type) | ((s[0] ^ s[1]) & sign);
            }
            if (keepsNan)
              return toBits(least ? llvm::minimum(a, b) : llvm::maximum(a, b), type);
            return toBits(least ? llvm::minimumnum(a, b) : llvm::maximumnum(a, b), type);
          }};
}

static Action decodeClassTest(Statement &statement, Type type) {
  static constexpr std::pair<llvm::StringLiteral, llvm::FPClassTest> classes[] = {
      {"finite", llvm::fcFinite},       {"infinite", llvm::fcInf},
      {"number", ~llvm::fcNan},         {"notanumber", llvm::fcNan},
      {"subnormal", llvm::fcSubnormal}, {"normal", llvm::fcNormal | llvm::fcZero}};
  for (const auto &[name, members] : classes)
    if (statement.take(name))
      return compute(statement, 1, [type, members](const Sources &s) -> uint64_t {
        return (toFloat(s[0], type).classify() & members) != llvm::fcNone;
      });
  return {};
}

Action decodeFloat(Statement &statement) {
  std::optional<Type> type = statement.takeType();
  if (!type || !type->isFloat())
    return {};
  if (statement.opcode == "testp")
    return decodeClassTest(statement, *type);
  Finish finish(statement);
  StringRef accuracy = statement.takeOneOf({"approx", "full"});
  FloatOperation operation =
      accuracy.empty() ? roundedOperation(statement, *type)
                       : approximateOperation(statement.opcode, *type, accuracy == "full");
  if (!operation.formula)
    operation = selectingOperation(statement, *type);
  if (!operation.formula)
    return {};
  return computeLanes(statement, operation.arity, *type,
                      [finish, type = *type, formula = operation.formula](Sources sources) {
                        if (finish.flushes)
                          for (uint64_t &source : sources)
                            source = flushDenormal(source, type);
                        return finish.apply(formula(sources), type);
                      });
}

namespace {

/// One lane of a `cvt`.
class Conversion {
public:
  Conversion(Statement &statement, Type to, Type from, bool toTf32)
      : to(to), from(from), format(toTf32 ? &APFloat::FloatTF32() : to.format),
        toIntegral(takeRounding(statement, "i")),
        rounding(takeRounding(statement).value_or(RoundingMode::NearestTiesToEven)),
        staysFinite(statement.take("satfinite")), finish(statement) {}

  uint64_t apply(uint64_t source) const {
    if (!from.isFloat())
      return to.isFloat() ? integerToFloat(source) : integerToInteger(source);
    APFloat value = toFloat(finish.flushes ? flushDenormal(source, from) : source, from);
    return to.isFloat() ? floatToFloat(value) : floatToInteger(value);
  }

private:
  uint64_t integerToInteger(uint64_t source) const {
    if (!finish.clampsToUnit)
      return to.lane(source);
    uint64_t greatest = to.isSigned() ? to.mask() >> 1 : to.mask();
    if (from.isSigned() && static_cast<int64_t>(source) < 0)
      return to.isSigned() ? std::max(source, ~greatest) : 0;
    return std::min(source, greatest);
  }

  uint64_t integerToFloat(uint64_t source) const {
    APFloat result(*to.format);
    result.convertFromAPInt(llvm::APInt(64, source), from.isSigned(), rounding);
    return finish.apply(toBits(result, to), to);
  }

  /// Saturates. A NaN gives zero, or the top bit alone if either type has 64 bits.
  uint64_t floatToInteger(const APFloat &value) const {
    if (value.isNaN())
      return from.bits == 64 || to.bits == 64 ? to.lane(signBit(to)) : 0;
    llvm::APSInt result(to.bits, !to.isSigned());
    bool exact = false;
    value.convertToInteger(result, toIntegral.value_or(RoundingMode::TowardZero), &exact);
    return to.lane(result.getZExtValue());
  }

  uint64_t floatToFloat(APFloat value) const {
    if (toIntegral)
      value.roundToIntegral(*toIntegral);
    // e2m1 has neither NaN nor infinity, so both are dealt with before rounding.
    if (value.isNaN())
      return finish.clampsToUnit ? 0 : toBits(value, to);
    APFloat result = APFloat::getLargest(*format, value.isNegative());
    bool saturates = staysFinite || !APFloat::semanticsHasNaN(*format);
    if (!saturates || std::abs(value.convertToDouble()) < std::abs(result.convertToDouble()))
      result = convert(value, *format, rounding);
    if (format != to.format)
      result = convert(result, *to.format, rounding);
    return finish.apply(toBits(result, to), to);
  }

  Type to;
  Type from;
  /// What the result is rounded to, which for tf32 is narrower than its register.
  const llvm::fltSemantics *format;
  std::optional<RoundingMode> toIntegral;
  RoundingMode rounding;
  bool staysFinite;
  Finish finish;
};

} // namespace

/// Two fp32 to the powers of two that scale an MX block. Each is an fp32's exponent field alone.
static Action decodeScaleConversion(Statement &statement) {
  StringRef rounding = statement.takeOneOf({"rz", "rp"});
  uint64_t largest = statement.take("satfinite") ? 254 : 255;
  if (rounding.empty() || !statement.take("f32"))
    return {};
  auto narrow = [largest, roundsUp = rounding == "rp"](uint64_t bits) -> uint64_t {
    uint64_t size = bits & 0x7fffffff;
    if (size > 0x7f800000)
      return 255;
    // The field 0 stands for 2^-127, which is a denormal.
    bool isAbove = roundsUp && size > 0x400000 && (size & 0x7fffff) != 0;
    return std::min((size >> 23) + isAbove, largest);
  };
  return compute(statement, 2, [=](const Sources &s) { return narrow(s[0]) << 8 | narrow(s[1]); });
}

Action decodeConversion(Statement &statement) {
  if (statement.opcode != "cvt")
    return {};
  if (statement.take("ue8m0x2"))
    return decodeScaleConversion(statement);
  bool toTf32 = statement.take("tf32");
  std::optional<Type> to = toTf32 ? Type::parse("f32") : statement.takeType();
  std::optional<Type> from = statement.takeType();
  if (!to || !from || from->lanes > to->lanes)
    return {};
  Conversion conversion(statement, *to, *from, toTf32);
  if (to->lanes == 1)
    return compute(statement, 1, [conversion, from = *from](const Sources &s) {
      return conversion.apply(from.lane(s[0]));
    });
  // Of two separate sources, the first goes to the upper lane.
  bool packs = from->lanes == 1;
  return compute(statement, packs ? 2 : 1, [=, to = *to, from = *from](const Sources &s) {
    uint64_t lower = conversion.apply(from.lane(s[packs ? 1 : 0]));
    uint64_t upper = conversion.apply(from.lane(s[0], packs ? 0 : 1));
    return upper << to.bits | lower;
  });
}

} // namespace tritonc::ptx
