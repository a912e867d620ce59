#include "Autotune/Elements.h"
#include "Autotune/SearchModel.h"

#include <catch2/catch.hpp>

using namespace tritonc;
using namespace tritonc::autotune;

template <typename Element>
static std::string bytesOf(std::vector<Element> elements) {
  return {reinterpret_cast<const char *>(elements.data()), elements.size() * sizeof(Element)};
}

TEST_CASE("the search finds the peak of a smooth space in a tenth of it") {
  std::vector<TuningConfig> configs;
  for (int64_t number = 0; number < 1000; ++number)
    configs.push_back({{{"A", {number / 100}}, {"B", {number / 10 % 10}}, {"C", {number % 10}}}});
  int peak = GENERATE(0, 372, 555, 918);
  SearchModel model(configs, 1);
  std::set<size_t> tried;
  while (tried.size() < 100) {
    size_t config = *model.suggest();
    REQUIRE(tried.insert(config).second);
    double seconds = 10;
    for (int place : {1, 10, 100})
      seconds += std::pow(static_cast<int>(config) / place % 10 - peak / place % 10, 2);
    model.observe(config, 0, seconds);
  }
  CHECK(tried.contains(peak));
}

TEST_CASE("outputs agree within rounding, and not beyond") {
  Buffer floats{"x", 0, DType::Fp32, 4};
  auto agrees = [&](std::vector<float> other) {
    return agree(floats, bytesOf<float>({100, -100, 0.001F, NAN}), bytesOf(std::move(other)));
  };
  CHECK(agrees({100.1F, -100, -0.002F, -NAN}));
  CHECK(!agrees({100, -100, 5, NAN}));
  CHECK(!agrees({100, -100, 0.001F, 0}));
  CHECK(!agrees({INFINITY, -100, 0.001F, NAN}));

  Buffer integers{"i", 0, DType::Int8, 2};
  CHECK(!agree(integers, bytesOf<int8_t>({-1, 100}), bytesOf<int8_t>({0, 100})));
  integers.tolerance = 1;
  CHECK(agree(integers, bytesOf<int8_t>({-1, 100}), bytesOf<int8_t>({0, 100})));
  CHECK(!agree(integers, bytesOf<int8_t>({-1, 100}), bytesOf<int8_t>({-1, 102})));
}

TEST_CASE("a range fills a buffer with all of its values and no others") {
  Buffer buffer{.name = "i",
                .element = DType::Int8,
                .size = 200,
                .fill = Buffer::Fill::Range,
                .low = -2,
                .high = 3};
  std::string bytes = makeContents(buffer);
  CHECK(std::set<int8_t>(bytes.begin(), bytes.end()) == std::set<int8_t>{-2, -1, 0, 1, 2});
}
