// Scalar instructions that have no plain LLVM equivalent. Approximate ones give the host's result.

#include "Decoders.h"

#include "Numerics/FloatFormat.h"

#include <cmath>
#include <cstring>
#include <numbers>

using tritonc::numerics::FloatFormat;

namespace tritonc::amd::emulation {

static FloatFormat formatOf(const llvm::Type *type) {
  if (type->isDoubleTy())
    return FloatFormat::F64;
  return type->isHalfTy() ? FloatFormat::F16 : FloatFormat::F32;
}

static double leastNormal(FloatFormat format) {
  if (format == FloatFormat::F64)
    return 0x1p-1022;
  return format == FloatFormat::F16 ? 0x1p-14 : 0x1p-126;
}

using Function = double (*)(double);

static Function transcendental(llvm::StringRef name) {
  return llvm::StringSwitch<Function>(name)
      .Case("rcp", [](double x) { return 1 / x; })
      .Case("rsq", [](double x) { return 1 / std::sqrt(x); })
      .Case("sqrt", [](double x) { return std::sqrt(x); })
      .Case("exp2", [](double x) { return std::exp2(x); })
      .Case("log", [](double x) { return std::log2(x); })
      .Case("sin", [](double x) { return std::sin(2 * std::numbers::pi * x); })
      .Case("cos", [](double x) { return std::cos(2 * std::numbers::pi * x); })
      .Default(nullptr);
}

/// The unit takes and gives no f32 denormals.
Handler decodeApproximate(llvm::StringRef name, FloatFormat format) {
  Function function = transcendental(name);
  if (!function)
    return {};
  return [=](uint64_t *slots) {
    auto flush = [&](double x) {
      return format == FloatFormat::F32 && std::abs(x) < leastNormal(format) ? 0 * x : x;
    };
    slots[0] = encode(format, flush(function(flush(decode(format, slots[1])))));
  };
}

/// The bit of `v_cmp_class` for a value. NaNs are all taken to be quiet.
static unsigned classOf(double x, FloatFormat format) {
  if (std::isnan(x))
    return 1;
  unsigned size = std::isinf(x) ? 3 : std::abs(x) >= leastNormal(format) ? 2 : x != 0 ? 1 : 0;
  return std::signbit(x) ? 5 - size : 6 + size;
}

/// The first `bits` bits of the fraction 2/pi, with pi from Machin's formula.
static llvm::APInt twoOverPi(unsigned bits) {
  unsigned precision = bits + 64, width = 2 * precision + 8;
  auto arctanOfInverse = [&](uint64_t n) {
    llvm::APInt sum(width, 0), power = llvm::APInt::getOneBitSet(width, precision).udiv(n);
    for (uint64_t k = 1; !power.isZero(); k += 2, power = power.udiv(n * n))
      sum += k % 4 == 1 ? power.udiv(k) : -power.udiv(k);
    return sum;
  };
  llvm::APInt pi = arctanOfInverse(5) * 16 - arctanOfInverse(239) * 4;
  return llvm::APInt::getOneBitSet(width, precision + bits + 1).udiv(pi).trunc(bits);
}

/// `trig.preop(x, segment)`: 53 bits of 2/pi, from where they matter to `x * 2/pi` modulo 4.
static void reductionFactor(uint64_t *slots) {
  constexpr int tableBits = 1201;
  static const llvm::APInt table = twoOverPi(tableBits);
  int exponent = static_cast<int>(slots[1] >> 52 & 0x7ff);
  int shift = static_cast<int>(slots[2] & 31) * 53 + std::max(exponent - 1077, 0);
  uint64_t digits = table.shl(std::min(shift, tableBits)).getHiBits(53).getZExtValue();
  slots[0] = llvm::bit_cast<uint64_t>(
      std::ldexp(static_cast<double>(digits), -53 - shift + (exponent >= 1968 ? 128 : 0)));
}

uint32_t permuteBytes(uint32_t high, uint32_t low, uint32_t selectors) {
  uint64_t bytes = uint64_t{high} << 32 | low, result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    uint8_t selector = selectors >> (8 * i);
    uint64_t byte = selector == 12 ? 0 : 0xff;
    if (selector < 8)
      byte &= bytes >> (8 * selector);
    else if (selector < 12)
      byte *= bytes >> (16 * (selector - 8) + 15) & 1;
    result |= byte << (8 * i);
  }
  return result;
}

static Handler decodeParts(const Intrinsic &intrinsic, FloatFormat format) {
  if (intrinsic.is("class"))
    return [=](uint64_t *s) { s[0] = s[2] >> classOf(decode(format, s[1]), format) & 1; };
  if (intrinsic.is("fract"))
    return [=](uint64_t *s) {
      double x = decode(format, s[1]), belowOne = decode(format, encode(format, 1) - 1);
      s[0] = encode(format, std::min(x - std::floor(x), belowOne));
    };
  if (!intrinsic.is("frexp"))
    return {};
  return [=, wantsExponent = intrinsic.is("frexp.exp")](uint64_t *s) {
    int exponent = 0;
    double x = decode(format, s[1]), mantissa = std::isfinite(x) ? std::frexp(x, &exponent) : x;
    s[0] = wantsExponent ? exponent : encode(format, mantissa);
  };
}

