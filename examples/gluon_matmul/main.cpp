#include "Example.h"
#include "gluon_matmul.h"

using namespace example;

static void run(void *stream, int m, int n, int k) {
  Values a = randomValues(m * k), b = randomValues(k * n);
  Array<Half> deviceA(a), deviceB(b), c(m * n);

  // Each descriptor is its base, its shape and its strides. The stub encodes the tensor maps.
  CHECK(gluon_matmul(stream, deviceA, m, k, k, 1, deviceB, k, n, n, 1, c, m, n, n, 1));
  expectClose("gluon_matmul", c.read(), multiply(a, b, k), 1e-3f);
}

int main() {
  void *stream = openDevice();
  run(stream, 512, 512, 256);
  run(stream, 200, 384, 272);
}
