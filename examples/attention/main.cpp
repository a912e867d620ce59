#include "Example.h"
#include "attention_forward.h"

using namespace example;

int main() {
  void *stream = openDevice();
  const int heads = 3, length = 384, dim = 64, queriesPerProgram = 128;
  const float scale = 0.125f;
  Values q = randomValues(heads * length * dim, 2), k = randomValues(q.size(), 2),
         v = randomValues(q.size());
  Array<Half> deviceQ(q), deviceK(k), deviceV(v), out(q.size());
  Array<float> logSumExp(heads * length);

  CHECK(attention_forward_grid(stream, length / queriesPerProgram, heads, 1, deviceQ, deviceK,
                               deviceV, out, logSumExp, length, scale));

  expectClose("attention_forward", out.read(), causalAttention(q, k, v, length, dim, scale), 2e-3f);
}
