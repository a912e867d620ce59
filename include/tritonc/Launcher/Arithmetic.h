#ifndef TRC_ARITHMETIC_H
#define TRC_ARITHMETIC_H

#include "tritonc/Launcher/Status.h"

/* Grids and guards are computed in 64 bits. Results saturate, and a division by zero gives 0. */

TRITONC_INLINE int64_t trc_add(int64_t a, int64_t b) {
  int64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? INT64_MIN : INT64_MAX) : sum;
}

TRITONC_INLINE int64_t trc_sub(int64_t a, int64_t b) {
  int64_t difference;
  return __builtin_sub_overflow(a, b, &difference) ? (a < 0 ? INT64_MIN : INT64_MAX) : difference;
}

TRITONC_INLINE int64_t trc_mul(int64_t a, int64_t b) {
  int64_t product;
  if (__builtin_mul_overflow(a, b, &product))
    return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
  return product;
}

TRITONC_INLINE int64_t trc_div(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? trc_mul(a, b) : a / b;
}

TRITONC_INLINE int64_t trc_rem(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

TRITONC_INLINE int64_t trc_floordiv(int64_t a, int64_t b) {
  return trc_div(a, b) - (trc_rem(a, b) != 0 && (a < 0) != (b < 0));
}

TRITONC_INLINE int64_t trc_cdiv(int64_t a, int64_t b) {
  return trc_div(a, b) + (trc_rem(a, b) != 0 && (a < 0) == (b < 0));
}

TRITONC_INLINE int64_t trc_mod(int64_t a, int64_t b) {
  const int64_t rest = trc_rem(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

TRITONC_INLINE int64_t trc_min(int64_t a, int64_t b) { return a < b ? a : b; }

TRITONC_INLINE int64_t trc_max(int64_t a, int64_t b) { return a < b ? b : a; }

TRITONC_INLINE int64_t trc_bitand(int64_t a, int64_t b) { return a & b; }

TRITONC_INLINE int64_t trc_bitor(int64_t a, int64_t b) { return a | b; }

TRITONC_INLINE int64_t trc_bitxor(int64_t a, int64_t b) { return a ^ b; }

TRITONC_INLINE int64_t trc_shl(int64_t a, int64_t count) {
  if (count >= 63)
    return trc_mul(trc_mul(a, INT64_MAX), 2);
  return trc_mul(a, INT64_C(1) << trc_max(count, 0));
}

TRITONC_INLINE int64_t trc_bit_length(int64_t a) {
  return a == 0 ? 0 : 64 - __builtin_clzll(a < 0 ? 0 - (uint64_t)a : (uint64_t)a);
}

TRITONC_INLINE int64_t trc_isqrt(int64_t a) {
  int64_t root = 0;
  for (int64_t bit = INT64_C(1) << 31; bit; bit /= 2)
    if (root + bit <= a / (root + bit))
      root += bit;
  return root;
}

TRITONC_INLINE int64_t trc_not(int64_t a) { return !a; }

TRITONC_INLINE int64_t trc_select(int64_t condition, int64_t a, int64_t b) {
  return condition ? a : b;
}

/* Every argument travels as 64 bits, of which the kernel reads the low ones. */

TRITONC_INLINE int64_t trc_fp32(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

TRITONC_INLINE int64_t trc_fp64(double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Python's floats, as their bits. These need no libm, which a program may not link. */

/* The volatile keeps a compiler from fusing one operation with the next. */
TRITONC_INLINE double trc_real(int64_t bits) {
  const volatile int64_t opaque = bits;
  double value;
  bits = opaque;
  memcpy(&value, &bits, sizeof value);
  return value;
}

TRITONC_INLINE int64_t trc_float(int64_t a) { return trc_fp64((double)a); }

TRITONC_INLINE int64_t trc_float_of_fp32(int64_t a) {
  const uint32_t bits = (uint32_t)a;
  float value;
  memcpy(&value, &bits, sizeof value);
  return trc_fp64((double)value);
}

TRITONC_INLINE int64_t trc_floor(int64_t a) {
  const double x = trc_real(a), limit = 9223372036854775808.0;
  if (x >= -limit && x < limit)
    return (int64_t)x - (x < (double)(int64_t)x);
  return x > 0 ? INT64_MAX : x < 0 ? INT64_MIN : 0;
}

TRITONC_INLINE int64_t trc_feq(int64_t a, int64_t b) { return trc_real(a) == trc_real(b); }
TRITONC_INLINE int64_t trc_flt(int64_t a, int64_t b) { return trc_real(a) < trc_real(b); }
TRITONC_INLINE int64_t trc_fadd(int64_t a, int64_t b) {
  return trc_fp64(trc_real(a) + trc_real(b));
}
TRITONC_INLINE int64_t trc_fsub(int64_t a, int64_t b) {
  return trc_fp64(trc_real(a) - trc_real(b));
}
TRITONC_INLINE int64_t trc_fmul(int64_t a, int64_t b) {
  return trc_fp64(trc_real(a) * trc_real(b));
}

TRITONC_INLINE int64_t trc_fdiv(int64_t a, int64_t b) {
  return trc_feq(b, 0) ? 0 : trc_fp64(trc_real(a) / trc_real(b));
}

/* C's fmod by long division, in which every step is exact. */
TRITONC_INLINE double trc_fmod_toward_zero(int64_t a, int64_t b) {
  const double divisor = trc_real(b & INT64_MAX);
  double rest = trc_real(a & INT64_MAX), step = divisor;
  if (!(rest - rest == 0 && divisor > 0))
    return divisor == 0 ? 0 : rest - rest + divisor;
  while (step * 2 <= rest)
    step *= 2;
  while (rest >= divisor) {
    rest -= rest >= step ? step : 0;
    step /= 2;
  }
  return a < 0 ? -rest : rest;
}

TRITONC_INLINE int64_t trc_fmod(int64_t a, int64_t b) {
  const double rest = trc_fmod_toward_zero(a, b);
  return trc_fp64(rest != 0 && (rest < 0) != (b < 0) ? rest + trc_real(b) : rest);
}

TRITONC_INLINE int64_t trc_ffloordiv(int64_t a, int64_t b) {
  const double rest = trc_fmod_toward_zero(a, b), whole_from = 4503599627370496.0;
  const double quotient = trc_real(trc_fdiv(trc_fp64(trc_real(a) - rest), b)) -
                          (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  /* The quotient is whole but for rounding. */
  const double below = (double)trc_floor(trc_fp64(quotient));
  if (!(quotient > -whole_from && quotient < whole_from))
    return trc_fp64(quotient);
  return trc_fp64(quotient - below > 0.5 ? below + 1 : below);
}

/* Rounds to nearest even in a narrower format. A magnitude stops at the pattern `limit`. A format
 * whose NaN is the sign bit alone has no negative zero. */
TRITONC_INLINE int64_t trc_narrow(float value, int mantissa_bits, int bias, int64_t sign_bit,
                                  int64_t limit, int64_t not_a_number) {
  int64_t bits = trc_fp32(value), magnitude = bits & 0x7FFFFFFF;
  int64_t exponent = trc_max(magnitude >> 23, 1) - 127 + bias;
  int64_t significand = (magnitude & 0x7FFFFF) | (magnitude >> 23 ? 0x800000 : 0);
  int64_t dropped = trc_min(23 - mantissa_bits + trc_max(1 - exponent, 0), 32);
  if (magnitude > 0x7F800000)
    return not_a_number;
  significand += (INT64_C(1) << (dropped - 1)) - 1 + ((significand >> dropped) & 1);
  magnitude =
      trc_min((trc_max(exponent - 1, 0) << mantissa_bits) + (significand >> dropped), limit);
  return bits >> 31 && (magnitude || not_a_number != sign_bit) ? magnitude | sign_bit : magnitude;
}

TRITONC_INLINE int64_t trc_fp16(float x) { return trc_narrow(x, 10, 15, 0x8000, 0x7C00, 0x7FFF); }
TRITONC_INLINE int64_t trc_bf16(float x) { return trc_narrow(x, 7, 127, 0x8000, 0x7F80, 0x7FFF); }
TRITONC_INLINE int64_t trc_fp8e4nv(float x) { return trc_narrow(x, 3, 7, 0x80, 0x7E, 0x7F); }
TRITONC_INLINE int64_t trc_fp8e5(float x) { return trc_narrow(x, 2, 15, 0x80, 0x7B, 0x7F); }
TRITONC_INLINE int64_t trc_fp8e4b8(float x) { return trc_narrow(x, 3, 8, 0x80, 0x7F, 0x80); }
TRITONC_INLINE int64_t trc_fp8e5b16(float x) { return trc_narrow(x, 2, 16, 0x80, 0x7F, 0x80); }
TRITONC_INLINE int64_t trc_fp8e4b15(float x) { return trc_narrow(x, 3, 15, 0x80, 0x7E, 0x7E); }

TRITONC_INLINE bool trc_same_text(const char *a, const char *b) { return a && strcmp(a, b) == 0; }

#endif
