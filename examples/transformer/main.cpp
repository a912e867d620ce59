// One decoder block in the style of Llama, made only of tritonc kernels and run as a graph:
//
//   hidden = x + residual;   attended = attention(rope(rmsnorm(hidden) @ qkv)) @ projection
//   hidden += attended;      out = swiglu(rmsnorm(hidden) @ gate, rmsnorm(hidden) @ up) @ down
//
// The next block would take (out, hidden) as its (x, residual).

#include "Example.h"
#include "attention_forward.h"
#include "matmul.h"
#include "rmsnorm_residual.h"
#include "rope.h"
#include "swap_axes.h"
#include "swiglu.h"

#include <cmath>

using namespace example;

constexpr int tokens = 256, heads = 4, dim = 64, model = heads * dim, inner = 640;
constexpr float eps = 1e-5f, scale = 0.125f;

struct Inputs {
  Inputs() {
    for (int token = 0; token < tokens; ++token) {
      positions.push_back(static_cast<float>(token));
      for (int i = 0; i < dim; i += 2) {
        float angle = positions.back() * std::pow(10000.f, static_cast<float>(-i) / dim);
        cos.push_back(std::cos(angle));
        sin.push_back(std::sin(angle));
      }
    }
  }

  Values x = randomValues(tokens * model), residual = randomValues(tokens * model);
  Values attentionNorm = randomValues(model), mlpNorm = randomValues(model);
  Values qkv = randomValues(model * 3 * model, 0.25f),
         projection = randomValues(model * model, 0.125f);
  Values gate = randomValues(model * inner, 0.125f), up = randomValues(model * inner, 0.125f);
  Values down = randomValues(inner * model, 0.125f);
  Values positions, cos, sin;
};

class Block {
public:
  Block(void *stream, const Inputs &in) : stream(stream), in(in) {}

  void launch() {
    normalize(x, residual, attentionNorm);
    multiply(normed, qkvWeight, byToken, 3 * model, model);
    CHECK(swap_axes_grid(stream, tokens, 3 * heads, 1, byToken, byHead));
    Half *q = byHead, *k = q + tokens * model, *v = k + tokens * model;
    CHECK(rope_grid(stream, tokens, 1, 1, q, positions, cos, sin, q, 2 * heads, dim, tokens * dim));
    CHECK(attention_forward_grid(stream, tokens / 128, heads, 1, q, k, v, attended, logSumExp,
                                 tokens, scale));
    CHECK(swap_axes_grid(stream, heads, tokens, 1, attended, byToken));
    multiply(byToken, projection, out, model, model);

    normalize(out, hidden, mlpNorm);
    multiply(normed, gateWeight, gate, inner, model);
    multiply(normed, upWeight, up, inner, model);
    CHECK(swiglu(stream, gate, up, gate, tokens * inner));
    multiply(gate, downWeight, out, model, inner);
  }

  Array<Half> out{tokens * model}, hidden{tokens * model};

private:
  void normalize(const Half *a, const Half *b, const Half *weight) {
    CHECK(rmsnorm_residual_grid(stream, tokens, 1, 1, a, b, weight, normed, hidden, model, model,
                                eps));
  }

  void multiply(const Half *a, const Half *b, Half *c, int n, int k) {
    CHECK(matmul(stream, a, b, nullptr, c, tokens, n, k, k, 1, n, 1, n, 1, /*LEAKY_RELU=*/false));
  }

  void *stream;
  const Inputs &in;
  Array<Half> x{in.x}, residual{in.residual}, attentionNorm{in.attentionNorm}, mlpNorm{in.mlpNorm};
  Array<Half> qkvWeight{in.qkv}, projection{in.projection};
  Array<Half> gateWeight{in.gate}, upWeight{in.up}, downWeight{in.down};
  Array<int32_t> positions{in.positions};
  Array<float> cos{in.cos}, sin{in.sin}, logSumExp{heads * tokens};
  Array<Half> normed{tokens * model}, attended{tokens * model};
  Array<Half> byToken{tokens * 3 * model}, byHead{tokens * 3 * model};
  Array<Half> gate{tokens * inner}, up{tokens * inner};
};

namespace reference {

/// Adds `x` to `hidden`, and returns the sum normalized.
Values normalize(const Values &x, Values &hidden, const Values &weight) {
  Values normed;
  for (int start = 0; start < tokens * model; start += model) {
    float squares = 0;
    for (int i = start; i < start + model; ++i) {
      hidden[i] += x[i];
      squares += hidden[i] * hidden[i];
    }
    for (int i = 0; i < model; ++i)
      normed.push_back(hidden[start + i] / std::sqrt(squares / model + eps) * weight[i]);
  }
  return normed;
}

Values attend(const Values &qkv, const Inputs &in) {
  Values parts[3], merged(tokens * model);
  for (int head = 0; head < 3 * heads; ++head) {
    for (int token = 0; token < tokens; ++token) {
      const float *row = &qkv[(token * 3 * heads + head) * dim];
      for (int i = 0; i < dim; ++i) {
        int angle = token * dim / 2 + i % (dim / 2);
        float partner = i < dim / 2 ? -row[i + dim / 2] : row[i - dim / 2];
        float rotated = row[i] * in.cos[angle] + partner * in.sin[angle];
        parts[head / heads].push_back(head < 2 * heads ? rotated : row[i]);
      }
    }
  }
  Values byHead = causalAttention(parts[0], parts[1], parts[2], tokens, dim, scale);
  for (int i = 0; i < tokens * model; ++i)
    merged[i / dim % tokens * model + i / dim / tokens * dim + i % dim] = byHead[i];
  return merged;
}

Values run(const Inputs &in, Values &hidden) {
  hidden = in.residual;
  Values qkv = multiply(normalize(in.x, hidden, in.attentionNorm), in.qkv, model);
  Values normed = normalize(multiply(attend(qkv, in), in.projection, model), hidden, in.mlpNorm);
  Values gate = multiply(normed, in.gate, model), up = multiply(normed, in.up, model);
  for (size_t i = 0; i < gate.size(); ++i)
    gate[i] *= up[i] / (1 + std::exp(-gate[i]));
  return multiply(gate, in.down, inner);
}

} // namespace reference

int main() {
  void *stream = openDevice();
  Inputs inputs;
  Block block(stream, inputs);

  runAsGraph(3, [&] { block.launch(); });

  Values hidden, out = reference::run(inputs, hidden);
  expectClose("transformer hidden", block.hidden.read(), hidden, 1e-2f);
  expectClose("transformer out", block.out.read(), out, 1e-2f);
}
