// `tcgen05.mma`, `.cp` and `.commit`. Swizzled and transposed factors are checked against Triton's
// code, by benchmarks/blackwell-check.

#include "TestKernel.h"

#include "Numerics/FloatFormat.h"

#include <catch2/catch.hpp>
#include <fmt/format.h>

using Catch::Contains;
using Catch::StartsWith;
using tritonc::numerics::FloatFormat;
using tritonc::test::TestKernel;

static const std::string notAwaited = "error: asynchronous operation not awaited";

// A block's shared memory is a copy of its part of `in`. It holds matrices of rows of 32 bytes, in
// unswizzled groups of 8 rows, and then 32 rows of 16 bytes for scales.
constexpr unsigned leftStart = 0, rightStart = 4096, scalesStart = 5120, blockBytes = 8192;
/// Its bits for N = 16 and M = 128, for sums of f32, and for scales of ue8m0.
constexpr uint32_t shape = 2 << 17 | 8 << 24, singleSums = 1 << 4, powerScales = 1 << 23;

static constexpr uint32_t types(unsigned a, unsigned b) { return a << 7 | b << 10; }

/// Thread `t` writes columns 8 to 15 of lane `t` to `out`.
static TestKernel product(const std::string &kind = "f16", uint32_t descriptor = shape | singleSums,
                          unsigned blocks = 1) {
  std::string body = R"(
    %first = icmp ult i32 %tid, 32
    %leader = icmp eq i32 %tid, 0
    %both = or i32 %tid, %block
    %issues = icmp eq i32 %both, 0
    %signal = add i32 %base, 8192
    %result = getelementptr i8, ptr addrspace(3) @shared, i32 8200
    ptx "@$0 tcgen05.alloc.GROUP.sync.aligned.shared::cta.b32 [$1], 64;" "b,r"(i1 %first, ptr addrspace(3) %result)
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" "b,r"(i1 %leader, i32 %signal)
    %before = mul i32 %block, 128
    %index = add i32 %before, %tid
    %from = getelementptr <16 x i32>, ptr addrspace(1) %in, i32 %index
    %x = load <16 x i32>, ptr addrspace(1) %from, align 4
    %part = getelementptr <16 x i32>, ptr addrspace(3) @shared, i32 %tid
    store <16 x i32> %x, ptr addrspace(3) %part
    ptx "fence.proxy.async;" ""()
    ptx "barrier.cluster.arrive; barrier.cluster.wait; // filled" ""()
    %memory = load i32, ptr addrspace(3) %result
    %start = call i64 asm "bfe.u64 $0, $1, 4, 14;", "=l,r"(i32 %base)
    %a = add i64 %start, u0x401000080000
    %b = add i64 %a, 256
    %scales = add i64 %start, u0x400800000140
    ptx "// prepare" "b,r,l,l"(i1 %issues, i32 %memory, i64 %a, i64 %scales)
    ptx "@$0 tcgen05.mma.GROUP.kind::KIND [$1], $2, $3, $4, 0;" "b,r,l,l,r"(i1 %issues, i32 %memory, i64 %a, i64 %b, i32 BITS)
    ptx "// again" "b,r,l,l,r"(i1 %issues, i32 %memory, i64 %a, i64 %b, i32 BITS)
    ptx "@$0 tcgen05.commit.GROUP.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [$1], MASK;" "b,r"(i1 %issues, i32 %signal)
    ptx "{ .reg .pred p; wait: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra wait; }" "r"(i32 %signal)
    store i32 0, ptr addrspace(3) %part
    %lanes = and i32 %tid, 96
    %high = shl i32 %lanes, 16
    %mine = add i32 %memory, %high
    %to = getelementptr <8 x i32>, ptr addrspace(1) %out, i32 %index
    ptx "{ .reg .b32 r<8>; tcgen05.ld.sync.aligned.32x32b.x8.b32 {r0, r1, r2, r3, r4, r5, r6, r7}, [$0 + 8]; st.global.v4.b32 [$1], {r0, r1, r2, r3}; st.global.v4.b32 [$1 + 16], {r4, r5, r6, r7}; }" "r,l"(i32 %mine, ptr addrspace(1) %to)
    ptx "tcgen05.wait::ld.sync.aligned;" ""()
    ptx "barrier.cluster.arrive; barrier.cluster.wait; // read" ""()
    ptx "@$0 tcgen05.dealloc.GROUP.sync.aligned.b32 $1, 64;" "b,r"(i1 %first, i32 %memory))";
  for (const auto &[name, value] :
       {std::pair<std::string, std::string>{"GROUP", fmt::format("cta_group::{}", blocks)},
        {"KIND", kind},
        {"BITS", std::to_string(descriptor)},
        {"MASK", blocks == 2 ? "3" : "1"}})
    for (size_t at = 0; (at = body.find(name)) != std::string::npos;)
      body.replace(at, name.size(), value);
  TestKernel kernel(body);
  kernel.threads = 128;
  kernel.blocks = kernel.clusterBlocks = blocks;
  kernel.sharedBytes = blockBytes + 16;
  kernel.in.resize(blocks * blockBytes / 4);
  kernel.out.resize(size_t{blocks} * 128 * 8);
  return kernel;
}

