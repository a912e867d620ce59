#include "Example.h"
#include "dropout.h"

using namespace example;

/// What `tl.rand` gives: the first word of Philox-4x32-10, folded into [0, 1).
static float philoxUniform(uint32_t seed, uint32_t counter) {
  uint32_t c0 = counter, c1 = 0, c2 = 0, c3 = 0, k0 = seed, k1 = 0;
  for (int round = 0; round < 10; ++round, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
    uint64_t p0 = c0 * uint64_t{0xD2511F53}, p2 = c2 * uint64_t{0xCD9E8D57};
    c0 = static_cast<uint32_t>(p2 >> 32) ^ c1 ^ k0;
    c1 = static_cast<uint32_t>(p2);
    c2 = static_cast<uint32_t>(p0 >> 32) ^ c3 ^ k1;
    c3 = static_cast<uint32_t>(p0);
  }
  return static_cast<float>(c0 >> 31 ? ~c0 : c0) * 4.6566127342e-10f;
}

int main() {
  void *stream = openDevice();
  const int n = 50'000, seed = 123;
  const float p = 0.25f;
  Values x = randomValues(n);
  Array<float> deviceX(x), out(n);

  CHECK(dropout(stream, deviceX, out, n, p, seed));

  Values expected(n);
  for (int i = 0; i < n; ++i)
    expected[i] = philoxUniform(seed, i) >= p ? x[i] / (1 - p) : 0;
  expectClose("dropout", out.read(), expected, 1e-6f);
}
