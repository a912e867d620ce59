#include "Engine.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

/// Calls a host function of model.tri, with its result first.
#define CALL(name, ...) call(name##_plan, name, name##_error, __VA_ARGS__)

namespace llm {

constexpr int32_t pageSize = 16;

Tensor Engine::load(Checkpoint &checkpoint, const std::vector<std::pair<std::string, Shape>> &parts,
                    Shape shape) const {
  Tensor tensor;
  size_t offset = 0;
  for (const auto &[name, partShape] : parts) {
    std::vector<char> bytes = checkpoint.take(name, partShape, isFp32);
    if (offset == 0)
      tensor.resize(shape.empty() ? partShape : shape, isFp32 ? TRITONC_FLOAT : TRITONC_BFLOAT,
                    isFp32 ? 32 : 16);
    tensor.getMemory().copyFrom(bytes.data(), bytes.size(), offset);
    offset += bytes.size();
  }
  return tensor;
}

Engine::Layer Engine::loadLayer(Checkpoint &checkpoint, const std::string &prefix) const {
  int64_t hidden = config.hidden, inner = config.inner, width = config.width;
  int64_t q = config.heads * width, kv = config.keyHeads * width;
  std::string attention = prefix + "self_attn.";
  Layer layer;
  layer.attentionNorm = load(checkpoint, {{prefix + "input_layernorm.weight", {hidden}}});
  layer.heads = load(checkpoint,
                     {{attention + "q_proj.weight", {q, hidden}},
                      {attention + "k_proj.weight", {kv, hidden}},
                      {attention + "v_proj.weight", {kv, hidden}}},
                     {q + 2 * kv, hidden});
  if (config.hasHeadBias)
    layer.headBias = load(checkpoint,
                          {{attention + "q_proj.bias", {q}},
                           {attention + "k_proj.bias", {kv}},
                           {attention + "v_proj.bias", {kv}}},
                          {q + 2 * kv});
  if (config.hasHeadNorms)
    layer.headNorms =
        load(checkpoint,
             {{attention + "q_norm.weight", {width}}, {attention + "k_norm.weight", {width}}},
             {2, width});
  layer.out = load(checkpoint, {{attention + "o_proj.weight", {hidden, q}}});
  layer.mlpNorm = load(checkpoint, {{prefix + "post_attention_layernorm.weight", {hidden}}});

  std::string mlp = prefix + (config.isMixtral ? "block_sparse_moe." : "mlp.");
  std::vector<std::pair<std::string, Shape>> gateUp, down;
  for (int64_t i = 0; i < std::max<int64_t>(config.experts, 1); ++i) {
    std::string part = config.experts ? mlp + "experts." + std::to_string(i) + "." : mlp;
    gateUp.push_back({part + (config.isMixtral ? "w1" : "gate_proj") + ".weight", {inner, hidden}});
    gateUp.push_back({part + (config.isMixtral ? "w3" : "up_proj") + ".weight", {inner, hidden}});
    down.push_back({part + (config.isMixtral ? "w2" : "down_proj") + ".weight", {hidden, inner}});
  }
  if (config.experts) {
    layer.router = load(checkpoint, {{mlp + "gate.weight", {config.experts, hidden}}});
    layer.gateUp = load(checkpoint, gateUp, {config.experts, 2 * inner, hidden});
    layer.down = load(checkpoint, down, {config.experts, hidden, inner});
  } else {
    layer.gateUp = load(checkpoint, gateUp, {2 * inner, hidden});
    layer.down = load(checkpoint, down);
  }
  return layer;
}

Engine::Engine(const std::filesystem::path &folder, bool isFp32, void *stream)
    : config(folder), stream(stream), isFp32(isFp32) {
  Checkpoint checkpoint(folder);
  Shape shape = {config.vocabulary, config.hidden};
  embeddings = load(checkpoint, {{"model.embed_tokens.weight", shape}});
  if (!config.tiesEmbeddings || checkpoint.has("lm_head.weight"))
    classifier = load(checkpoint, {{"lm_head.weight", shape}});
  finalNorm = load(checkpoint, {{"model.norm.weight", {config.hidden}}});
  for (int64_t i = 0; i < config.layers; ++i)
    layers.push_back(loadLayer(checkpoint, "model.layers." + std::to_string(i) + "."));
  checkpoint.requireAllTaken();
}

template <typename Plan, typename Launch, typename Explain, typename... Arguments>
void Engine::call(Plan plan, Launch launch, Explain explain, Tensor &result,
                  const Arguments &...arguments) {
  int64_t shape[2];
  size_t bytes = 0;
  tritonc_tensor out = {};
  out.shape = shape;
  if (plan(arguments..., &out, &bytes))
    throw std::runtime_error(explain());
  result.resize({shape, shape + out.ndim}, out.dtype.code, out.dtype.bits);
  workspace.resize({static_cast<int64_t>(bytes)}, TRITONC_INT, 8);
  out.data = result.getMemory().address;
  if (launch(stream, arguments..., &out, workspace.getMemory().address, bytes))
    throw std::runtime_error(explain());
}

void Engine::step(const Tensor &input, int32_t longestPrompt) {
  float eps = config.eps;
  auto window = static_cast<int32_t>(config.window);
  CALL(embed, x, input, embeddings);
  for (const Layer &layer : layers) {
    CALL(project_heads, heads, x, layer.attentionNorm, layer.heads, layer.headBias, eps);
    heads.reshape({heads.getRows(), config.heads + 2 * config.keyHeads, config.width});
    if (longestPrompt)
      CALL(attend_to_prompts, attended, heads, cosSin, positions, layer.cache, slots,
           layer.headNorms, eps, window, starts, longestPrompt);
    else
      CALL(attend_to_cache, attended, heads, cosSin, positions, layer.cache, slots, layer.headNorms,
           eps, window, table, lengths);
    CALL(add_attention, middle, x, attended, layer.out);
    if (config.experts)
      CALL(add_experts, x, middle, layer.mlpNorm, layer.router, layer.gateUp, layer.down,
           static_cast<int32_t>(config.expertsPerToken), config.renormalizes, eps);
    else
      CALL(add_mlp, x, middle, layer.mlpNorm, layer.gateUp, layer.down, eps);
  }
  // Only a prompt's last row predicts a token.
  if (longestPrompt)
    CALL(embed, middle, lastRows, x);
  CALL(score_tokens, logits, longestPrompt ? middle : x, finalNorm,
       classifier ? classifier : embeddings, eps);
  if (sampling.temperature > 0)
    CALL(pick_at_random, picked, logits, uniform, temperature, topK, topP);
  else
    CALL(pick_likeliest, picked, logits);
}

void Engine::allocatePages(const std::vector<Tokens> &prompts, int64_t newTokens) {
  int64_t longest = 0;
  for (const Tokens &prompt : prompts)
    longest = std::max(longest, static_cast<int64_t>(prompt.size()) + newTokens);
  if (longest > config.longestSequence)
    throw std::runtime_error("a prompt and its answer may have " + std::to_string(longest) +
                             " tokens, but the model takes " +
                             std::to_string(config.longestSequence));
  capacity = (longest + pageSize - 1) / pageSize;
  pageTable.assign(prompts.size() * capacity, 0);
  int32_t pages = 0;
  for (size_t i = 0; i < prompts.size(); ++i)
    for (size_t page = 0; page * pageSize < prompts[i].size() + newTokens; ++page)
      pageTable[i * capacity + page] = pages++;
  table.write(pageTable, capacity);
  for (Layer &layer : layers)
    layer.cache.resize({2, pages, pageSize, config.keyHeads, config.width},
                       isFp32 ? TRITONC_FLOAT : TRITONC_BFLOAT, isFp32 ? 32 : 16);

  if (cosSin && cosSin.getRows() >= longest)
    return;
  std::vector<float> angles;
  for (int64_t position = 0; position < longest; ++position)
    for (bool isSine : {false, true})
      for (float frequency : config.frequencies) {
        float angle = static_cast<float>(position) * frequency;
        angles.push_back(isSine ? std::sin(angle) : std::cos(angle));
      }
  cosSin.write(angles, config.width);
}

void Engine::advance(const Tokens &counts) {
  Tokens newPositions, newSlots;
  for (size_t i = 0; i < counts.size(); ++i)
    for (int32_t j = 0; j < counts[i]; ++j) {
      int32_t position = sequenceLengths[i]++;
      newPositions.push_back(position);
      newSlots.push_back(pageTable[i * capacity + position / pageSize] * pageSize +
                         position % pageSize);
    }
  positions.write(newPositions);
  slots.write(newSlots);
  lengths.write(sequenceLengths);
  if (sampling.temperature > 0) {
    std::vector<float> draws(counts.size());
    for (float &draw : draws)
      draw = std::ldexp(static_cast<float>(random() >> 8), -24);
    uniform.write(draws);
  }
}

Tokens Engine::prefill(const std::vector<Tokens> &prompts, int64_t newTokens, Sampling settings) {
  Tokens packed, counts, bounds = {0}, lasts;
  for (const Tokens &prompt : prompts) {
    if (prompt.empty())
      throw std::runtime_error("a prompt is empty");
    packed.insert(packed.end(), prompt.begin(), prompt.end());
    counts.push_back(static_cast<int32_t>(prompt.size()));
    bounds.push_back(static_cast<int32_t>(packed.size()));
    lasts.push_back(bounds.back() - 1);
  }
  for (int32_t token : packed)
    if (token < 0 || token >= config.vocabulary)
      throw std::runtime_error("the token " + std::to_string(token) + " is outside the vocabulary");

  graph.reset();
  allocatePages(prompts, newTokens);
  sequenceLengths.assign(prompts.size(), 0);
  stepsLeft = newTokens - 1;
  sampling = settings;
  random.seed(sampling.seed);
  temperature.write(std::vector<float>(prompts.size(), sampling.temperature));
  topK.write(Tokens(prompts.size(), sampling.topK));
  topP.write(std::vector<float>(prompts.size(), sampling.topP));
  starts.write(bounds);
  lastRows.write(lasts);
  promptTokens.write(packed);
  advance(counts);
  step(promptTokens, *std::max_element(counts.begin(), counts.end()));
  return picked.read<int32_t>();
}

Tokens Engine::decode() {
  if (stepsLeft-- <= 0)
    throw std::runtime_error("the cache has no room for another token");
  advance(Tokens(sequenceLengths.size(), 1));
  if (graph) {
    graph->run();
  } else {
    // The first step sizes the buffers, which then stay where the graph has them.
    step(picked, 0);
    graph.emplace([this] { step(picked, 0); });
  }
  return picked.read<int32_t>();
}

} // namespace llm
