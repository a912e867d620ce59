// The number formats of block-scaled products that are not a whole byte, or not signed.

#ifndef TRITONC_NVIDIA_EMULATION_MICROSCALING_H
#define TRITONC_NVIDIA_EMULATION_MICROSCALING_H

#include "Numerics/FloatFormat.h"

#include <array>
#include <cmath>

namespace tritonc::nvidia::emulation {

/// A float of 4 or 6 bits, which has neither infinity nor NaN.
class NarrowFloat {
public:
  constexpr NarrowFloat(unsigned exponentBits, unsigned fractionBits)
      : bits(1 + exponentBits + fractionBits) {
    unsigned one = 1U << fractionBits, sign = 1U << (bits - 1),
             bias = (1U << (exponentBits - 1)) - 1;
    for (unsigned code = 0; code < sign; ++code) {
      unsigned steps = code < one ? code : (one + code % one) << (code / one - 1);
      values[code] = static_cast<float>(2 * steps) / static_cast<float>(one << bias);
      values[sign + code] = -values[code];
    }
  }

  /// Higher bits of `code` are ignored.
  double value(unsigned code) const { return values[code % (1U << bits)]; }

  unsigned bits;

private:
  std::array<float, 64> values = {};
};

inline constexpr NarrowFloat e2m1(2, 1), e2m3(2, 3), e3m2(3, 2);

/// A `ue4m3`, or else a `ue8m0`.
inline double blockScale(uint8_t bits, bool isE4M3) {
  if (isE4M3)
    return numerics::decode(numerics::FloatFormat::E4M3FN, bits & 0x7f);
  return bits == 255 ? NAN : std::ldexp(1.0, bits - 127);
}

} // namespace tritonc::nvidia::emulation

#endif
