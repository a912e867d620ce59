// The lowerings that move elements between threads, on seeded random layouts in the emulator.

#include "LoweredKernel.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <random>

using namespace tritonc;
using namespace tritonc::test;
using Elements = LoweredKernel::Elements;

namespace {
class Dice {
public:
  explicit Dice(unsigned seed) : engine(seed), warpBits(below(4)) {}

  unsigned below(unsigned limit) { return engine() % limit; }
  LoweredKernel kernel() { return {below(2) ? "sm_80" : "sm_90", 1U << warpBits}; }

  /// Places the bits `left` in random order. One lane or warp bit in six holds copies.
  BitMatrix place(unsigned count, uint32_t &left) {
    BitMatrix columns;
    while (columns.size() < count) {
      uint32_t bit = 0;
      for (bool copies = below(6) == 0; !copies && left && !bit;)
        bit = left & 1U << below(20);
      left &= ~bit;
      columns.append(bit);
    }
    return columns;
  }

  Layout layout(unsigned indexBits) {
    uint32_t left = (1U << indexBits) - 1;
    return {indexBits, place(5, left), place(warpBits, left)};
  }

  /// Of rank 3, with a few registers for each thread.
  TileType tile() {
    unsigned indexBits = 3 + below(7 + warpBits);
    std::vector<int64_t> shape(3, 1);
    for (unsigned bit = 0; bit < indexBits; ++bit)
      shape[std::min(below(4), 2U)] *= 2;
    std::swap(shape[2], shape[below(3)]);
    return {shape, layout(indexBits), 8U << below(4)};
  }

  Elements elements(const TileType &type) {
    Elements result(type.size());
    for (uint64_t &element : result)
      element = engine() & llvm::maxUIntN(type.bits);
    return result;
  }

private:
  std::mt19937_64 engine;
  unsigned warpBits;
};
} // namespace

static constexpr unsigned kSeeds = 150;

static void checkConversion(LoweredKernel kernel, const TileType &from, const Layout &layout,
                            const Elements &elements) {
  TileType to{from.shape, layout, from.bits};
  kernel.load("%x", from, elements);
  kernel.add(fmt::format("%y = tilegpu.convert_layout %x : ({}) -> {}", from.text(), to.text()));
  kernel.store("%y", to);
  INFO(kernel.text());
  CHECK((kernel.run()[0] == elements));
}

TEST_CASE("a conversion between any two layouts keeps every element") {
  Dice dice(GENERATE(range(0U, kSeeds)));
  TileType from = dice.tile();
  checkConversion(dice.kernel(), from, dice.layout(from.layout.indexBits), dice.elements(from));
}

TEST_CASE("a conversion that keeps the warps keeps every element") {
  Dice dice(GENERATE(range(0U, kSeeds)));
  TileType from = dice.tile();
  Layout to = from.layout;
  uint32_t left = to.registerMask() | to.lanes.reachedBits();
  to.lanes = dice.place(5, left);
  checkConversion(dice.kernel(), from, to, dice.elements(from));
}

TEST_CASE("a large conversion goes in rounds") {
  TileType from{{128, 128}, blockedLayout({128, 128}, 1, 2, {32, 8}), 64};
  unsigned run = GENERATE(1, 16);
  checkConversion({"sm_90", 8}, from, blockedLayout({128, 128}, 0, run, {32, 8}),
                  Dice(0).elements(from));
}

TEST_CASE("a reduction in any layout sums each line") {
  Dice dice(GENERATE(range(0U, kSeeds)));
  TileType source = dice.tile();
  unsigned axis = dice.below(3);
  AxisBits bits(source.shape, axis);
  BitMatrix toResult = dropBits(source.layout.indexBits, bits.mask());
  TileType result = source;
  result.shape.erase(result.shape.begin() + axis);
  result.layout = source.layout.mapped(toResult, source.layout.indexBits - bits.count);

  Elements elements = dice.elements(source);
  Elements expected(result.size());
  for (auto [index, element] : llvm::enumerate(elements))
    expected[toResult(index)] = (expected[toResult(index)] + element) & llvm::maxUIntN(source.bits);

  LoweredKernel kernel = dice.kernel();
  kernel.load("%x", source, elements);
  kernel.add(fmt::format(R"(%y = tile.reduce %x {{axis = {0} : i32}} : ({1}) -> {2} {{
                            ^bb0(%a: {3}, %b: {3}):
                              %sum = arith.addi %a, %b : {3}
                              tile.yield %sum : {3}
                            }})",
                         axis, source.text(), result.text(), source.element()));
  kernel.store("%y", result);
  INFO(kernel.text());
  CHECK((kernel.run()[0] == expected));
}

TEST_CASE("a scan in any layout keeps the order of its axis") {
  Dice dice(GENERATE(range(0U, kSeeds)));
  TileType type = dice.tile();
  unsigned axis = dice.below(3);
  bool reverse = dice.below(2);
  AxisBits bits(type.shape, axis);

  // The pair (m, c) is the function x -> m * x + c, and composition does not commute.
  Elements factors = dice.elements(type);
  Elements addends = dice.elements(type);
  for (uint64_t &factor : factors)
    factor |= 1;
  Elements expected = addends;
  uint32_t flip = reverse ? bits.mask() : 0;
  for (uint32_t place = 0; place < type.size(); ++place) {
    if (!bits.coordinate(place))
      continue;
    uint32_t index = place ^ flip;
    uint64_t before = expected[(place - bits.index(1)) ^ flip];
    expected[index] = (before * factors[index] + addends[index]) & llvm::maxUIntN(type.bits);
  }

  LoweredKernel kernel = dice.kernel();
  kernel.load("%m", type, factors);
  kernel.load("%c", type, addends);
  kernel.add(fmt::format(
      R"(%y:2 = tile.scan %m, %c {{axis = {0} : i32{1}}} : ({2}, {2}) -> ({2}, {2}) {{
         ^bb0(%m0: {3}, %c0: {3}, %m1: {3}, %c1: {3}):
           %factor = arith.muli %m0, %m1 : {3}
           %scaled = arith.muli %c0, %m1 : {3}
           %addend = arith.addi %scaled, %c1 : {3}
           tile.yield %factor, %addend : {3}, {3}
         }})",
      axis, reverse ? ", reverse" : "", type.text(), type.element()));
  kernel.store("%y#1", type);
  INFO(kernel.text());
  CHECK((kernel.run()[0] == expected));
}
