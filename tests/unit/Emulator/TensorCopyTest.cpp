// TMA's modes other than plain boxes, which AsynchronyTest.cpp has.

#include "TestKernel.h"

#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <numeric>

using Catch::Contains;
using tritonc::emulator::BoundTensorMap;
using tritonc::test::TestKernel;

/// Of 16 rows of 8 words.
static BoundTensorMap matrix(const std::string &type, unsigned boxRows) {
  return {.elementBytes = 4,
          .elementType = type,
          .extents = {8, 16},
          .strideBytes = {4, 32},
          .box = {8, boxRows}};
}

/// Moves 128 bytes from `in`, whose words count from 1, to the first four rows of `out`.
static TestKernel copy() {
  TestKernel kernel(R"(
    %leader = icmp eq i32 %tid, 0
    %barrier = add i32 %base, 512
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" "b,r"(i1 %leader, i32 %barrier)
    ptx "bar.sync 0;" ""()
    ptx "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 128;" "b,r"(i1 %leader, i32 %barrier)
    ptx "@$0 cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [$1], [$2, {0, 2}], [$3];" "b,r,l,r"(i1 %leader, i32 %base, ptr %inMap, i32 %barrier)
    ptx "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra again; }" "r"(i32 %barrier)
    ptx "@$0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [$1, {0, 0}], [$2];" "b,l,r"(i1 %leader, ptr %outMap, i32 %base)
    ptx "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ""())");
  std::iota(kernel.in.begin(), kernel.in.end(), 1);
  kernel.boundMaps = {matrix("u32", 4), matrix("u32", 4)};
  return kernel;
}

/// The first word of each of the first rows of `out`.
static std::vector<uint32_t> rowsAfter(TestKernel kernel, unsigned rows = 4) {
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  std::vector<uint32_t> firsts;
  for (unsigned row = 0; row < rows; ++row)
    firsts.push_back(kernel.out[size_t{8} * row]);
  return firsts;
}

TEST_CASE("four rows are gathered and scattered") {
  TestKernel kernel = copy()
                          .replacing("2d.shared", "2d.tile::gather4.shared")
                          .replacing("{0, 2}", "{4, 9, -1, 0, 3}");
  CHECK_THAT(kernel.run(), Contains("needs a box of one row"));
  kernel.boundMaps[0] = matrix("u32", 1);
  CHECK(rowsAfter(kernel) == std::vector<uint32_t>{77, 0, 5, 29});
  kernel = kernel.replacing("2d.global", "2d.tile::scatter4.global")
               .replacing("{0, 0}", "{0, 5, 1, 16, 2}");
  kernel.boundMaps[1] = matrix("u32", 1);
  CHECK(rowsAfter(kernel, 6) == std::vector<uint32_t>{0, 0, 29, 0, 0, 77});
}

TEST_CASE("a map may fill with NaN") {
  TestKernel kernel = copy().replacing("{0, 2}", "{0, 13}");
  kernel.boundMaps[0].fillsWithNan = true;
  CHECK_THAT(kernel.run(), Contains("can fill only floats"));
  kernel.boundMaps[0].elementType = "f32";
  std::vector<uint32_t> rows = rowsAfter(kernel);
  CHECK(rows[2] == 121);
  CHECK(std::isnan(std::bit_cast<float>(rows[3])));
}

TEST_CASE("a reduction combines a box with memory, and races with no other") {
  auto reducing = [](const std::string &operation, const std::string &type, uint32_t old) {
    TestKernel kernel =
        copy().replacing("async.bulk.tensor.2d.global.shared::cta",
                         "reduce.async.bulk.tensor.2d.global.shared::cta." + operation);
    kernel.blocks = 3;
    kernel.boundMaps[1].elementType = type;
    kernel.out.assign(kernel.out.size(), old);
    return kernel;
  };
  CHECK(rowsAfter(reducing("add", "", 100), 2) == std::vector<uint32_t>{151, 175});
  CHECK(rowsAfter(reducing("max", "s32", -1), 2) == std::vector<uint32_t>{17, 25});
  CHECK(rowsAfter(reducing("min", "u32", 20), 2) == std::vector<uint32_t>{17, 20});
  CHECK(rowsAfter(reducing("xor", "u32", 1), 2) == std::vector<uint32_t>{16, 24});
  TestKernel floats = reducing("add", "f32", std::bit_cast<uint32_t>(1.0F));
  floats.in[16] = std::bit_cast<uint32_t>(0.5F);
  REQUIRE_THAT(floats.run(), Catch::Equals(""));
  CHECK(std::bit_cast<float>(floats.out[0]) == 2.5F);
  CHECK(floats.printed.empty());
  CHECK_THAT(reducing("min", "f32", 0).run(),
             Contains("cannot do this reduction on a tensor map of f32"));
}

TEST_CASE("im2col follows a window across rows and images") {
  // Two images of 2 by 4 pixels. The corner takes -1 and 1 along a row, and -1 and 0 down.
  TestKernel kernel = copy()
                          .replacing("2d.shared::cta.global", "4d.shared::cta.global.im2col")
                          .replacing("{0, 2}], [$3]", "{0, 1, 0, 0}], [$3], {0, 1}");
  kernel.boundMaps[0] = {.elementBytes = 4,
                         .extents = {8, 4, 2, 2},
                         .strideBytes = {4, 32, 128, 256},
                         .box = {8, 4},
                         .traversals = {{-1, -1, 2}, {-1, -1, 1}}};
  CHECK(rowsAfter(kernel) == std::vector<uint32_t>{41, 0, 73, 0});
  CHECK(rowsAfter(kernel.replacing("{0, 1}", "{1, 1}")) == std::vector<uint32_t>{49, 65, 81, 97});
  CHECK_THAT(kernel.replacing("{0, 1, 0, 0}", "{0, 3, 0, 0}").run(),
             Contains("starts outside its map's corners"));
  CHECK_THAT(kernel.replacing(".im2col", "").replacing(", {0, 1};", ";").run(),
             Contains("has a tensor map for im2col"));
  kernel.boundMaps[0].traversals[0].step = 9;
  CHECK_THAT(kernel.run(), Contains("has a step of 9"));
  kernel.boundMaps[0].traversals[0].lower = -129;
  CHECK_THAT(kernel.run(), Contains("has the corners -129 and -1"));
  kernel.boundMaps[0].traversals.pop_back();
  CHECK_THAT(kernel.run(), Contains("needs corners"));
}
