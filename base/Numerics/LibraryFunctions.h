#ifndef TRITONC_NUMERICS_LIBRARYFUNCTIONS_H
#define TRITONC_NUMERICS_LIBRARYFUNCTIONS_H

// What "LibraryFunctions.def" is written in. It is also compiled into CPU kernels, so it may need
// nothing at run time but the C library.

#include "Numerics/FloatFormat.h"
#include "SpecialFunctions.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <numbers>

namespace tritonc::numerics::library {

using Arguments = const uint64_t *;
using Reals = const double *;
using enum FloatFormat;
using enum Rounding;

/// Two roundings in one direction equal one. To nearest, a double is wide enough for the same to
/// hold of the basic operations on floats.
inline uint64_t onReals(Arguments x, unsigned arity, FloatFormat format, Rounding rounding,
                        double (*compute)(Reals)) {
  double values[4];
  for (unsigned i = 0; i < arity; ++i)
    values[i] = decode(format, x[i]);
  if (rounding == NearestEven)
    return encode(format, compute(values));
  // Through a volatile pointer, the arithmetic cannot move across the change of mode.
  double (*volatile opaque)(Reals) = compute;
  std::fesetround(rounding == Up ? FE_UPWARD : rounding == Down ? FE_DOWNWARD : FE_TOWARDZERO);
  double result = opaque(values);
  std::fesetround(FE_TONEAREST);
  return encode(format, result, rounding);
}

inline uint64_t fusedMultiplyAdd(Arguments x, FloatFormat format, Rounding rounding) {
  if (rounding == NearestEven)
    return multiplyAdd(format, x[0], x[1], x[2]);
  return onReals(x, 3, format, rounding, [](Reals y) { return std::fma(y[0], y[1], y[2]); });
}

inline double norm4(Reals x) { return std::hypot(std::hypot(x[0], x[1]), std::hypot(x[2], x[3])); }

inline uint64_t low32(uint64_t bits) { return static_cast<uint32_t>(bits); }

inline int64_t extend(uint64_t bits, unsigned width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

inline uint64_t firstSet(uint64_t bits) { return bits ? std::countr_zero(bits) + 1 : 0; }

inline uint64_t reverseBits(uint64_t bits) {
  uint64_t result = 0;
  for (unsigned i = 0; i < 64; ++i)
    result |= (bits >> i & 1) << (63 - i);
  return result;
}

inline uint64_t permuteBytes(Arguments x) {
  uint64_t bytes = x[0] | x[1] << 32;
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i)
    result |= (bytes >> 8 * (x[2] >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

} // namespace tritonc::numerics::library

#endif
