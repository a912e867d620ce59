#include "Plan/HostExpr.h"

#include "Numerics/FloatFormat.h"
#include "Plan/HostFacts.h"
#include "Plan/PlanJson.h"
#include "tritonc/Launcher/Arithmetic.h"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

using namespace tritonc;
using Kind = HostExpr::Kind;

static int64_t evaluate(Kind kind, int64_t a, int64_t b) {
  return HostExpr::make(kind, {HostExpr::argument(0), HostExpr::argument(1)})
      .evaluate({.arguments = {a, b}});
}

TEST_CASE("arithmetic saturates and is total") {
  CHECK(evaluate(Kind::Add, INT64_MAX, 1) == INT64_MAX);
  CHECK(evaluate(Kind::Sub, -2, INT64_MAX) == INT64_MIN);
  CHECK(evaluate(Kind::Sub, 0, INT64_MIN) == INT64_MAX);
  CHECK(evaluate(Kind::Mul, INT64_MAX, -2) == INT64_MIN);
  CHECK(evaluate(Kind::Div, 7, 0) == 0);
  CHECK(evaluate(Kind::Div, INT64_MIN, -1) == INT64_MAX);
  CHECK(evaluate(Kind::ShiftLeft, 1, 200) == INT64_MAX);
}

TEST_CASE("each division rounds its own way") {
  CHECK(evaluate(Kind::Div, -7, 2) == -3);
  CHECK(evaluate(Kind::Rem, -7, 2) == -1);
  CHECK(evaluate(Kind::FloorDiv, -7, 2) == -4);
  CHECK(evaluate(Kind::CeilDiv, 7, 2) == 4);
  CHECK(evaluate(Kind::CeilDiv, 0, 2) == 0);
}

TEST_CASE("folding keeps the value") {
  for (auto kind = Kind::Add; kind <= Kind::Or; kind = Kind(int(kind) + 1)) {
    if (kind == Kind::BitLength)
      continue;
    for (int64_t a : {-3, -1, 0, 1, 2})
      for (int64_t b : {-3, -1, 0, 1, 2}) {
        HostValues values{.arguments = {a, b}};
        int64_t expected = evaluate(kind, a, b);
        CHECK(HostExpr::make(kind, {a, HostExpr::argument(1)}).evaluate(values) == expected);
        CHECK(HostExpr::make(kind, {HostExpr::argument(0), b}).evaluate(values) == expected);
        CHECK(HostExpr::make(kind, {a, b}).asConstant() == expected);
      }
  }
}

TEST_CASE("a conjunction has each term once") {
  HostExpr n = HostExpr::argument(0);
  HostExpr guard = both(multipleOf(n + 1, 16), less(0, n));
  CHECK(both(both(1, guard), guard).str({"n"}) == "(n + 1) % 16 == 0 && 0 < n");
}

TEST_CASE("facts claim only what follows from them") {
  HostExpr a = HostExpr::argument(0), b = HostExpr::argument(1);
  const HostFacts::Range ranges[] = {{-5, -2}, {-3, 4}, {0, 0}, {0, 1}, {2, 6}};
  for (auto kind = Kind::Add; kind <= Kind::BitXor; kind = Kind(int(kind) + 1)) {
    if (kind == Kind::Select)
      continue;
    bool isUnary = kind == Kind::BitLength || kind == Kind::Not;
    HostExpr expr = HostExpr::make(kind, isUnary ? std::vector{a} : std::vector{a, b});
    for (auto first : ranges)
      for (auto second : ranges) {
        HostFacts facts;
        facts.bound(a, first);
        facts.bound(b, second);
        for (int64_t x = first.min; x <= first.max; ++x)
          for (int64_t y = second.min; y <= second.max; ++y) {
            CAPTURE(kind, x, y);
            int64_t value = expr.evaluate({{x, y}});
            REQUIRE(facts.listValues(expr).contains(value));
            REQUIRE(facts.simplify(expr).evaluate({{x, y}}) == value);
            REQUIRE(facts.canHold(equal(expr, value)));
          }
      }
  }
  HostFacts facts;
  facts.assume(lessEqual(a, 64));
  CHECK(facts.findTruth(less(a, 256)) == true);
  CHECK(!facts.canHold(both(either(less(100, a), less(b, 0)), less(3, b))));
}

TEST_CASE("the launcher's arithmetic is the same") {
  const std::pair<Kind, int64_t (*)(int64_t, int64_t)> operators[] = {
      {Kind::Add, trc_add},       {Kind::Sub, trc_sub},           {Kind::Mul, trc_mul},
      {Kind::Div, trc_div},       {Kind::Rem, trc_rem},           {Kind::Min, trc_min},
      {Kind::Max, trc_max},       {Kind::FloorDiv, trc_floordiv}, {Kind::CeilDiv, trc_cdiv},
      {Kind::BitAnd, trc_bitand}, {Kind::ShiftLeft, trc_shl}};
  const int64_t values[] = {INT64_MIN, INT64_MIN + 1, -64, -7, -2, -1, 0, 1, 2, 7, 62, 63,
                            64,        INT64_MAX};
  for (int64_t a : values) {
    CHECK(trc_bit_length(a) == HostExpr::make(Kind::BitLength, {a}).value());
    for (int64_t b : values) {
      for (auto [kind, inC] : operators) {
        CAPTURE(kind, a, b);
        CHECK(inC(a, b) == evaluate(kind, a, b));
      }
    }
  }
}

TEST_CASE("the launcher rounds scalars as kernels do") {
  using enum numerics::FloatFormat;
  const std::pair<numerics::FloatFormat, int64_t (*)(float)> formats[] = {
      {F16, trc_fp16},   {BF16, trc_bf16},        {E4M3FN, trc_fp8e4nv},
      {E5M2, trc_fp8e5}, {E4M3FNUZ, trc_fp8e4b8}, {E5M2FNUZ, trc_fp8e5b16}};
  for (auto [format, narrow] : formats) {
    // Every tie of every format, with the floats on both sides of it.
    for (uint32_t high = 0; high < 1U << 20; ++high) {
      for (uint32_t bits : {(high << 12) - 1, high << 12, (high << 12) + 1}) {
        auto value = std::bit_cast<float>(bits);
        uint64_t got = narrow(value);
        if (std::isnan(value) ? !std::isnan(decode(format, got)) : got != encode(format, value))
          FAIL("format " << int(format) << " gives " << got << " for " << value);
      }
    }
  }
}

TEST_CASE("an entry point survives JSON") {
  HostExpr n = HostExpr::argument(1);
  EntryPoint entry{.symbol = "k", .label = "fast", .guard = both(multipleOf(n, 16), less(0, n))};
  entry.parameters = {ForwardedArgument{1}, ComputedArgument{n * HostExpr::gridSize(2), 64},
                      TensorMap{2, HostExpr::argument(0), {n, 8}, {n * 2}, {64, 8}, 128}};
  entry.grid[0] = minimum(HostExpr::gridSize(0), HostExpr::multiprocessors());
  entry.blockThreads = 384, entry.clusterBlocks = 2, entry.sharedBytes = 1 << 17;
  EntryPoint copy = entryPointFromJson(toJson(entry));
  CHECK(toJson(copy).dump() == toJson(entry).dump());
  CHECK((copy.guard == entry.guard && copy.grid == entry.grid));
  CHECK(toJson(entry.guard, {"x", "n"}).dump() ==
        R"(["and",["eq",["rem","n",16],0],["lt",0,"n"]])");
}
