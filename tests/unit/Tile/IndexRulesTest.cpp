// Checks each rule of the index analysis against brute force. Operands are small tiles of narrow
// integers, built from runs near zero and near the ends of the type, so that negative values and
// overflow are common. A rule is given all that is true of them, and must conclude nothing false.

#include "Tile/Analysis/IndexRules.h"

#include "Tile/IR/TileDialect.h"

#include <catch2/catch.hpp>

using namespace mlir;
using namespace tritonc::tile;

namespace {

constexpr int kTrials = 4000;

struct Tile {
  SmallVector<int64_t> shape;
  std::vector<APInt> elements = {};
  /// For pointers: the size of the pointee.
  int64_t unit = 1;
  bool isPointer = false;

  int64_t strideOf(size_t axis) const {
    return llvm::product_of(ArrayRef(shape).drop_front(axis + 1));
  }
  int64_t indexOf(int64_t flat, size_t axis) const { return flat / strideOf(axis) % shape[axis]; }
  int64_t size() const { return llvm::product_of(shape); }

  /// Whether each element is `step` more than the last, within runs of `run`.
  bool hasRuns(size_t axis, int64_t run, int64_t step) const {
    return run <= shape[axis] && llvm::all_of(llvm::seq(size()), [&](int64_t i) {
             return indexOf(i, axis) % run == 0 ||
                    elements[i] == elements[i - strideOf(axis)] + step;
           });
  }

  /// Of the elements that start runs of `run`.
  int64_t divisibility(size_t axis, int64_t run) const {
    int64_t least = kMaxDivisibility;
    for (int64_t i : llvm::seq(size()))
      if (indexOf(i, axis) % run == 0)
        least = std::min(least, divisibilityOf(elements[i].getSExtValue()));
    return least;
  }

  bool satisfies(const IndexFacts &facts) const {
    for (auto [axis, along] : llvm::enumerate(facts.axes))
      if (!hasRuns(axis, along.contiguity, unit) || !hasRuns(axis, along.constancy, 0) ||
          along.divisibility > divisibility(axis, along.contiguity))
        return false;
    return facts.axes.size() == shape.size() && facts.divisibility <= divisibility(0, 1) &&
           llvm::all_of(elements, [&](const APInt &e) { return facts.range.contains(e); });
  }

  std::string str() const {
    return fmt::format("{} {}", shape,
                       llvm::map_to_vector(elements, std::mem_fn(&APInt::getSExtValue)));
  }
};

class Fixture {
public:
  Fixture() : builder(UnknownLoc::get(&context), &context) {
    context.loadDialect<TileDialect>();
    builder.setInsertionPointToStart(&block);
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random() % limit); }

  Tile randomTile(unsigned bits, SmallVector<int64_t> shape = {4, 8}) {
    Tile tile{shape};
    int64_t axis = below(std::ssize(shape)), step = below(3) ? below(2) : below(5) - 2;
    int64_t run = below(3) ? int64_t{1} << below(4) : tile.size();
    int64_t alignment = int64_t{1} << below(6), bias = below(4) ? 0 : below(3) - 1;
    int64_t spread = int64_t{1} << below(5), centre = std::array{0, 0, -2, 128}[below(4)];
    std::map<int64_t, int64_t> starts;
    for (int64_t i : llvm::seq(tile.size())) {
      int64_t within = tile.indexOf(i, axis) % run;
      auto start =
          starts.try_emplace(run == tile.size() ? 0 : i - within * tile.strideOf(axis),
                             centre + (below(spread) - (centre ? 1 : 0)) * alignment + bias);
      tile.elements.push_back(APInt(64, start.first->second + within * step).trunc(bits));
    }
    return tile;
  }

  Tile randomPointers(int64_t unit) {
    Tile tile = randomTile(64);
    for (APInt &address : tile.elements)
      address *= unit;
    return {tile.shape, tile.elements, unit, true};
  }

