#ifndef TRITONC_NUMERICS_MATRIXPRODUCT_H
#define TRITONC_NUMERICS_MATRIXPRODUCT_H

#include <cstddef>

namespace tritonc::numerics {

struct ProductSides {
  size_t rows, depth, columns;
};

/// Adds `lhs` times `rhs` to `sums`, one term after another. All three are row-major.
void addProduct(double *sums, const double *lhs, const double *rhs, ProductSides sides);

} // namespace tritonc::numerics

#endif