static int leftValue(unsigned row, unsigned k) {
  return static_cast<int>((row * 3 + row / 7 + k * k) % 7) - 3;
}
static int rightValue(unsigned column, unsigned k) {
  return static_cast<int>((column * column + column / 5 + k) % 5) - 2;
}

static int expectedSum(unsigned row, unsigned column, unsigned end, unsigned first = 0) {
  int sum = 0;
  for (unsigned k = first; k < end; ++k)
    sum += leftValue(row, k) * rightValue(column, k);
  return sum;
}

namespace {

struct Encoding {
  uint32_t operator()(int value) const {
    if (magnitudes.empty())
      return format ? tritonc::numerics::encode(*format, value) : value;
    return magnitudes[std::abs(value)] | (value < 0 ? 1 : 0) << (bits - 1);
  }

  unsigned bits;
  std::optional<FloatFormat> format = {};
  /// For a narrow float, the codes of 0 to 3.
  std::vector<uint32_t> magnitudes = {};
};

const Encoding f16{16, FloatFormat::F16}, e4m3{8, FloatFormat::E4M3FN}, e2m1{4, {}, {0, 2, 4, 5}};

} // namespace

static uint8_t *bytesOf(TestKernel &kernel, unsigned block) {
  return reinterpret_cast<uint8_t *>(kernel.in.data()) + size_t{block} * blockBytes;
}

/// Gives each block its `rows` of A, and its share of the `columns` of B.
static void fill(TestKernel &kernel, const Encoding &a, const Encoding &b, unsigned depth,
                 unsigned rows = 128, unsigned columns = 16) {
  auto put = [&](unsigned start, const Encoding &encoding, unsigned lines, auto value) {
    for (unsigned line = 0; line < lines * kernel.blocks; ++line) {
      uint8_t *row = bytesOf(kernel, line / lines) + start + line % lines / 8 * 256 + line % 8 * 16;
      for (unsigned k = 0; k < depth; ++k)
        for (unsigned i = 0, bit = k % (depth / 2) * encoding.bits; i < encoding.bits; ++i, ++bit)
          row[k / (depth / 2) * 128 + bit / 8] |= (encoding(value(line, k)) >> i & 1) << bit % 8;
    }
  };
  put(leftStart, a, rows, leftValue);
  put(rightStart, b, columns / kernel.blocks, rightValue);
}

/// Runs the kernel, and compares columns 8 to 15 of each lane with `expected(lane, column)`.
template <typename Expected>
static void checkSums(TestKernel kernel, Expected expected,
                      const Encoding &sums = {32, FloatFormat::F32}) {
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  std::vector<uint32_t> words;
  for (unsigned i = 0; i < kernel.out.size(); ++i)
    words.push_back(sums(expected(i / 8, 8 + i % 8)));
  CHECK(kernel.out == words);
}

TEST_CASE("tcgen05.mma multiplies each kind of factor") {
  auto [kind, bits, a, b, depth, sums] =
      GENERATE(table<std::string, uint32_t, Encoding, Encoding, unsigned, Encoding>({
          {"f16", types(0, 0), f16, f16, 16, f16},
          {"f16",
           types(1, 1) | singleSums,
           {16, FloatFormat::BF16},
           {16, FloatFormat::BF16},
           16,
           {32, FloatFormat::F32}},
          {"tf32",
           types(2, 2) | singleSums,
           {32, FloatFormat::F32},
           {32, FloatFormat::F32},
           8,
           {32, FloatFormat::F32}},
          {"i8", types(1, 1) | 2 << 4, {8}, {8}, 32, {32}},
          {"f8f6f4", types(0, 1), e4m3, {8, FloatFormat::E5M2}, 32, f16},
          {"f8f6f4", types(5, 0), e2m1, e4m3, 32, f16},
          {"f8f6f4", types(3, 4), {6, {}, {0, 8, 16, 20}}, {6, {}, {0, 12, 16, 18}}, 32, f16},
      }));
  TestKernel kernel = product(kind, shape | bits);
  fill(kernel, a, b, depth);
  checkSums(
      kernel,
      [depth = depth](unsigned row, unsigned column) { return expectedSum(row, column, depth); },
      sums);
}

