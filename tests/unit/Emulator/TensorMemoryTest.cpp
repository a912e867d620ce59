// Allocations of tensor memory, and the transfers between it and registers.

#include "TestKernel.h"

#include <catch2/catch.hpp>
#include <fmt/format.h>

using Catch::Contains;
using Catch::StartsWith;
using tritonc::test::TestKernel;

static const std::string notAwaited = "error: asynchronous operation not awaited";

/// Warps 0 to 3 store `256 * lane + column` in 8 columns. Warps 4 to 7 then load four registers
/// each.
static TestKernel handOver() {
  TestKernel kernel(R"(
    %first = icmp ult i32 %tid, 32
    %stores = icmp ult i32 %tid, 128
    ptx "@$0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$1], 64;" "b,r"(i1 %first, i32 %base)
    ptx "@$0 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" "b"(i1 %first)
    ptx "bar.sync 0;" ""()
    %memory = load i32, ptr addrspace(3) @shared
    %lanes = and i32 %tid, 96
    %high = shl i32 %lanes, 16
    %mine = add i32 %memory, %high
    %v = shl i32 %tid, 8
    ptx "{ .reg .b32 r<8>; add.u32 r1, $2, 1; add.u32 r2, $2, 2; add.u32 r3, $2, 3; add.u32 r4, $2, 4; add.u32 r5, $2, 5; add.u32 r6, $2, 6; add.u32 r7, $2, 7; @$0 tcgen05.st.sync.aligned.32x32b.x8.b32 [$1 + 0], {$2, r1, r2, r3, r4, r5, r6, r7}; }" "b,r,r"(i1 %stores, i32 %mine, i32 %v)
    call void @llvm.nvvm.tcgen05.wait.st()
    call void @llvm.nvvm.tcgen05.fence.before.thread.sync()
    ptx "bar.sync 0; // stored" ""()
    ptx "tcgen05.fence::after_thread_sync;" ""()
    %index = and i32 %tid, 127
    %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %index
    ptx "{ .reg .b32 r<4>; @!$0 tcgen05.ld.sync.aligned.32x32b.x4.b32 {r0, r1, r2, r3}, [$1]; @!$0 st.global.v4.b32 [$2], {r0, r1, r2, r3}; }" "b,r,l"(i1 %stores, i32 %mine, ptr addrspace(1) %to)
    ptx "tcgen05.wait::ld.sync.aligned;" ""()
    ptx "bar.sync 0; // loaded" ""()
    ptx "@$0 tcgen05.dealloc.cta_group::1.sync.aligned.b32 $1, 64;" "b,r"(i1 %first, i32 %memory))");
  kernel.threads = 256;
  kernel.out.resize(512);
  return kernel;
}

TEST_CASE("each shape of tcgen05.ld gives a thread its own cells") {
  // What thread 13 and thread 22 of a warp get, as `256 * lane + column`.
  using Cells = std::vector<uint32_t>;
  auto [shape, address, cells] = GENERATE(table<std::string, std::string, Cells>({
      {"32x32b.x4", "[$1 + 2];", {0xd02, 0xd03, 0xd04, 0xd05, 0x1602, 0x1603, 0x1604, 0x1605}},
      {"16x32bx2.x4", "[$1], 4;", {0xd00, 0xd01, 0xd02, 0xd03, 0x604, 0x605, 0x606, 0x607}},
      {"16x64b.x4", "[$1];", {0xb00, 0xb02, 0xb04, 0xb06, 0x501, 0x503, 0x505, 0x507}},
      {"16x128b.x2", "[$1];", {0x301, 0xb01, 0x305, 0xb05, 0x502, 0xd02, 0x506, 0xd06}},
      {"16x256b.x1",
       "[$1 + 1048576];",
       {0x1302, 0x1303, 0x1b02, 0x1b03, 0x1504, 0x1505, 0x1d04, 0x1d05}},
  }));
  TestKernel kernel = handOver().replacing("32x32b.x4", shape).replacing("[$1];", address);
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  for (unsigned warp = 0; warp < 4; ++warp)
    for (unsigned i = 0; i < 8; ++i)
      CHECK(kernel.out[4 * (32 * warp + (i < 4 ? 13 : 22)) + i % 4] == 256 * 32 * warp + cells[i]);
}

TEST_CASE("16-bit halves are packed, unpacked and reduced") {
  TestKernel packed = handOver().replacing("x4.b32", "x4.pack::16b.b32");
  REQUIRE_THAT(packed.run(), Catch::Equals(""));
  CHECK(packed.out[4 * 5 + 3] == 0x05070506);

  TestKernel unpacked =
      handOver().replacing("x8.b32", "x8.unpack::16b.b32").replacing("%tid, 8", "%tid, 15");
  REQUIRE_THAT(unpacked.run(), Catch::Equals(""));
  CHECK(std::vector(&unpacked.out[20], &unpacked.out[24]) ==
        std::vector<uint32_t>{0x8000, 2, 0x8001, 2});

  TestKernel reduced = handOver().replacing("ld.sync.aligned.32x32b.x4.b32 {r0, r1, r2, r3}",
                                            "ld.red.sync.aligned.32x32b.x2.max.u32 {r0, r1}, r2");
  REQUIRE_THAT(reduced.run(), Catch::Equals(""));
  CHECK(reduced.out[4 * 5 + 2] == 0x501);
}

