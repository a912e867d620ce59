#include "Numerics/FloatFormat.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace tritonc::numerics {
namespace {

enum class Specials : uint8_t {
  IEEE,           ///< The top exponent holds infinities and NaNs.
  AllOnesIsNaN,   ///< No infinities.
  MinusZeroIsNaN, ///< No infinities, and one zero.
};

struct Fields {
  int width;
  int fraction;
  int bias;
  Specials specials;

  uint64_t signBit() const { return uint64_t(1) << (width - 1); }
  uint64_t fractionMask() const { return (uint64_t(1) << fraction) - 1; }
  uint64_t infinity() const { return (signBit() - 1) & ~fractionMask(); }
  uint64_t nan() const { return specials == Specials::MinusZeroIsNaN ? signBit() : signBit() - 1; }
  uint64_t largestFinite() const {
    if (specials == Specials::IEEE)
      return infinity() - 1;
    return signBit() - (specials == Specials::AllOnesIsNaN ? 2 : 1);
  }
};

constexpr std::array<Fields, 8> formats = {{
    {64, 52, 1023, Specials::IEEE},
    {32, 23, 127, Specials::IEEE},
    {16, 10, 15, Specials::IEEE},
    {16, 7, 127, Specials::IEEE},
    {8, 3, 7, Specials::AllOnesIsNaN},
    {8, 2, 15, Specials::IEEE},
    {8, 3, 8, Specials::MinusZeroIsNaN},
    {8, 2, 16, Specials::MinusZeroIsNaN},
}};

const Fields &fieldsOf(FloatFormat format) { return formats[static_cast<size_t>(format)]; }

bool roundsAway(Rounding rounding, bool negative) {
  return rounding == (negative ? Rounding::Down : Rounding::Up);
}

/// `significand >> shift`, rounded.
uint64_t shiftRounding(uint64_t significand, int shift, bool negative, Rounding rounding) {
  constexpr uint64_t half = uint64_t(1) << 63;
  uint64_t kept = shift < 64 ? significand >> shift : 0;
  uint64_t dropped = shift <= 64 ? significand << (64 - shift) : 1;
  if (rounding == Rounding::NearestEven)
    return kept + (dropped > half || (dropped == half && (kept & 1)));
  return kept + (dropped != 0 && roundsAway(rounding, negative));
}

uint64_t withSign(const Fields &fields, uint64_t magnitude, bool negative) {
  if (magnitude == 0 && fields.specials == Specials::MinusZeroIsNaN)
    return 0;
  return negative ? magnitude | fields.signBit() : magnitude;
}

/// Encodes `significand * 2^exponent`.
uint64_t encodeFinite(const Fields &fields, bool negative, uint64_t significand, int exponent,
                      Rounding rounding) {
  if (significand == 0)
    return withSign(fields, 0, negative);
  int leadingZeros = std::countl_zero(significand);
  int biased = exponent + 63 - leadingZeros + fields.bias;
  int shift = 63 - fields.fraction + std::max(0, 1 - biased);
  // The leading one, and a carry out of the fraction, each add one to the exponent field.
  uint64_t magnitude = (uint64_t(std::max(biased, 1) - 1) << fields.fraction) +
                       shiftRounding(significand << leadingZeros, shift, negative, rounding);
  if (magnitude > fields.largestFinite()) {
    bool toInfinity = rounding == Rounding::NearestEven || roundsAway(rounding, negative);
    magnitude = toInfinity && fields.width > 8 ? fields.infinity() : fields.largestFinite();
  }
  return withSign(fields, magnitude, negative);
}

double powerOfTwo(int exponent) { return std::bit_cast<double>(uint64_t(exponent + 1023) << 52); }

double roundToIntegral(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::NearestEven:
    return std::nearbyint(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::TowardZero:
    break;
  }
  return std::trunc(value);
}

} // namespace

unsigned bitWidth(FloatFormat format) { return fieldsOf(format).width; }

double decode(FloatFormat format, uint64_t bits) {
  if (format == FloatFormat::F64)
    return std::bit_cast<double>(bits);
  if (format == FloatFormat::F32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));

  const Fields &fields = fieldsOf(format);
  bool negative = bits & fields.signBit();
  uint64_t magnitude = bits & (fields.signBit() - 1);
  double value;
  if (magnitude > fields.largestFinite()) {
    bool infinite = fields.specials == Specials::IEEE && magnitude == fields.infinity();
    value = infinite ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  } else if (negative && magnitude == 0 && fields.specials == Specials::MinusZeroIsNaN) {
    return std::numeric_limits<double>::quiet_NaN();
  } else {
    int biased = static_cast<int>(magnitude >> fields.fraction);
    int64_t significand =
        (magnitude & fields.fractionMask()) + (biased ? int64_t(1) << fields.fraction : 0);
    value = double(significand) * powerOfTwo(std::max(biased, 1) - fields.bias - fields.fraction);
  }
  return negative ? -value : value;
}

uint64_t encode(FloatFormat format, double value, Rounding rounding) {
  auto bits = std::bit_cast<uint64_t>(value);
  if (format == FloatFormat::F64)
    return bits;
  if (format == FloatFormat::F32 && rounding == Rounding::NearestEven)
    return std::bit_cast<uint32_t>(static_cast<float>(value));

  const Fields &fields = fieldsOf(format);
  bool negative = std::signbit(value);
  if (std::isnan(value))
    return fields.nan();
  if (std::isinf(value))
    return withSign(fields, fields.width > 8 ? fields.infinity() : fields.largestFinite(),
                    negative);
  int biased = static_cast<int>(bits >> 52) & 0x7ff;
  uint64_t significand =
      (bits & fieldsOf(FloatFormat::F64).fractionMask()) + (biased ? uint64_t(1) << 52 : 0);
  return encodeFinite(fields, negative, significand, std::max(biased, 1) - 1075, rounding);
}

uint64_t encodeInteger(FloatFormat format, uint64_t value, bool isSigned, Rounding rounding) {
  bool negative = isSigned && static_cast<int64_t>(value) < 0;
  return encodeFinite(fieldsOf(format), negative, negative ? -value : value, 0, rounding);
}

uint64_t toInteger(double value, unsigned bits, bool isSigned, Rounding rounding) {
  if (std::isnan(value))
    return 0;
  uint64_t mask = ~uint64_t(0) >> (64 - bits);
  value = roundToIntegral(value, rounding);
  double limit = powerOfTwo(static_cast<int>(bits) - isSigned);
  if (value >= limit)
    return mask >> (isSigned ? 1 : 0);
  if (!isSigned)
    return value > 0 ? static_cast<uint64_t>(value) : 0;
  return static_cast<uint64_t>(static_cast<int64_t>(std::max(value, -limit))) & mask;
}

uint64_t multiplyAdd(FloatFormat format, uint64_t a, uint64_t b, uint64_t c) {
  double x = decode(format, a);
  double y = decode(format, b);
  double z = decode(format, c);
  if (format == FloatFormat::F64)
    return encode(format, std::fma(x, y, z));
  // The product is exact. Rounding an inexact sum to odd makes the second rounding harmless.
  double product = x * y;
  double sum = product + z;
  double fromZ = sum - product;
  double error = (product - (sum - fromZ)) + (z - fromZ);
  if (std::isfinite(sum) && error != 0 && !(std::bit_cast<uint64_t>(sum) & 1))
    sum = std::nextafter(sum, std::copysign(HUGE_VAL, error));
  return encode(format, sum);
}

} // namespace tritonc::numerics
