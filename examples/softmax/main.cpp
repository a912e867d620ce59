#include "Example.h"
#include "softmax.h"

using namespace example;

int main() {
  void *stream = openDevice();
  const int rows = 37;
  for (int columns : {100, 1024, 3001}) {
    Values x = randomValues(rows * columns, 8);
    Array<float> deviceX(x), out(x.size());

    CHECK(softmax(stream, deviceX, out, rows, columns, columns));

    expectClose("softmax", out.read(), softmaxRows(x, columns), 1e-6f);
  }
}