  /// What is true of `tile`: all of it, but for some runs and ranges.
  IndexFacts measure(const Tile &tile) {
    IndexFacts facts = IndexFacts::unknown(typeOf(tile));
    facts.divisibility = tile.divisibility(0, 1);
    for (auto [axis, along] : llvm::enumerate(facts.axes)) {
      while (tile.hasRuns(axis, along.contiguity * 2, tile.unit) && below(12))
        along.contiguity *= 2;
      while (tile.hasRuns(axis, along.constancy * 2, 0) && below(12))
        along.constancy *= 2;
      along.divisibility = tile.divisibility(axis, along.contiguity);
      along.likelyContiguity = along.contiguity;
    }
    if (!tile.isPointer && below(4)) {
      facts.range = tile.elements[0];
      for (const APInt &element : tile.elements)
        facts.range = facts.range.unionWith(element);
    }
    return facts;
  }

  Type typeOf(const Tile &tile) {
    Type element =
        builder.getIntegerType(tile.isPointer ? tile.unit * 8 : tile.elements[0].getBitWidth());
    return RankedTensorType::get(tile.shape, tile.isPointer ? PointerType::get(element) : element);
  }

  /// Checks the rule of the op called `name`, which turns `operands` into `result`.
  void check(StringRef name, ArrayRef<Tile> operands, const Tile &result,
             ArrayRef<NamedAttribute> attributes = {}) {
    OperationState state(builder.getLoc(), name);
    state.addTypes(typeOf(result));
    state.addAttributes(attributes);
    SmallVector<IndexFacts> known;
    for (const Tile &operand : operands) {
      state.addOperands(block.addArgument(typeOf(operand), builder.getLoc()));
      known.push_back(measure(operand));
    }
    if (!result.satisfies(inferFacts(builder.create(state), known)))
      FAIL(fmt::format("{} of {} is {}", name.str(),
                       llvm::map_to_vector(operands, std::mem_fn(&Tile::str)), result.str()));
    ++checked;
  }

  /// A tile of `shape` whose element number `i` is `element(i)`.
  static Tile build(SmallVector<int64_t> shape, function_ref<APInt(int64_t)> element) {
    Tile tile{std::move(shape)};
    for (int64_t i : llvm::seq(tile.size()))
      tile.elements.push_back(element(i));
    return tile;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  ImplicitLocOpBuilder builder;
  Block block;
  std::mt19937 random{1};
  int checked = 0;
};

struct BinaryOp {
  const char *name;
  std::function<APInt(const APInt &, const APInt &)> apply;
  bool (*isDefined)(const APInt &, const APInt &) = [](const APInt &, const APInt &) {
    return true;
  };
};

bool canDivide(const APInt &a, const APInt &b) {
  return !b.isZero() && !(a.isMinSignedValue() && b.isAllOnes());
}

bool canShift(const APInt &a, const APInt &count) { return count.ult(a.getBitWidth()); }

const std::vector<BinaryOp> kBinaryOps = {
    {"arith.addi", std::plus()},
    {"arith.subi", std::minus()},
    {"arith.muli", std::multiplies()},
    {"arith.andi", std::bit_and()},
    {"arith.ori", std::bit_or()},
    {"arith.xori", std::bit_xor()},
    {"arith.minsi", llvm::APIntOps::smin},
    {"arith.maxsi", llvm::APIntOps::smax},
    {"arith.minui", llvm::APIntOps::umin},
    {"arith.maxui", llvm::APIntOps::umax},
    {"tile.mulhi", llvm::APIntOps::mulhu},
    {"arith.divsi", [](auto &a, auto &b) { return a.sdiv(b); }, canDivide},
    {"arith.divui", [](auto &a, auto &b) { return a.udiv(b); }, canDivide},
    {"arith.remsi", [](auto &a, auto &b) { return a.srem(b); }, canDivide},
    {"arith.remui", [](auto &a, auto &b) { return a.urem(b); }, canDivide},
    {"arith.shli", [](auto &a, auto &b) { return a.shl(b); }, canShift},
    {"arith.shrsi", [](auto &a, auto &b) { return a.ashr(b); }, canShift},
    {"arith.shrui", [](auto &a, auto &b) { return a.lshr(b); }, canShift},
};

} // namespace

