#ifndef LLM_CONFIG_H
#define LLM_CONFIG_H

#include <cstdint>
#include <filesystem>
#include <vector>

namespace llm {

/// What a checkpoint's config.json says. Throws if it is damaged, or asks for what the model lacks.
struct Config {
  explicit Config(const std::filesystem::path &folder);

  int64_t vocabulary, hidden, inner, layers, heads, keyHeads, width, longestSequence;
  /// 0 for none.
  int64_t window = 0, experts = 0, expertsPerToken = 0;
  bool isMixtral = false, renormalizes = true, tiesEmbeddings = false;
  bool hasHeadBias = false, hasHeadNorms = false;
  float eps;
  /// Each pair of a head turns by its frequency from one position to the next.
  std::vector<float> frequencies;
  std::vector<int32_t> endTokens;
};

} // namespace llm

#endif
