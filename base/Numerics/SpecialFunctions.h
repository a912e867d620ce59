#ifndef TRITONC_NUMERICS_SPECIALFUNCTIONS_H
#define TRITONC_NUMERICS_SPECIALFUNCTIONS_H

/// The functions of libdevice that C's math library lacks.
namespace tritonc::numerics {

double sinPi(double x);
double cosPi(double x);
double erfInverse(double y);
double erfcInverse(double y);
/// `exp(x * x) * erfc(x)`.
double erfcScaled(double x);
/// The modified Bessel function of the first kind, of order 0 or 1.
double besselI(int order, double x);

} // namespace tritonc::numerics

#endif
