// Properties of the layout algebra on random shapes, each against plain arithmetic on coordinates.

#include "Layout/Layout.h"

#include <catch2/catch.hpp>

#include <bit>
#include <numeric>
#include <random>
#include <set>

using namespace tritonc;

namespace {

using Sides = std::vector<int64_t>;

struct Random {
  std::mt19937 engine{1};

  unsigned below(unsigned end) { return engine() % end; }
  unsigned powerOfTwo(unsigned maxBits) { return 1U << below(maxBits + 1); }

  Sides shape(unsigned maxBits = 10) {
    Sides sides(1 + below(3));
    for (int64_t &side : sides) {
      side = powerOfTwo(maxBits);
      maxBits -= std::countr_zero(uint64_t(side));
    }
    std::shuffle(sides.begin(), sides.end(), engine);
    return sides;
  }

  BitMatrix matrix(unsigned bits) {
    BitMatrix result;
    for (unsigned bit = 0; bit < bits; ++bit)
      result.append(below(1U << bits));
    return result;
  }
};

void forRandomCases(llvm::function_ref<void(Random &)> check) {
  Random random;
  for (int number = 0; number < 300; ++number) {
    CAPTURE(number);
    check(random);
  }
}

uint32_t countOf(Shape shape) {
  return std::accumulate(shape.begin(), shape.end(), 1U, std::multiplies<>());
}

Sides coordinatesOf(Shape shape, uint32_t index) {
  Sides coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    coordinates[axis] = index % shape[axis];
  return coordinates;
}

/// Coordinates wrap around, as those of a broadcast do.
uint32_t indexOf(Shape shape, const Sides &coordinates) {
  uint32_t index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    index = index * shape[axis] + coordinates[axis] % shape[axis];
  return index;
}

bool holdsBelow(uint32_t end, llvm::function_ref<bool(uint32_t)> property) {
  return llvm::all_of(llvm::seq(end), property);
}

} // namespace

TEST_CASE("matrices are linear, compose, and invert exactly when they permute") {
  forRandomCases([](Random &random) {
    unsigned bits = random.below(7);
    BitMatrix f = random.matrix(bits);
    BitMatrix g = random.matrix(bits);
    uint32_t other = random.below(1U << bits);
    std::set<uint32_t> images;
    CHECK(holdsBelow(1U << bits, [&](uint32_t x) {
      images.insert(f(x));
      return f(x ^ other) == (f(x) ^ f(other)) && f.after(g)(x) == f(g(x)) &&
             f(x & f.ignoredBits()) == 0 && (f(x) & ~f.reachedBits()) == 0;
    }));
    std::optional<BitMatrix> inverse = f.inverse();
    REQUIRE(inverse.has_value() == (images.size() == 1U << bits));
    if (inverse) {
      CHECK(inverse->after(f) == BitMatrix::identity(bits));
      CHECK(f.after(*inverse) == BitMatrix::identity(bits));
    }
  });
}

TEST_CASE("index maps agree with transposes and broadcasts of coordinates") {
  forRandomCases([](Random &random) {
    Sides shape = random.shape();
    std::vector<int32_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random.engine);
    auto permuted = [&](const Sides &values) {
      Sides result;
      for (int32_t axis : order)
        result.push_back(values[axis]);
      return result;
    };
    Sides narrow = shape;
    for (int64_t &side : narrow)
      side = random.below(2) ? side : 1;

    BitMatrix transpose = transposeBits(shape, order);
    BitMatrix toSource = dropBits(indexBitsOf(shape), broadcastBits(narrow, shape));
    unsigned axis = random.below(shape.size());
    CHECK(holdsBelow(countOf(shape), [&](uint32_t index) {
      Sides at = coordinatesOf(shape, index);
      return transpose(index) == indexOf(permuted(shape), permuted(at)) &&
             toSource(index) == indexOf(narrow, at) &&
             AxisBits(shape, axis).coordinate(index) == at[axis];
    }));
  });
}

TEST_CASE("a blocked layout holds every element equally often, in runs") {
  forRandomCases([](Random &random) {
    Sides shape = random.shape(12);
    unsigned axis = random.below(shape.size());
    unsigned run = random.powerOfTwo(4);
    Threads threads{32U << random.below(2), random.powerOfTwo(3)};
    Layout layout = blockedLayout(shape, axis, run, threads);
    REQUIRE(layout.isValid());

    uint32_t count = countOf(shape);
    uint32_t threadCount = threads.warpSize * threads.warps;
    CHECK(layout.registerCount() == std::max(count / threadCount, 1U));
    CHECK(layout.runLength(AxisBits(shape, axis)) >=
          std::min({run, unsigned(shape[axis]), layout.registerCount()}));

    std::vector<unsigned> copies(count);
    BitMatrix registers = layout.registers();
    CHECK(holdsBelow(threadCount * layout.registerCount(), [&](uint32_t place) {
      uint32_t number = place / threadCount;
      uint32_t index = registers(number) ^ layout.lanes(place % threads.warpSize) ^
                       layout.warps(place % threadCount / threads.warpSize);
      ++copies.at(index);
      return layout.registerOf(index) == number;
    }));
    CHECK(copies == std::vector<unsigned>(count, std::max(threadCount / count, 1U)));

    uint32_t dropped = AxisBits(shape, random.below(shape.size())).mask();
    unsigned left = layout.indexBits - std::popcount(dropped);
    CHECK(layout.mapped(dropBits(layout.indexBits, dropped), left).isValid());
  });
}

TEST_CASE("a shared layout is a permutation of whole chunks without bank conflicts") {
  forRandomCases([](Random &random) {
    unsigned bytes = random.powerOfTwo(2);
    SharedLayout layout{random.below(2), 16U << random.below(4)};
    int64_t width = layout.panelBytes / bytes;
    Sides shape(2, 8 * random.powerOfTwo(3));
    int64_t lines = shape[0];
    shape[layout.innerAxis] = width * random.powerOfTwo(1);
    BitMatrix plain = layout.plainOffsets(shape, bytes);
    BitMatrix swizzled = layout.offsets(shape, bytes);
    REQUIRE(swizzled.inverse());

    auto at = [&](int64_t line, int64_t column) {
      return indexOf(shape, layout.innerAxis ? Sides{line, column} : Sides{column, line});
    };
    CHECK(holdsBelow(countOf(shape), [&](uint32_t number) {
      int64_t line = number % lines;
      int64_t column = number / lines;
      std::set<uint32_t> banks;
      for (int64_t other = 0; other < 8; ++other)
        banks.insert(swizzled(at(line ^ other, column)) * bytes / 16 % 8);
      uint32_t index = at(line, column);
      uint32_t moved = (plain(index) ^ swizzled(index)) * bytes;
      return plain(index) == (column / width * lines + line) * width + column % width &&
             moved % 16 == 0 && moved < layout.panelBytes && banks.size() == 8;
    }));
  });
}

TEST_CASE("a box lands in consecutive bytes") {
  forRandomCases([](Random &random) {
    Sides shape = random.shape(12);
    unsigned axis = random.below(shape.size());
    SharedLayout layout{axis, 4 * unsigned(std::min<int64_t>(shape[axis], random.powerOfTwo(5)))};
    llvm::SmallVector<int64_t> box = layout.box(shape, 4);
    CHECK(*llvm::max_element(box) <= 256);
    BitMatrix offsets = layout.plainOffsets(shape, 4);
    CHECK(holdsBelow(countOf(box), [&](uint32_t index) {
      return offsets(indexOf(shape, coordinatesOf(box, index))) < countOf(box);
    }));
  });
}