static const char *const copyLeft = "@$0 tcgen05.cp.cta_group::1.128x256b [$1 + 32], $2;";

TEST_CASE("products accumulate, negate, and take A from tensor memory") {
  TestKernel kernel =
      product("f16", shape | singleSums | 1 << 13)
          .replacing("// prepare", copyLeft)
          .replacing("// again",
                     "@$0 tcgen05.mma.cta_group::1.kind::f16 [$1], [$1 + 32], $3, $4, 1;");
  fill(kernel, f16, f16, 16);
  checkSums(kernel,
            [](unsigned row, unsigned column) { return -2 * expectedSum(row, column, 16); });
}

TEST_CASE("two products of 64 rows share the lanes") {
  TestKernel kernel =
      product("f16", 2 << 17 | 4 << 24 | singleSums)
          .replacing("// again",
                     "{ .reg .b64 a; add.u64 a, $2, 128; @$0 tcgen05.mma.cta_group::1.kind::f16 "
                     "[$1 + 1048576], a, $3, $4, 0; }");
  fill(kernel, f16, f16, 16);
  checkSums(kernel, [](unsigned lane, unsigned column) {
    return expectedSum(lane / 32 * 16 + lane % 16 + lane % 32 / 16 * 64, column, 16);
  });
}

TEST_CASE("a pair of blocks shares a product") {
  TestKernel tall = product("f16", 2 << 17 | 16 << 24 | singleSums, 2);
  fill(tall, f16, f16, 16);
  checkSums(tall, [](unsigned row, unsigned column) { return expectedSum(row, column, 16); });

  TestKernel wide = product("f16", 4 << 17 | 8 << 24 | singleSums, 2);
  fill(wide, f16, f16, 16, 64, 32);
  checkSums(wide, [](unsigned lane, unsigned column) {
    return expectedSum(lane / 128 * 64 + lane % 64, lane % 128 / 64 * 16 + column, 16);
  });

  CHECK_THAT(tall.replacing("[$1], 3;", "[$1], 1;").run(),
             StartsWith(tall.at("try_wait") + "error: deadlock"));
  CHECK_THAT(
      tall.replacing("barrier.cluster.arrive; barrier.cluster.wait; // read", "bar.sync 0;").run(),
      StartsWith(tall.at("dealloc") + "error: tensor-memory race"));
  CHECK_THAT(
      tall.replacing("%first = icmp ult i32 %tid, 32", "%first = icmp ult i32 %tid, 64").run(),
      Contains("one warp of each block of the pair") || Contains("shared-memory race"));
}

/// Both factors take their scales from columns 32 to 35.
static TestKernel scaledProduct(const std::string &kind, uint32_t bits) {
  return product(kind, shape | bits)
      .replacing("// prepare", "@$0 tcgen05.cp.cta_group::1.warpx4.32x128b [$1 + 32], $3;")
      .replacing("$4, 0;", "$4, [$1 + 32], [$1 + 32], 0;");
}

TEST_CASE("block scales come from the bytes that the descriptor selects") {
  auto [kind, bits, a, b, depth, count] =
      GENERATE(table<std::string, uint32_t, Encoding, Encoding, unsigned, unsigned>({
          {"mxf8f6f4.block_scale.block32", types(0, 5) | powerScales | 3 << 29 | 1 << 4, e4m3, e2m1,
           32, 1},
          {"mxf4.block_scale.block32", types(1, 1) | powerScales | 2 << 4, e2m1, e2m1, 64, 2},
          {"mxf4nvf4.block_scale.block16", types(1, 1), e2m1, e2m1, 64, 4},
      }));
  auto exponent = [](unsigned line, unsigned byte) { return (line + line / 32 + byte * byte) % 5; };
  TestKernel kernel = scaledProduct(kind, bits);
  fill(kernel, a, b, depth);
  for (unsigned line = 0; line < 128; ++line)
    for (unsigned byte = 0; byte < 4; ++byte)
      bytesOf(kernel, 0)[scalesStart + line % 32 * 16 + line / 32 * 4 + byte] =
          count == 4 ? e4m3(1 << exponent(line, byte)) : 127 + exponent(line, byte);
  checkSums(kernel, [&, bits = bits, length = depth / count, count = count](unsigned row,
                                                                            unsigned column) {
    int sum = 0;
    for (unsigned run = 0; run < count; ++run)
      sum += expectedSum(row, column, (run + 1) * length, run * length) *
             (1 << (exponent(row, (bits >> 29) + run) + exponent(column, (bits >> 4 & 3) + run)));
    return sum;
  });
}

