// The common f32 functions on whole vectors, within a few units in the last place. Each reduces its
// argument to a short interval and evaluates a polynomial there. They are inlined into kernels, so
// they use the instructions of the caller.

#include <cmath>
#include <cstdint>
#include <numbers>

namespace {

constexpr float ln2 = std::numbers::ln2_v<float>;
constexpr float log2e = std::numbers::log2e_v<float>;
/// ln 2 in two parts, of which the first has an exact product with any exponent.
constexpr float ln2High = 0x1.62e4p-1f;
constexpr float ln2Low = static_cast<float>(std::numbers::ln2 - ln2High);
/// Adding this rounds to a whole number, and leaves it in the low bits.
constexpr float rounder = 0x1.8p23f;

template <int Lanes>
struct VectorMath {
  using Floats [[clang::ext_vector_type(Lanes)]] = float;
  using Doubles [[clang::ext_vector_type(Lanes)]] = double;
  using Ints [[clang::ext_vector_type(Lanes)]] = int32_t;

  /// Highest power first.
  template <typename... Rest>
  static Floats polynomial(Floats x, float highest, Rest... rest) {
    Floats sum = highest;
    ((sum = sum * x + rest), ...);
    return sum;
  }

  /// Keeps NaN.
  static Floats clamp(Floats x, Floats low, Floats high) {
    x = x < low ? low : x;
    return x > high ? high : x;
  }

  static Floats abs(Floats x) { return __builtin_elementwise_abs(x); }
  static Floats withSignOf(Floats x, Floats sign) {
    return __builtin_elementwise_copysign(x, sign);
  }
  static Ints wholePart(Floats rounded) { return Ints(rounded) - Ints(Floats(rounder)); }
  static Floats powerOfTwo(Ints exponent) { return Floats((exponent + 127) << 23); }

  /// `e^r - 1` for `|r| <= ln(2) / 2`, from Taylor's series.
  static Floats smallExpm1(Floats r) {
    return r + r * r * polynomial(r, 1 / 5040.f, 1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, 0.5f);
  }

  /// `e^r * 2^n`. Two factors reach the subnormals and infinity.
  static Floats scaledExp(Floats r, Ints n) {
    return (1 + smallExpm1(r)) * powerOfTwo(n >> 1) * powerOfTwo(n - (n >> 1));
  }

  /// Splits `x` into `n * ln(2) + r`, and gives `r`.
  static Floats reduceByLn2(Floats x, Ints &n) {
    Floats rounded = x * log2e + rounder;
    n = wholePart(rounded);
    return x - (rounded - rounder) * ln2High - (rounded - rounder) * ln2Low;
  }

  // A product that underflows is slow on many processors, and masked lanes often hold -inf. Lanes
  // whose result is zero therefore compute with another argument.

  static Floats exp(Floats x) {
    Ints n;
    Ints vanishes = x < -104;
    Floats r = reduceByLn2(vanishes ? Floats(0) : x > 89 ? Floats(89) : x, n);
    return vanishes ? Floats(0) : scaledExp(r, n);
  }

  static Floats exp2(Floats x) {
    Ints vanishes = x < -151;
    x = vanishes ? Floats(0) : x > 129 ? Floats(129) : x;
    Floats rounded = x + rounder;
    return vanishes ? Floats(0) : scaledExp((x - (rounded - rounder)) * ln2, wholePart(rounded));
  }

  static Floats tanh(Floats x) {
    Ints n;
    Floats r = reduceByLn2(2 * clamp(abs(x), 0, 10), n);
    Floats grown = powerOfTwo(n) * smallExpm1(r) + (powerOfTwo(n) - 1);
    return withSignOf(grown / (grown + 2), x);
  }

