#ifndef TRITONC_NUMERICS_FLOATFORMAT_H
#define TRITONC_NUMERICS_FLOATFORMAT_H

#include <cstdint>

namespace tritonc::numerics {

enum class FloatFormat : uint8_t { F64, F32, F16, BF16, E4M3FN, E5M2, E4M3FNUZ, E5M2FNUZ };

enum class Rounding : uint8_t { NearestEven, TowardZero, Down, Up };

unsigned bitWidth(FloatFormat format);

/// The exact value of a bit pattern. Bits above the format's width are ignored.
double decode(FloatFormat format, uint64_t bits);

/// The bit pattern of `value`, rounded once. The fp8 formats saturate to their largest finite
/// value, infinities included, and keep NaN; the others overflow as IEEE 754 says.
uint64_t encode(FloatFormat format, double value, Rounding rounding = Rounding::NearestEven);

/// As `encode`, for a 64-bit integer, which a `double` may not hold.
uint64_t encodeInteger(FloatFormat format, uint64_t value, bool isSigned,
                       Rounding rounding = Rounding::NearestEven);

inline uint64_t convert(FloatFormat from, FloatFormat to, uint64_t bits,
                        Rounding rounding = Rounding::NearestEven) {
  return encode(to, decode(from, bits), rounding);
}

/// Rounds to an integer of `bits` bits, zero-extended. As on a GPU, it saturates and NaN gives 0.
uint64_t toInteger(double value, unsigned bits, bool isSigned,
                   Rounding rounding = Rounding::TowardZero);

/// `a * b + c` on values of `format`, rounded once.
uint64_t multiplyAdd(FloatFormat format, uint64_t a, uint64_t b, uint64_t c);

} // namespace tritonc::numerics

#endif
