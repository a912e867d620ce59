// A host function: the Python wrapper's grid, block size and warps are all in the header.

#include "Example.h"
#include "rms_norm.h"

#include <cmath>

using namespace example;

static tritonc_tensor describe(float *data, int32_t ndim, int64_t *shape) {
  tritonc_tensor tensor = {};
  tensor.data = data;
  tensor.ndim = ndim;
  tensor.dtype = {TRITONC_FLOAT, 32, 1};
  tensor.shape = shape;
  return tensor;
}

int main() {
  void *stream = openDevice();
  const int64_t tokens = 37;
  for (int64_t hidden : {1000, 4096}) {
    Values values = randomValues(tokens * hidden), weights = randomValues(hidden);
    Array<float> deviceValues(values), deviceWeights(weights);
    int64_t shape[] = {tokens, hidden}, resultShape[2];
    tritonc_tensor x = describe(deviceValues, 2, shape),
                   weight = describe(deviceWeights, 1, &hidden);
    tritonc_tensor y = describe(nullptr, 0, resultShape);

    size_t workspaceBytes = 0;
    CHECK(rms_norm_plan(&x, &weight, nullptr, 1e-6f, &y, &workspaceBytes));
    Array<float> out(y.shape[0] * y.shape[1]);
    y.data = out;
    CHECK(rms_norm(stream, &x, &weight, nullptr, 1e-6f, &y, nullptr, workspaceBytes));

    for (auto row = values.begin(); row != values.end(); row += hidden) {
      double squares = 0;
      for (int64_t i = 0; i < hidden; ++i)
        squares += row[i] * row[i];
      for (int64_t i = 0; i < hidden; ++i)
        row[i] *= weights[i] / std::sqrt(squares / hidden + 1e-6);
    }
    expectClose("rms_norm", out.read(), values, 1e-5f);
  }
}