TEST_CASE("block scales are the same in each quarter of the lanes") {
  TestKernel kernel =
      scaledProduct("mxf8f6f4.block_scale", powerScales).replacing("warpx4.32x128b", "128x128b");
  bytesOf(kernel, 0)[scalesStart] = 127;
  CHECK_THAT(kernel.run(), Contains("differ between the quarters"));
}

TEST_CASE("a product's operands and result wait for its commit") {
  TestKernel kernel = product();
  std::string mma = kernel.at("tcgen05.mma");
  TestKernel early = kernel.replacing(
      "{ .reg .pred p; wait: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra wait; }",
      "bar.sync 0;");
  CHECK_THAT(early.run(), StartsWith(kernel.at("store i32 0") + notAwaited) && Contains(mma));
  CHECK_THAT(early.without("store i32 0").run(),
             StartsWith(kernel.at("tcgen05.ld.") + notAwaited) && Contains(mma) &&
                 Contains("no wait for its commit"));
  CHECK_THAT(kernel
                 .replacing("[$1], 1;\" \"b,r\"(i1 %issues, i32 %signal)",
                            "[$1], 1;\" \"b,r\"(i1 %other, i32 %signal)")
                 .replacing("%both =", "%other = icmp eq i32 %tid, 1\n%both =")
                 .run(),
             Contains(notAwaited) || Contains("unwritten tensor memory"));
  CHECK_THAT(kernel.without("fence.proxy").run(),
             StartsWith(mma + "error: missing proxy fence") && Contains(kernel.at("store <16")));
  CHECK_THAT(kernel.replacing("$4, 0;", "$4, 1;").run(),
             StartsWith(mma + "error: unwritten tensor memory"));
  CHECK_THAT(kernel.replacing("[$1], $2", "[$1 + 56], $2").run(),
             StartsWith(mma + "error: out-of-bounds access"));
  CHECK_THAT(kernel.replacing("[$1], $2", "[$1 + 1048576], $2").run(),
             StartsWith(mma + "error: misaligned access"));
}

TEST_CASE("only some products and copies keep their order unaided") {
  auto followedBy = [](const std::string &first, const std::string &second) {
    return product()
        .replacing("// prepare", copyLeft)
        .replacing("[$1], $2", first)
        .replacing("// again", "@$0 tcgen05." + second)
        .run();
  };
  std::string mma = "mma.cta_group::1.kind::f16 ";
  CHECK_THAT(followedBy("[$1], [$1 + 32]", mma + "[$1 + 32], $2, $3, $4, 0;"), Catch::Equals(""));
  CHECK_THAT(followedBy("[$1], [$1 + 32]", "cp.cta_group::1.128x256b [$1 + 32], $2;"),
             Catch::Equals(""));
  CHECK_THAT(followedBy("[$1], $2", mma + "[$1 + 32], [$1], $3, $4, 0;"), Contains(notAwaited));
  CHECK_THAT(followedBy("[$1], $2", mma + "[$1 + 8], $2, $3, $4, 0;"), Contains(notAwaited));
  CHECK_THAT(followedBy("[$1], $2", "cp.cta_group::1.128x256b [$1], $2;"), Contains(notAwaited));
}

TEST_CASE("malformed descriptors are refused") {
  uint32_t valid = shape | singleSums;
  auto [kernel, problem] = GENERATE_COPY(table<TestKernel, std::string>({
      {product("f16", valid | 1 << 2), "sets bit 2"},
      {product("f16", valid | types(2, 2)), "has the type 2 for a factor"},
      {product("f16", shape | types(1, 1)), "has the type 0 for the sum"},
      {product("f16", valid | types(0, 1)), "mixes f16 and bf16"},
      {product("f16", valid | 1 << 24), "has M = 144"},
      {product("f16", valid | 1 << 17, 2), "has N = 24"},
      {product("f8f6f4", valid | 1 << 16 | 1 << 17), "has N = 24"},
      {product("f16", valid | 1 << 15).replacing("[$1], $2", "[$1], [$1]"), "transposes a factor"},
      {product("tf32", valid | types(2, 2) | 1 << 16), "needs the swizzle of 32-byte atoms"},
      {product().replacing("u0x401000080000", "u0x1000080000"), "needs bit 46 set"},
      {product().replacing("u0x401000080000", "u0x6000401000080000"), "cannot have swizzle mode 3"},
      {scaledProduct("mxf4.block_scale", types(1, 1)), "has ue4m3 scales"},
      {scaledProduct("mxf4.block_scale", types(1, 1) | powerScales | 1 << 4),
       "not a multiple of 2"},
  }));
  CHECK_THAT(TestKernel(kernel).run(),
             StartsWith(kernel.at("tcgen05.mma") + "error: malformed descriptor") &&
                 Contains(problem));
}