TEST_CASE_METHOD(Fixture, "the rules of integer arithmetic are sound") {
  const BinaryOp &op = kBinaryOps[GENERATE(range<size_t>(0, kBinaryOps.size()))];
  while (checked < kTrials) {
    unsigned bits = std::array{3U, 8U, 8U, 64U}[below(4)];
    Tile a = randomTile(bits), b = randomTile(bits);
    if (llvm::all_of_zip(a.elements, b.elements, op.isDefined))
      check(op.name, {a, b},
            build(a.shape, [&](int64_t i) { return op.apply(a.elements[i], b.elements[i]); }));
  }
  CHECK(checked == kTrials);
}

TEST_CASE_METHOD(Fixture, "the rules of comparisons and choices are sound") {
  for (int trial = 0; trial < 5 * kTrials; ++trial) {
    unsigned bits = below(4) ? 8 : 3;
    Tile a = randomTile(bits), b = randomTile(bits), condition = randomTile(1);
    auto predicate = static_cast<arith::CmpIPredicate>(below(10));
    check("arith.cmpi", {a, b},
          build(a.shape,
                [&](int64_t i) {
                  return APInt(1,
                               arith::applyCmpPredicate(predicate, a.elements[i], b.elements[i]));
                }),
          builder.getNamedAttr("predicate", arith::CmpIPredicateAttr::get(&context, predicate)));
    check("arith.select", {condition, a, b}, build(a.shape, [&](int64_t i) {
            return (condition.elements[i].isOne() ? a : b).elements[i];
          }));
    IndexFacts either = IndexFacts::either(measure(a), measure(b));
    REQUIRE((a.satisfies(either) && b.satisfies(either)));
  }
}

TEST_CASE_METHOD(Fixture, "the rules of casts and pointers are sound") {
  for (int trial = 0; trial < kTrials; ++trial) {
    Tile a = randomTile(std::array{1U, 3U, 8U}[below(3)]), wide = randomTile(16);
    check("arith.extsi", a, build(a.shape, [&](int64_t i) { return a.elements[i].sext(32); }));
    check("arith.extui", a, build(a.shape, [&](int64_t i) { return a.elements[i].zext(32); }));
    check("arith.trunci", wide,
          build(a.shape, [&](int64_t i) { return wide.elements[i].trunc(3); }));

    Tile pointers = randomPointers(int64_t{1} << below(3)), moved = pointers;
    for (auto [address, offset] : llvm::zip(moved.elements, a.elements))
      address += offset.sext(64) * moved.unit;
    check("tile.addptr", {pointers, a}, moved);
    check("tile.ptr_cast", pointers, {a.shape, pointers.elements, int64_t{1} << below(3), true});
    check("tile.ptr_cast", pointers, {a.shape, pointers.elements});
  }
  CHECK(checked == 6 * kTrials);
}

TEST_CASE_METHOD(Fixture, "the rules of shapes are sound") {
  const std::vector<SmallVector<int64_t>> shapes = {{32}, {4, 8}, {8, 4}, {4, 1, 8}, {2, 8, 2}};
  for (int trial = 0; trial < kTrials; ++trial) {
    Tile any = randomTile(8, shapes[below(5)]), a = randomTile(8), b = randomTile(8);
    check("tile.reshape", any, {shapes[below(5)], any.elements});
    check("tile.transpose", a,
          build({8, 4}, [&](int64_t i) { return a.elements[i % 4 * 8 + i / 4]; }),
          builder.getNamedAttr("order", builder.getDenseI32ArrayAttr({1, 0})));
    check("tile.join", {a, b},
          build({4, 8, 2}, [&](int64_t i) { return (i % 2 ? b : a).elements[i / 2]; }));
    check("tile.gather", {a, randomTile(32)},
          build(a.shape, [&](int64_t) { return a.elements[below(32)]; }));

    Tile pairs = randomTile(8, {8, 2}), column = randomTile(8, {8, 1});
    check("tile.split", pairs,
          build({8}, [&](int64_t i) { return pairs.elements[2 * i + trial % 2]; }));
    check("tile.broadcast", column,
          build({8, 4}, [&](int64_t i) { return column.elements[i / 4]; }));

    int32_t start = static_cast<int32_t>(below(40)) - 20;
    check("tile.range", {}, build({8}, [&](int64_t i) { return APInt(32, start + i, true); }),
          builder.getNamedAttr("start", builder.getSI32IntegerAttr(start)));
  }
  CHECK(checked == 7 * kTrials);
}
