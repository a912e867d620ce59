// Numeric conversions that the lowering builds from bit operations, against the numerics library.

#include "LoweredKernel.h"

#include "Numerics/FloatFormat.h"

#include "llvm/Support/MathExtras.h"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <random>

using namespace tritonc;
using namespace tritonc::test;
using numerics::FloatFormat;
using Elements = LoweredKernel::Elements;

namespace {
struct Real {
  const char *name;
  FloatFormat format;
};

/// `op` with a constant, on integers of `bits` bits.
struct Step {
  std::string op;
  int64_t constant;

  uint64_t apply(uint64_t value, unsigned bits) const {
    if (op == "shrsi")
      value = llvm::SignExtend64(value, bits) >> constant;
    else if (op == "shrui")
      value >>= constant;
    else if (op == "shli")
      value <<= constant;
    else
      value = op == "andi" ? value & constant : value - constant;
    return value & llvm::maxUIntN(bits);
  }
};
} // namespace

static constexpr Real kWide[] = {{"f16", FloatFormat::F16},
                                 {"bf16", FloatFormat::BF16},
                                 {"f32", FloatFormat::F32},
                                 {"f64", FloatFormat::F64}};
static constexpr Real kNarrow[] = {{"f8E4M3FN", FloatFormat::E4M3FN},
                                   {"f8E5M2", FloatFormat::E5M2},
                                   {"f8E4M3FNUZ", FloatFormat::E4M3FNUZ},
                                   {"f8E5M2FNUZ", FloatFormat::E5M2FNUZ}};

/// One warp's tile, with 16 neighbours in each thread.
static TileType tileOf(unsigned bits) {
  return {{512}, blockedLayout({512}, 0, 16, {32, 1}), bits};
}

/// Stores the float tile `%y` and gives its elements.
static Elements finish(LoweredKernel &kernel, const Real &real) {
  TileType type = tileOf(bitWidth(real.format));
  kernel.add(fmt::format("%bits = arith.bitcast %y : {} to {}", type.text(real.name), type.text()));
  kernel.store("%bits", type);
  return kernel.run()[0];
}

TEST_CASE("bit fields convert exactly") {
  auto [bits, steps] = GENERATE(table<unsigned, std::vector<Step>>({
      {8, {}},
      {8, {{"andi", 15}}},
      {8, {{"shrui", 4}}},
      {8, {{"shrsi", 4}}},
      {8, {{"shli", 4}, {"shrsi", 4}}},
      {8, {{"shrsi", 2}, {"andi", 3}}},
      {8, {{"shrsi", 4}, {"andi", 63}}},
      {8, {{"andi", 15}, {"subi", 8}}},
      {16, {{"shrui", 6}, {"andi", 127}}},
      {32, {{"shrsi", 12}, {"andi", 15}, {"subi", 1001}}},
      {32, {{"shrsi", 28}}},
  }));
  const Real &real = kWide[GENERATE(0, 1, 2)];
  bool isSigned = GENERATE(false, true);

  TileType type = tileOf(bits);
  Elements elements(type.size());
  std::mt19937 random;
  for (uint64_t &element : elements)
    element = random() & llvm::maxUIntN(bits);
  LoweredKernel kernel("sm_90", 1);
  kernel.load("%x0", type, elements);
  for (unsigned number = 0; number < steps.size(); ++number) {
    kernel.add(fmt::format("%c{0} = arith.constant dense<{1}> : {2}\n"
                           "%x{3} = arith.{4} %x{0}, %c{0} : {2}",
                           number, steps[number].constant, type.text(), number + 1,
                           steps[number].op));
    for (uint64_t &element : elements)
      element = steps[number].apply(element, bits);
  }
  kernel.add(fmt::format("%y = arith.{}itofp %x{} : {} to {}", isSigned ? 's' : 'u', steps.size(),
                         type.text(), type.text(real.name)));
  for (uint64_t &element : elements)
    element = encodeInteger(real.format, isSigned ? llvm::SignExtend64(element, bits) : element,
                            isSigned);
  INFO(kernel.text());
  CHECK((finish(kernel, real) == elements));
}

static void checkCast(const char *chip, const Real &from, const Real &to, bool towardZero,
                      const Elements &elements) {
  TileType type = tileOf(bitWidth(from.format));
  LoweredKernel kernel(chip, 1);
  kernel.load("%codes", type, elements);
  kernel.add(fmt::format("%x = arith.bitcast %codes : {0} to {1}\n"
                         "%y = tile.float_cast %x {{rounding = {2:d} : i32}} : ({1}) -> {3}",
                         type.text(), type.text(from.name), towardZero, type.text(to.name)));
  INFO(chip << "\n" << kernel.text());
  Elements results = finish(kernel, to);
  auto rounding = towardZero ? numerics::Rounding::TowardZero : numerics::Rounding::NearestEven;
  for (size_t index = 0; index < elements.size(); ++index) {
    uint64_t expected = convert(from.format, to.format, elements[index], rounding);
    bool bothNaN =
        std::isnan(decode(to.format, expected)) && std::isnan(decode(to.format, results[index]));
    if (results[index] != expected && !bothNaN)
      FAIL(fmt::format("{}: {} {:#x} to {} gave {:#x}, not {:#x}", chip, from.name, elements[index],
                       to.name, results[index], expected));
  }
}

TEST_CASE("every fp8 code widens exactly") {
  Elements codes(512);
  for (size_t index = 0; index < codes.size(); ++index)
    codes[index] = index % 256;
  checkCast(GENERATE("sm_80", "sm_90"), kNarrow[GENERATE(0, 1, 2, 3)], kWide[GENERATE(0, 1)], false,
            codes);
}

TEST_CASE("a narrowing cast rounds once") {
  const Real &from = kWide[GENERATE(0, 1, 2, 3)];
  const Real &to = GENERATE(kNarrow[0], kNarrow[1], kNarrow[2], kWide[0], kWide[1]);
  // Values of the narrow format, the midpoints between them, and the neighbours of both.
  Elements elements = {encode(from.format, INFINITY), encode(from.format, -1e30)};
  std::mt19937 random;
  while (elements.size() < 512) {
    uint64_t code = random();
    double value = (decode(to.format, code) + decode(to.format, code + random() % 2)) / 2;
    elements.push_back((encode(from.format, value) + random() % 3 - 1) &
                       llvm::maxUIntN(bitWidth(from.format)));
  }
  checkCast("sm_80", from, to, /*towardZero=*/true, elements);
  checkCast("sm_80", from, to, /*towardZero=*/false, elements);
  checkCast("sm_90", from, to, /*towardZero=*/false, elements);
}
