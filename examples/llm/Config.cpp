#include "Config.h"

#include "Json.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace llm {
namespace {

void require(bool condition, const std::string &message) {
  if (!condition)
    throw std::runtime_error(message);
}

/// A key that is null counts as missing.
template <typename Value>
Value get(const Json &json, const std::string &key, std::optional<Value> fallback = {}) {
  if (json.contains(key) && !json[key].is_null())
    return reading("`" + key + "`", [&] { return json[key].get<Value>(); });
  if (!fallback)
    throw std::runtime_error("`" + key + "` is missing");
  return *fallback;
}

int64_t getSize(const Json &json, const std::string &key, std::optional<double> fallback = {}) {
  auto size = get<double>(json, key, fallback);
  require(size >= 1 && size <= (1 << 24) && size == std::floor(size),
          "`" + key + "` must be a whole number from 1 to 16777216");
  return static_cast<int64_t>(size);
}

double getPositive(const Json &json, const std::string &key, std::optional<double> fallback = {}) {
  auto value = get<double>(json, key, fallback);
  require(value > 0, "`" + key + "` must be positive");
  return value;
}

/// Llama 3 slows the long waves, keeps the short ones, and blends those between.
double scaleAsLlama3(double frequency, const Json &rope) {
  double low = getPositive(rope, "low_freq_factor"), high = getPositive(rope, "high_freq_factor");
  require(high > low, "`high_freq_factor` must exceed `low_freq_factor`");
  double turns = getPositive(rope, "original_max_position_embeddings") * frequency / (2 * M_PI);
  double kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
  return frequency * (kept + (1 - kept) / getPositive(rope, "factor"));
}

std::vector<float> readFrequencies(const Json &json, int64_t width, double usualBase) {
  Json rope = get<Json>(json, "rope_scaling", get<Json>(json, "rope_parameters", Json::object()));
  double base = getPositive(rope, "rope_theta", getPositive(json, "rope_theta", usualBase));
  auto kind = get<std::string>(rope, "rope_type", get<std::string>(rope, "type", "default"));
  require(kind == "default" || kind == "linear" || kind == "llama3",
          "RoPE scaling of type `" + kind + "` is not supported, only linear and llama3");
  for (const Json &each : {json, rope})
    require(get<double>(each, "partial_rotary_factor", 1) == 1,
            "`partial_rotary_factor` is not supported");
  std::vector<float> frequencies;
  for (int64_t i = 0; i < width; i += 2) {
    double frequency = std::pow(base, -static_cast<double>(i) / static_cast<double>(width));
    if (kind == "linear")
      frequency /= getPositive(rope, "factor");
    frequencies.push_back(
        static_cast<float>(kind == "llama3" ? scaleAsLlama3(frequency, rope) : frequency));
  }
  return frequencies;
}

void addEndTokens(const Json &json, std::vector<int32_t> &tokens) {
  // A number iterates as a list of itself.
  for (const Json &token : get<Json>(json, "eos_token_id", Json::array()))
    tokens.push_back(reading("`eos_token_id`", [&] { return token.get<int32_t>(); }));
}

void readExperts(const Json &json, Config &config) {
  config.experts =
      getSize(json, json.contains("num_experts") ? "num_experts" : "num_local_experts");
  config.expertsPerToken = getSize(json, "num_experts_per_tok");
  require(config.expertsPerToken <= config.experts, "`num_experts_per_tok` exceeds the experts");
  require(config.experts <= 1024, "more than 1024 experts are not supported");
  if (config.isMixtral)
    return;
  config.inner = getSize(json, "moe_intermediate_size");
  config.renormalizes = get<bool>(json, "norm_topk_prob", false);
  require(getSize(json, "decoder_sparse_step", 1) == 1 &&
              get<Json>(json, "mlp_only_layers", Json::array()).empty(),
          "dense layers among those with experts are not supported");
}

void readModel(const Json &json, Config &config) {
  auto type = get<std::string>(json, "model_type");
  config.isMixtral = type == "mixtral";
  config.hasHeadBias = type == "qwen2";
  config.hasHeadNorms = type == "qwen3" || type == "qwen3_moe";
  bool isMistral = type == "mistral" || config.isMixtral;
  require(type == "llama" || isMistral || config.hasHeadBias || config.hasHeadNorms,
          "the model type `" + type +
              "` is not supported, only llama, mistral, mixtral, qwen2, qwen3 and qwen3_moe");
  require(get<std::string>(json, "hidden_act", "silu") == "silu", "`hidden_act` must be silu");
  require(get<Json>(json, "quantization_config", Json::object()).empty(),
          "quantized checkpoints are not supported");
  for (std::string key : {"attention_bias", "mlp_bias", "use_sliding_window"})
    require(!get<bool>(json, key, false), "`" + key + "` is not supported");

  config.vocabulary = getSize(json, "vocab_size");
  config.hidden = getSize(json, "hidden_size");
  config.layers = getSize(json, "num_hidden_layers");
  config.heads = getSize(json, "num_attention_heads");
  config.keyHeads = getSize(json, "num_key_value_heads", config.heads);
  config.width = getSize(json, "head_dim", type == "qwen3" ? 128 : config.hidden / config.heads);
  config.longestSequence = getSize(json, "max_position_embeddings");
  config.tiesEmbeddings = get<bool>(json, "tie_word_embeddings", false);
  config.eps = static_cast<float>(getPositive(json, "rms_norm_eps"));
  if (isMistral && !get<Json>(json, "sliding_window", Json()).is_null())
    config.window = getSize(json, "sliding_window");
  if (type != "qwen3_moe")
    config.inner = getSize(json, "intermediate_size");
  if (config.isMixtral || type == "qwen3_moe")
    readExperts(json, config);

  require(config.heads % config.keyHeads == 0, "the key heads must divide the query heads");
  require(config.width == 64 || config.width == 128,
          "heads of " + std::to_string(config.width) + " are not supported, only 64 and 128");
  require(config.hidden % 8 == 0 && config.inner % 8 == 0,
          "the hidden and intermediate sizes must be multiples of 8");
  config.frequencies = readFrequencies(json, config.width, config.isMixtral ? 1e6 : 1e4);
  addEndTokens(json, config.endTokens);
}

} // namespace

Config::Config(const std::filesystem::path &folder) {
  std::filesystem::path model = folder / "config.json",
                        generation = folder / "generation_config.json";
  reading(model, [&] { readModel(readJson(model), *this); });
  if (std::filesystem::exists(generation))
    reading(generation, [&] { addEndTokens(readJson(generation), endTokens); });
}

} // namespace llm
