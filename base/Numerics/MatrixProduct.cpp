#include "Numerics/MatrixProduct.h"

#include <cstring>

namespace tritonc::numerics {

/// Does as many columns from `first` on as fill whole runs, and returns the next one. A run's sums
/// stay in registers.
template <typename Run>
static size_t addRuns(double *sums, const double *lhs, const double *rhs, ProductSides sides,
                      size_t first) {
  constexpr size_t length = sizeof(Run) / sizeof(double);
  for (; first + length <= sides.columns; first += length) {
    for (size_t row = 0; row < sides.rows; ++row) {
      Run sum, terms;
      std::memcpy(&sum, sums + row * sides.columns + first, sizeof sum);
      for (size_t k = 0; k < sides.depth; ++k) {
        std::memcpy(&terms, rhs + k * sides.columns + first, sizeof terms);
        sum += lhs[row * sides.depth + k] * terms;
      }
      std::memcpy(sums + row * sides.columns + first, &sum, sizeof sum);
    }
  }
  return first;
}

void addProduct(double *sums, const double *lhs, const double *rhs, ProductSides sides) {
  using Eight = double __attribute__((vector_size(8 * sizeof(double))));
  addRuns<double>(sums, lhs, rhs, sides, addRuns<Eight>(sums, lhs, rhs, sides, 0));
}

} // namespace tritonc::numerics
