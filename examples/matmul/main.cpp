#include "Example.h"
#include "matmul.h"

using namespace example;

static void run(void *stream, int m, int n, int k, bool isBTransposed) {
  Values a = randomValues(m * k), b = randomValues(k * n), stored = b;
  if (isBTransposed)
    for (int i = 0; i < k * n; ++i)
      stored[i % n * k + i / n] = b[i];
  Array<Half> deviceA(a), deviceB(stored), c(m * n);

  // The stub picks the fastest code that these sizes and strides allow.
  int strideBk = isBTransposed ? 1 : n, strideBn = isBTransposed ? k : 1;
  CHECK(matmul(stream, deviceA, deviceB, /*bias_ptr=*/nullptr, c, m, n, k, k, 1, strideBk, strideBn,
               n, 1, /*LEAKY_RELU=*/true));

  Values expected = multiply(a, b, k);
  for (float &value : expected)
    value *= value > 0 ? 1 : 0.01f;
  expectClose("matmul", c.read(), expected, 1e-3f);
}

int main() {
  void *stream = openDevice();
  run(stream, 512, 384, 256, false);
  run(stream, 200, 384, 272, true);
  run(stream, 131, 77, 95, false);
}
