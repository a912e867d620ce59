#include "Example.h"
#include "layernorm.h"

#include <cmath>

using namespace example;

constexpr int rows = 64, columns = 768;
constexpr float eps = 1e-5f;

template <typename Term>
static float meanOf(Term term) {
  double sum = 0;
  for (int i = 0; i < columns; ++i)
    sum += term(i);
  return static_cast<float>(sum / columns);
}

int main() {
  void *stream = openDevice();
  Values x = randomValues(rows * columns), dy = randomValues(x.size());
  Values weight = randomValues(columns), bias = randomValues(columns);
  Array<float> deviceX(x), deviceDy(dy), deviceWeight(weight), deviceBias(bias);
  Array<float> y(x.size()), dx(x.size()), means(rows), rstds(rows);

  CHECK(layernorm_forward_grid(stream, rows, 1, 1, deviceX, deviceWeight, deviceBias, y, means,
                               rstds, columns, columns, eps));
  CHECK(layernorm_backward_dx_grid(stream, rows, 1, 1, deviceDy, deviceX, deviceWeight, means,
                                   rstds, dx, columns, columns));

  Values expectedY, expectedDx;
  for (int start = 0; start < rows * columns; start += columns) {
    float mean = meanOf([&](int i) { return x[start + i]; });
    float rstd =
        1 / std::sqrt(meanOf([&](int i) { return std::pow(x[start + i] - mean, 2); }) + eps);
    auto normed = [&](int i) { return (x[start + i] - mean) * rstd; };
    auto grad = [&](int i) { return dy[start + i] * weight[i]; };
    float gradMean = meanOf(grad), projection = meanOf([&](int i) { return grad(i) * normed(i); });
    for (int i = 0; i < columns; ++i) {
      expectedY.push_back(normed(i) * weight[i] + bias[i]);
      expectedDx.push_back((grad(i) - gradMean - normed(i) * projection) * rstd);
    }
  }
  expectClose("layernorm_forward", y.read(), expectedY, 1e-5f);
  expectClose("layernorm_backward_dx", dx.read(), expectedDx, 1e-5f);
}
