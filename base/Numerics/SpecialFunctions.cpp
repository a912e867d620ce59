#include "SpecialFunctions.h"

#include <cmath>
#include <numbers>

namespace tritonc::numerics {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;

double sinPi(double x) {
  double reduced = std::remainder(x, 2.0);
  if (std::abs(reduced) > 0.5)
    reduced = std::copysign(1.0, reduced) - reduced;
  return reduced == 0 ? std::copysign(0.0, x) : std::sin(pi * reduced);
}

double cosPi(double x) { return std::sin(pi * (0.5 - std::abs(std::remainder(x, 2.0)))); }

double erfcScaled(double x) {
  if (x < -27)
    return INFINITY;
  if (x < 25) {
    // exp would magnify the rounding of the square, so what that lost is put back.
    double square = x * x;
    return std::exp(square) * (std::erfc(x) * (1 + std::fma(x, x, -square)));
  }
  // The asymptotic series, where erfc would underflow.
  double sum = 1;
  double term = 1;
  for (int k = 1; k < 10; ++k) {
    term *= -(k - 0.5) / (x * x);
    sum += term;
  }
  return sum * inv_sqrtpi / x;
}

double erfInverse(double y) {
  if (!(std::abs(y) <= 0.5))
    return std::copysign(erfcInverse(1 - std::abs(y)), y);
  double x = y;
  for (int step = 0; step < 8 && y != 0; ++step)
    x -= (std::erf(x) - y) * std::exp(x * x) / (2 * inv_sqrtpi);
  return x;
}

double erfcInverse(double y) {
  if (!(y > 0))
    return y == 0 ? HUGE_VAL : NAN;
  if (y > 1.5)
    return -erfcInverse(2 - y);
  if (y >= 0.5)
    return erfInverse(1 - y);
  // Newton's method on log(erfc(x)), which is close to -x * x.
  double x = std::sqrt(-std::log(y));
  for (int step = 0; step < 10; ++step) {
    double scaled = erfcScaled(x);
    x += (std::log(scaled) - x * x - std::log(y)) * scaled / (2 * inv_sqrtpi);
  }
  return x;
}

double besselI(int order, double x) {
  // The power series has terms of one sign, so it is stable for any argument.
  double term = order == 0 ? 1 : x / 2;
  double sum = term;
  for (int k = 1; std::abs(term) > std::abs(sum) * 1e-18; ++k) {
    term *= x * x / 4 / k / (k + order);
    sum += term;
  }
  return std::isnan(x) ? x : sum;
}

} // namespace tritonc::numerics