TEST_CASE("cells are handed on only after a wait and a barrier") {
  TestKernel kernel = handOver();
  CHECK_THAT(kernel.without("wait.st").run(), StartsWith(kernel.at("tcgen05.ld.") + notAwaited) &&
                                                  Contains(kernel.at("tcgen05.st.")) &&
                                                  Contains("no tcgen05.wait::st"));
  CHECK_THAT(kernel.without("wait::ld").run(),
             StartsWith(kernel.at("dealloc") + notAwaited) && Contains(kernel.at("tcgen05.ld.")));
  CHECK_THAT(kernel.without("// stored").run(GENERATE(0, 1, 2)),
             Contains("tensor-memory race") || Contains("unwritten tensor memory"));
  CHECK_THAT(kernel.replacing("@$0 tcgen05.st", "tcgen05.st").run(),
             Contains("tensor-memory race"));
  CHECK(kernel.replacing("@$0 tcgen05.st", "tcgen05.st")
            .replacing("%tid, 8", "%lanes, 8")
            .run()
            .empty());
  CHECK(kernel.without("fence.before").without("fence::after").run().empty());
}

TEST_CASE("a transfer stays within its warp's lanes and within what was written") {
  TestKernel kernel = handOver();
  CHECK_THAT(kernel.replacing("%tid, 96", "%tid, 32").run(),
             StartsWith(kernel.at("tcgen05.st.") + "error: out of a warp's reach"));
  CHECK_THAT(kernel.replacing("%tid, 96", "%tid, 97").run(), Contains("different operands"));
  CHECK_THAT(kernel.replacing("[$1];", "[$1 + 5];").run(),
             StartsWith(kernel.at("tcgen05.ld.") + "error: unwritten tensor memory") &&
                 Contains("column 8"));
  CHECK_THAT(kernel.replacing("[$1 + 0]", "[$1 + 57]").run(),
             StartsWith(kernel.at("tcgen05.st.") + "error: out-of-bounds access") &&
                 Contains(kernel.at("tcgen05.alloc")));
  CHECK_THAT(kernel.replacing("add i32 %memory", "add i32 0").run(),
             Contains("out-of-bounds access"));
  CHECK_THAT(kernel.replacing("x4.b32", "x2.b32").run(), Contains("unsupported PTX instruction"));
}

TEST_CASE("allocations follow the hardware's rules") {
  TestKernel kernel = handOver();
  auto again = [&](const TestKernel &original, unsigned columns) {
    return original
        .replacing("bar.sync 0;\" \"\"()\n",
                   fmt::format("@$0 tcgen05.alloc.cta_group::1.sync.aligned.b32 [$1 + 4], {};\" "
                               "\"b,r\"(i1 %first, i32 %base)\nptx \"bar.sync 0;\" \"\"()\n",
                               columns))
        .run();
  };
  CHECK_THAT(kernel.without("dealloc").run(),
             StartsWith(kernel.at("tcgen05.alloc") + "error: tensor memory never freed"));
  CHECK_THAT(kernel.replacing("[$1], 64", "[$1], 96").run(),
             Contains("not a power of two from 32 to 512"));
  CHECK_THAT(kernel.replacing("$1, 64", "$1, 32").run(),
             StartsWith(kernel.at("dealloc") + "error: invalid allocation"));
  CHECK_THAT(again(kernel, 32), Contains(kernel.at("relinquish") + "note: it gave up its permit"));
  TestKernel permitted = kernel.without("relinquish");
  CHECK_THAT(again(permitted, 128), Contains("more than the block asked for before"));
  CHECK_THAT(again(permitted.replacing("[$1], 64", "[$1], 512"), 32),
             Contains("error: deadlock: 32 columns") && Contains(kernel.at("tcgen05.alloc")));
  CHECK_THAT(kernel.replacing("permit.cta_group::1", "permit.cta_group::2").run(),
             Contains("cannot have both"));
  CHECK_THAT(kernel.replacing(".alloc.cta_group::1", ".alloc.cta_group::2").run(),
             Contains("an even number of blocks"));
}

TEST_CASE("an allocation waits until another warp frees its columns") {
  TestKernel kernel(R"(
    %warp = lshr i32 %tid, 5
    %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %warp
    ptx "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [$0], 512;" "r"(ptr addrspace(3) %slot)
    %memory = load i32, ptr addrspace(3) %slot
    ptx "tcgen05.dealloc.cta_group::1.sync.aligned.b32 $0, 512;" "r"(i32 %memory))");
  kernel.threads = 256;
  CHECK_THAT(kernel.run(GENERATE(0, 1, 2)), Catch::Equals(""));
}
