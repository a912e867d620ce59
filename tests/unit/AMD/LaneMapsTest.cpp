#include "AMD/Emulation/LaneMaps.h"

#include "llvm/ADT/StringRef.h"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

namespace tritonc {
extern const std::string_view laneMaps;
} // namespace tritonc

using namespace tritonc::amd::emulation;

/// From a name such as `v_mfma_f32_32x32x8_f16`.
static LaneMap laneMapOf(const std::string &architecture, llvm::StringRef name) {
  using enum Architecture;
  static const std::map<std::string, Architecture> architectures = {
      {"cdna2", Cdna2}, {"cdna3", Cdna3}, {"rdna3", Rdna3}, {"rdna4", Rdna4}};
  LaneMap map{architectures.at(architecture), name.contains("32x32") ? 32U : 16U, 0, 8};
  name.substr(name.find('x') + strlen("x16x")).consumeInteger(10, map.depth);
  for (unsigned bits : {16, 32, 64})
    if (name.ends_with("f" + std::to_string(bits)))
      map.factorBits = bits;
  return map;
}

TEST_CASE("lane maps are those of AMD's matrix instruction calculator") {
  nlohmann::json instructions = nlohmann::json::parse(tritonc::laneMaps)["instructions"];
  REQUIRE(instructions.size() == 20);
  for (const nlohmann::json &expected : instructions) {
    CAPTURE(expected["architecture"], expected["instruction"]);
    LaneMap map = laneMapOf(expected["architecture"], expected["instruction"].get<std::string>());
    nlohmann::json a, b, d;
    for (unsigned lane = 0; lane < waveSizeOf(map.architecture); ++lane) {
      for (unsigned i = 0; i < map.factorElements(); ++i) {
        a[lane][i] = {lane % map.side, map.depthOf(lane, i)};
        b[lane][i] = {map.depthOf(lane, i), lane % map.side};
      }
      for (unsigned i = 0; i < map.sumElements(); ++i)
        d[lane][i] = {map.rowOf(lane, i), lane % map.side};
    }
    CHECK((a == expected["A"]));
    CHECK((b == expected["B"]));
    CHECK((d == expected["D"]));
  }
}
