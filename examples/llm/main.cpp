// Continues prompts of token numbers with a Hugging Face checkpoint. chat.py turns text into them.

#include "Engine.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <getopt.h>
#include <iostream>
#include <sstream>

using namespace llm;

namespace {

constexpr const char *usage = R"(usage: llm FOLDER [OPTION...] < PROMPTS

Each line of the input is a prompt of token numbers. Each line of the output is a step, with a token
for each prompt, or - once its answer has ended.

  --new-tokens N    the most that an answer may have (256)
  --temperature T   0 takes the likeliest token (0)
  --top-k K, --top-p P, --seed N
  --fp32            compute in fp32, not in bf16
  --ignore-end      go on after an end token
  --logits FILE     write each step's logits, as fp32
  --repeat N        run N times, and print the tokens once and the times of each run
)";

struct Options {
  std::string folder, logits;
  int32_t newTokens = 256, repeats = 1;
  bool isFp32 = false, ignoresEnd = false;
  Sampling sampling;
};

template <typename Number>
Number parse(const std::string &text, const std::string &what, int least) {
  std::istringstream in(text);
  Number value = 0;
  if (!(in >> value) || !in.eof() || value < static_cast<Number>(least))
    throw std::runtime_error(what + " must be a number from " + std::to_string(least) +
                             " up, not `" + text + "`");
  return value;
}

std::optional<Options> parseOptions(int count, char **arguments) {
  const option known[] = {{"new-tokens", 1, nullptr, 'n'}, {"temperature", 1, nullptr, 't'},
                          {"top-k", 1, nullptr, 'k'},      {"top-p", 1, nullptr, 'p'},
                          {"seed", 1, nullptr, 's'},       {"fp32", 0, nullptr, 'f'},
                          {"ignore-end", 0, nullptr, 'i'}, {"logits", 1, nullptr, 'l'},
                          {"repeat", 1, nullptr, 'r'},     {}};
  Options options;
  for (int code = 0; (code = getopt_long(count, arguments, "", known, nullptr)) != -1;) {
    if (code == 'n')
      options.newTokens = parse<int32_t>(optarg, "--new-tokens", 1);
    else if (code == 't')
      options.sampling.temperature = parse<float>(optarg, "--temperature", 0);
    else if (code == 'k')
      options.sampling.topK = parse<int32_t>(optarg, "--top-k", 0);
    else if (code == 'p')
      options.sampling.topP = parse<float>(optarg, "--top-p", 0);
    else if (code == 's')
      options.sampling.seed = parse<uint32_t>(optarg, "--seed", 0);
    else if (code == 'r')
      options.repeats = parse<int32_t>(optarg, "--repeat", 1);
    else if (code == 'l')
      options.logits = optarg;
    else if (code == 'f')
      options.isFp32 = true;
    else if (code == 'i')
      options.ignoresEnd = true;
    else
      return std::nullopt;
  }
  if (optind + 1 != count)
    return std::nullopt;
  options.folder = arguments[optind];
  return options;
}

std::vector<Tokens> readPrompts() {
  std::vector<Tokens> prompts;
  for (std::string line; std::getline(std::cin, line);) {
    Tokens prompt;
    std::istringstream words(line);
    for (std::string word; words >> word;)
      prompt.push_back(parse<int32_t>(word, "a token", 0));
    if (!prompt.empty())
      prompts.push_back(prompt);
  }
  if (prompts.empty())
    throw std::runtime_error("the input has no prompt");
  return prompts;
}

void generate(Engine &engine, const std::vector<Tokens> &prompts, const Options &options,
              bool prints) {
  using Clock = std::chrono::steady_clock;
  std::ofstream logits;
  if (prints && !options.logits.empty())
    logits.open(options.logits, std::ios::binary);
  const Tokens &ends = engine.config.endTokens;
  std::vector<bool> hasEnded(prompts.size());
  std::vector<double> times;
  while (std::ssize(times) < options.newTokens && std::ranges::count(hasEnded, false) > 0) {
    Clock::time_point start = Clock::now();
    Tokens tokens = times.empty() ? engine.prefill(prompts, options.newTokens, options.sampling)
                                  : engine.decode();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    std::string line;
    for (size_t i = 0; i < prompts.size(); ++i) {
      line += (i ? " " : "") + (hasEnded[i] ? "-" : std::to_string(tokens[i]));
      hasEnded[i] = hasEnded[i] || (!options.ignoresEnd && std::ranges::count(ends, tokens[i]));
    }
    if (prints)
      std::cout << line << '\n' << std::flush;
    if (prints && !options.logits.empty()) {
      std::vector<float> values = engine.readLogits();
      if (!logits.write(reinterpret_cast<char *>(values.data()), std::ssize(values) * 4).flush())
        throw std::runtime_error("cannot write " + options.logits);
    }
  }
  std::sort(times.begin() + 1, times.end());
  std::printf("Prefill took %.3f ms", times[0]);
  if (times.size() > 1)
    std::printf(", and the median step %.3f ms", times[times.size() / 2]);
  std::puts("");
}

} // namespace

int main(int count, char **arguments) try {
  std::optional<Options> options = parseOptions(count, arguments);
  if (!options) {
    std::cerr << usage;
    return 2;
  }
  std::vector<Tokens> prompts = readPrompts();
  Engine engine(options->folder, options->isFp32, example::openDevice());
  for (int32_t i = 0; i < options->repeats; ++i)
    generate(engine, prompts, *options, i == 0);
  return 0;
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