/// A value that rounds past the largest becomes an infinity, or NaN if the format has none.
static uint64_t roundToFp8(double x, FloatFormat format) {
  uint64_t code = encode(format, x), largest = encode(format, INFINITY);
  double top = decode(format, largest), halfStep = (top - decode(format, largest - 1)) / 2;
  if (!(std::abs(x) > top + halfStep || (std::abs(x) == top + halfStep && largest % 2 == 1)))
    return code;
  return format == FloatFormat::E5M2 ? code + 1 : encode(format, NAN);
}

/// `cvt.pk.f32.fp8(word, upper)` and `cvt.pk.fp8.f32(a, b, word, upper)` convert half a word.
static Handler decodeFp8(const Intrinsic &intrinsic) {
  if (intrinsic.architecture == Architecture::Cdna2 ||
      intrinsic.architecture == Architecture::Rdna3)
    return {};
  FloatFormat format = fp8Format(intrinsic.architecture, intrinsic.name.contains("bf8"));
  if (intrinsic.is("cvt.pk.f32.fp8") || intrinsic.is("cvt.pk.f32.bf8"))
    return [=](uint64_t *s) {
      uint64_t pair = s[1] >> (16 * (s[2] & 1));
      s[0] = convert(format, FloatFormat::F32, pair) | convert(format, FloatFormat::F32, pair >> 8)
                                                           << 32;
    };
  if (!intrinsic.is("cvt.pk.fp8.f32") && !intrinsic.is("cvt.pk.bf8.f32"))
    return {};
  return [=](uint64_t *s) {
    uint64_t pair = roundToFp8(decode(FloatFormat::F32, s[1]), format) |
                    roundToFp8(decode(FloatFormat::F32, s[2]), format) << 8;
    unsigned shift = 16 * (s[4] & 1);
    s[0] = (s[3] & ~(uint64_t{0xffff} << shift)) | pair << shift;
  };
}

/// `cvt.scale.pk8.f32.fp8(bytes, scales, selector)` and `cvt.scalef32.pk8.fp8.f32(reals, scale)`
/// convert eight values.
static Handler decodeEightFp8(const Intrinsic &intrinsic) {
  FloatFormat format = fp8Format(intrinsic.architecture, intrinsic.name.contains("bf8"));
  auto requireUnitScale = [](bool isOne) {
    if (Thread &thread = Thread::current(); !isOne)
      thread.fail("the emulator models " + thread.site().name + " only with a scale of 1");
  };
  if (intrinsic.is("cvt.scale.pk8.f32.fp8") || intrinsic.is("cvt.scale.pk8.f32.bf8"))
    return [=](uint64_t *s) {
      requireUnitScale(word(s, 5) == 127 && word(s, 6) == 0);
      std::array<uint32_t, 8> reals;
      for (auto [index, real] : llvm::enumerate(reals))
        real = convert(format, FloatFormat::F32, s[4] >> (8 * index));
      std::memcpy(s, &reals, sizeof reals);
    };
  if (!intrinsic.is("cvt.scalef32.pk8.fp8.f32") && !intrinsic.is("cvt.scalef32.pk8.bf8.f32"))
    return {};
  return [=](uint64_t *s) {
    requireUnitScale(decode(FloatFormat::F32, s[5]) == 1);
    s[0] = 0;
    for (unsigned index = 0; index < 8; ++index)
      s[0] |= roundToFp8(decode(FloatFormat::F32, s[1 + index / 2] >> (index % 2 * 32)), format)
              << (8 * index);
  };
}

Handler decodeArithmetic(const Intrinsic &intrinsic) {
  if (intrinsic.name.contains(".pk8.") && intrinsic.architecture == Architecture::Cdna5)
    return decodeEightFp8(intrinsic);
  if (intrinsic.is("cvt.pk"))
    return decodeFp8(intrinsic);
  if (intrinsic.is("perm"))
    return [](uint64_t *s) { s[0] = permuteBytes(word(s, 1), word(s, 2), word(s, 3)); };
  if (intrinsic.is("trig.preop.f64"))
    return reductionFactor;
  if (intrinsic.call.arg_empty() ||
      !intrinsic.call.getArgOperand(0)->getType()->isFloatingPointTy())
    return {};
  FloatFormat format = formatOf(intrinsic.call.getArgOperand(0)->getType());
  if (Handler approximation = decodeApproximate(intrinsic.name.rsplit('.').first, format))
    return approximation;
  if (!intrinsic.is("fmed3"))
    return decodeParts(intrinsic, format);
  return [=](uint64_t *s) {
    double a = decode(format, s[1]), b = decode(format, s[2]), c = decode(format, s[3]);
    bool anyNan = std::isnan(a) || std::isnan(b) || std::isnan(c);
    s[0] = encode(format, anyNan ? std::fmin(std::fmin(a, b), c)
                                 : std::clamp(c, std::min(a, b), std::max(a, b)));
  };
}

} // namespace tritonc::amd::emulation
