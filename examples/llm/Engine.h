#ifndef LLM_ENGINE_H
#define LLM_ENGINE_H

#include "Config.h"
#include "Tensor.h"

#include <optional>
#include <random>

namespace llm {

using Tokens = std::vector<int32_t>;

struct Sampling {
  /// 0 takes the likeliest token.
  float temperature = 0, topP = 1;
  int32_t topK = 0;
  uint32_t seed = 0;
};

/// Holds a model's weights and a batch of sequences, and calls model.tri on them.
class Engine {
public:
  Engine(const std::filesystem::path &folder, bool isFp32, void *stream);

  /// Starts a sequence for each prompt, with room for `newTokens`, and returns the first of those.
  Tokens prefill(const std::vector<Tokens> &prompts, int64_t newTokens, Sampling settings);
  /// Each sequence's next token.
  Tokens decode();
  /// What the last tokens were picked from, a row for each sequence.
  std::vector<float> readLogits() const { return logits.read<float>(); }

  const Config config;

private:
  struct Layer {
    Tensor attentionNorm, heads, headBias, headNorms, out, mlpNorm, router, gateUp, down, cache;
  };

  Layer loadLayer(Checkpoint &checkpoint, const std::string &prefix) const;
  /// The named tensors, one after another.
  Tensor load(Checkpoint &checkpoint, const std::vector<std::pair<std::string, Shape>> &parts,
              Shape shape = {}) const;
  void allocatePages(const std::vector<Tokens> &prompts, int64_t newTokens);
  /// Uploads what a step needs to know of the next `counts[i]` tokens of each sequence.
  void advance(const Tokens &counts);
  /// The whole model, on `input`. For prompts, `longestPrompt` is not 0.
  void step(const Tensor &input, int32_t longestPrompt);
  template <typename Plan, typename Launch, typename Explain, typename... Arguments>
  void call(Plan plan, Launch launch, Explain explain, Tensor &result,
            const Arguments &...arguments);

  void *stream;
  bool isFp32;
  Tensor embeddings, finalNorm, classifier, cosSin;
  std::vector<Layer> layers;

  Sampling sampling;
  std::mt19937 random;
  /// `capacity` pages for each sequence.
  Tokens pageTable, sequenceLengths;
  int64_t capacity = 0, stepsLeft = 0;
  Tensor promptTokens, table, lengths, positions, slots, starts, lastRows, uniform, temperature,
      topK, topP;
  Tensor x, middle, heads, attended, logits, picked, workspace;
  std::optional<example::Graph> graph;
};

} // namespace llm

#endif