  /// Splits `x` into `m * 2^exponent` with `m` near 1, and gives `ln(m) = 2 atanh((m-1) / (m+1))`.
  static Floats logOfMantissa(Floats x, Floats &exponent) {
    Ints isSubnormal = x < 0x1p-126f;
    Ints bits = Ints(isSubnormal ? x * 0x1p23f : x);
    Ints n = ((bits & INT32_MAX) - Ints(Floats(1 / std::numbers::sqrt2_v<float>))) >> 23;
    Floats f = Floats((bits & INT32_MAX) - (n << 23)) - 1;
    exponent = __builtin_convertvector(n - (isSubnormal & 23), Floats);
    Floats s = f / (f + 2);
    Floats value = f - s * (f - s * s * polynomial(s * s, 2 / 9.f, 2 / 7.f, 2 / 5.f, 2 / 3.f));
    value = x < INFINITY ? value : x;
    return x == 0 ? Floats(-INFINITY) : x < 0 ? Floats(NAN) : value;
  }

  static Floats log(Floats x) {
    Floats exponent;
    Floats mantissa = logOfMantissa(x, exponent);
    return mantissa + exponent * ln2Low + exponent * ln2High;
  }

  static Floats log2(Floats x) {
    Floats exponent;
    Floats mantissa = logOfMantissa(x, exponent);
    return mantissa * log2e + exponent;
  }

  /// Least-squares fits of `erf(x) / x` up to 1, and of `ln(erfc(x))` from there to 4.
  static Floats erf(Floats x) {
    Floats a = clamp(abs(x), 0, 4);
    Floats near = a * polynomial(a * a, 7.93335131e-5f, -8.03480941e-4f, 5.19121485e-3f,
                                 -0.026855398f, 0.112836257f, -0.376126299f, 1.12837917f);
    Floats far = 1 - exp(polynomial(a - 1, 1.31959969e-4f, -1.59621926e-3f, 9.55536682e-3f,
                                    -0.0412958786f, -0.843169451f, -2.63896275f, -1.84960556f));
    return withSignOf(a < 1 ? near : far, x);
  }

  /// The sine of `x` plus some quarter turns. The reduction is in doubles, and holds up to 2^20.
  static Floats turnedSine(Floats x, int quarters, double (*exact)(double)) {
    constexpr double quarterHigh = 0x1.921fb544p0;
    constexpr double quarterLow = 0x1.0b4611a626331p-34;
    Floats rounded = x * (2 * std::numbers::inv_pi_v<float>)+rounder;
    Doubles turns = __builtin_convertvector(rounded - rounder, Doubles);
    Doubles wide = __builtin_convertvector(x, Doubles) - turns * quarterHigh - turns * quarterLow;
    Floats r = __builtin_convertvector(wide, Floats);
    Floats square = r * r;
    Floats sine = r * polynomial(square, 1 / 362880.f, -1 / 5040.f, 1 / 120.f, -1 / 6.f, 1.f);
    Floats cosine =
        polynomial(square, -1 / 3628800.f, 1 / 40320.f, -1 / 720.f, 1 / 24.f, -0.5f, 1.f);
    Ints quadrant = wholePart(rounded) + quarters;
    Floats value = (quadrant & 1) != 0 ? cosine : sine;
    value = (quadrant & 2) != 0 ? -value : value;

    if (__builtin_reduce_or(abs(x) > 0x1p20f)) [[unlikely]] {
#pragma nounroll
      for (int lane = 0; lane < Lanes; ++lane)
        value[lane] = static_cast<float>(exact(x[lane]));
    }
    return value;
  }

  static Floats sin(Floats x) { return x == 0 ? x : turnedSine(x, 0, ::sin); }
  static Floats cos(Floats x) { return turnedSine(x, 1, ::cos); }
};

} // namespace

// A vector goes through memory, so that the signature is the same for every instruction set.
#define AT_WIDTH(name, lanes)                                                                      \
  extern "C" [[gnu::flatten]] void tritonc_vector_##name##f_##lanes(                               \
      VectorMath<lanes>::Floats *x) {                                                              \
    *x = VectorMath<lanes>::name(*x);                                                              \
  }
#define EXPORT(name) AT_WIDTH(name, 4) AT_WIDTH(name, 8) AT_WIDTH(name, 16)

EXPORT(cos)
EXPORT(erf)
EXPORT(exp)
EXPORT(exp2)
EXPORT(log)
EXPORT(log2)
EXPORT(sin)
EXPORT(tanh)
