// The model of model.py, as torch.compile wrote it, with no Python and no libtorch.

#include "Example.h"
#include "output_code.h"

#include <cmath>

using namespace example;

struct Weights {
  Weights(int64_t rows, int64_t columns) : shape{rows, columns}, array(make(rows * columns)) {}

  static Values make(int64_t count) {
    Values values;
    for (int64_t i = 0; i < count; ++i)
      values.push_back(static_cast<float>(std::sin(static_cast<double>(i * i))) / 4);
    return values;
  }

  int64_t shape[2];
  Array<float> array;
  tritonc_tensor tensor = {array, {}, 2, {TRITONC_FLOAT, 32, 1}, shape, nullptr, 0};
};

static void predict(void *stream, int64_t length, const Values &expected) {
  Weights table(50, 32), qkv(32, 96), mix(32, 32);
  Values tokens;
  for (int64_t i = 0; i < length; ++i)
    tokens.push_back(static_cast<float>(i * 7 % 50));
  Array<int64_t> deviceTokens(tokens);
  tritonc_tensor ids = {deviceTokens, {}, 1, {TRITONC_INT, 64, 1}, &length, nullptr, 0};

  int64_t shape[2];
  tritonc_tensor result = {};
  result.shape = shape;
  size_t bytes = 0;
  CHECK(call_plan(length, &ids, &table.tensor, &qkv.tensor, &mix.tensor, &result, &bytes));
  Array<float> out(shape[0] * shape[1]), workspace(bytes / sizeof(float));
  result.data = out;
  CHECK(call(stream, length, &ids, &table.tensor, &qkv.tensor, &mix.tensor, &result, workspace,
             bytes));

  Values all = out.read();
  expectClose("torch_compile", Values(all.end() - 50, all.end() - 46), expected, 1e-6f);
}

int main() {
  void *stream = openDevice();
  predict(stream, 3, {0.01313055f, 0.01048354f, 0.02101217f, 0.00865114f});
  predict(stream, 70, {0.01507569f, 0.02239922f, 0.02387417f, 0.02040393f});
}
