#include "Example.h"

#include <algorithm>
#include <cmath>

namespace example {

// Enough of fp16 for test data, which is finite.
Half::Half(float value) {
  int exponent = value == 0 ? -14 : std::max(std::ilogb(value), -14);
  auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), 10 - exponent)));
  bits = static_cast<uint16_t>((value < 0 ? 0x8000 : 0) + (exponent + 14) * 1024 + significand);
}

Half::operator float() const {
  int exponent = bits >> 10 & 31, significand = (bits & 1023) + (exponent ? 1024 : 0);
  float magnitude = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
  return exponent == 31 ? NAN : bits & 0x8000 ? -magnitude : magnitude;
}

Values randomValues(size_t count, float scale) {
  static uint64_t state = 1;
  Values values(count);
  for (float &value : values) {
    state = state * 6364136223846793005 + 1442695040888963407;
    value = Half(scale * (static_cast<float>(state >> 40) / (1 << 23) - 1));
  }
  return values;
}

Values multiply(const Values &a, const Values &b, size_t k) {
  size_t m = a.size() / k, n = b.size() / k;
  Values c(m * n);
  for (size_t row = 0; row < m; ++row)
    for (size_t inner = 0; inner < k; ++inner)
      for (size_t column = 0; column < n; ++column)
        c[row * n + column] += a[row * k + inner] * b[inner * n + column];
  return c;
}

Values softmaxRows(Values rows, size_t width) {
  for (float *row = rows.data(); row != rows.data() + rows.size(); row += width) {
    float largest = *std::max_element(row, row + width);
    double sum = 0;
    for (size_t i = 0; i < width; ++i)
      sum += row[i] = std::exp(row[i] - largest);
    for (size_t i = 0; i < width; ++i)
      row[i] /= static_cast<float>(sum);
  }
  return rows;
}

Values causalAttention(const Values &q, const Values &k, const Values &v, size_t length, size_t dim,
                       float scale) {
  Values out(q.size());
  for (size_t query = 0; query < q.size() / dim; ++query) {
    size_t firstKey = query - query % length;
    Values scores(query - firstKey + 1);
    for (size_t key = firstKey; key <= query; ++key)
      for (size_t i = 0; i < dim; ++i)
        scores[key - firstKey] += scale * q[query * dim + i] * k[key * dim + i];
    Values weights = softmaxRows(scores, scores.size());
    for (size_t key = firstKey; key <= query; ++key)
      for (size_t i = 0; i < dim; ++i)
        out[query * dim + i] += weights[key - firstKey] * v[key * dim + i];
  }
  return out;
}

void expectClose(const char *name, const Values &got, const Values &expected, float tolerance) {
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!(std::fabs(got.at(i) - expected[i]) <= tolerance * (1 + std::fabs(expected[i])))) {
      std::printf("%s: WRONG: element %zu is %g, not %g\n", name, i, got[i], expected[i]);
      std::exit(1);
    }
  }
  std::printf("%s: all %zu values are right\n", name, expected.size());
}

} // namespace example
