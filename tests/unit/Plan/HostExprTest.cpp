#include "tritonc/Plan/HostExpr.h"

#include <catch2/catch.hpp>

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
