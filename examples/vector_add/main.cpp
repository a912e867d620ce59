#include "Example.h"
#include "vector_add.h"

using namespace example;

int main() {
  void *stream = openDevice();
  const int n = 100'003;
  Values x = randomValues(n), y = randomValues(n);
  Array<float> deviceX(x), deviceY(y), out(n);

  CHECK(vector_add(stream, deviceX, deviceY, out, n));

  Values expected(n);
  for (int i = 0; i < n; ++i)
    expected[i] = x[i] + y[i];
  expectClose("vector_add", out.read(), expected, 0);
}
