// Each test runs a correct kernel, then breaks one line of it and expects the report.

#include "TestKernel.h"

#include <catch2/catch.hpp>

#include <numeric>

using Catch::Contains;
using Catch::StartsWith;
using tritonc::test::TestKernel;

/// Reverses 64 words through shared memory, and then reuses that memory.
static TestKernel reversal() {
  TestKernel kernel(R"(
    %from = getelementptr i32, ptr addrspace(1) %in, i32 %tid
    %x = load i32, ptr addrspace(1) %from, align 4
    %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
    store i32 %x, ptr addrspace(3) %mine
    ptx "bar.sync 0; // filled" ""()
    %partner = xor i32 %tid, 63
    %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %partner
    %y = load i32, ptr addrspace(3) %theirs
    ptx "bar.sync 0; // drained" ""()
    store i32 0, ptr addrspace(3) %mine
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
    ptx "st.global.b32 [$0], $1;" "l,r"(ptr addrspace(1) %to, i32 %y))");
  std::iota(kernel.in.begin(), kernel.in.end(), 100);
  return kernel;
}

TEST_CASE("a race is reported whatever the order of the warps") {
  uint64_t seed = GENERATE(0, 1, 2);
  TestKernel kernel = reversal();
  REQUIRE(kernel.run(seed).empty());
  for (unsigned i = 0; i < 64; ++i)
    CHECK(kernel.out[i] == 163 - i);

  CHECK_THAT(kernel.without("filled").run(seed),
             StartsWith(kernel.at("%y =") + "error: unwritten shared memory") ||
                 Contains("error: shared-memory race"));
  CHECK_THAT(kernel.without("drained").run(seed), Contains("error: shared-memory race") &&
                                                      Contains(kernel.at("%y =")) &&
                                                      Contains(kernel.at("store i32 0")));
}

TEST_CASE("a load that races with the block's own store is a warning") {
  TestKernel kernel(R"(
    %mine = getelementptr i16, ptr addrspace(1) %out, i32 %tid
    store i16 7, ptr addrspace(1) %mine
    ptx "bar.sync 0;" ""()
    %partner = xor i32 %tid, 33
    %theirs = getelementptr i16, ptr addrspace(1) %out, i32 %partner
    %y = load i16, ptr addrspace(1) %theirs)");
  auto warnings = [](TestKernel variation) {
    REQUIRE(variation.run().empty());
    return variation.printed;
  };
  TestKernel racy = kernel.without("bar.sync");
  CHECK(warnings(kernel).empty());
  CHECK_THAT(warnings(racy), StartsWith(kernel.at("%y =") + "warning: global-memory race") &&
                                 Contains(kernel.at("store i16") + "note"));
  CHECK(llvm::StringRef(warnings(racy)).count("warning") == 1);
  // A thread's own element, and a store that changes nothing.
  CHECK(warnings(racy.replacing("%tid, 33", "%tid, 0")).empty());
  CHECK(warnings(racy.replacing("i16 7", "i16 0")).empty());
}

TEST_CASE("a warp barrier orders only its own lanes") {
  TestKernel kernel = reversal().replacing("bar.sync 0; // drained", "bar.warp.sync -1;");
  CHECK_THAT(kernel.run(), Contains("shared-memory race"));
  kernel = kernel.replacing("%tid, 63", "%tid, 31");
  CHECK(kernel.run().empty());
  CHECK_THAT(kernel.without("bar.warp.sync").run(), Contains("shared-memory race"));
}

TEST_CASE("threads may store one value to one place, but not two") {
  TestKernel kernel("store i32 7, ptr addrspace(3) @shared");
  CHECK(kernel.run().empty());
  CHECK_THAT(kernel.replacing("7", "%tid").run(), Contains("shared-memory race"));
}

TEST_CASE("neighbouring bytes do not race") {
  TestKernel kernel(R"(
    %mine = getelementptr i8, ptr addrspace(3) @shared, i32 %tid
    %byte = trunc i32 %tid to i8
    store i8 %byte, ptr addrspace(3) %mine
    %x = load i8, ptr addrspace(3) %mine)");
  CHECK(kernel.run().empty());
  CHECK_THAT(kernel.without("store").run(),
             StartsWith(kernel.at("%x =") + "error: unwritten shared memory"));
}

TEST_CASE("accesses must be in bounds and aligned") {
  TestKernel kernel = reversal();
  CHECK_THAT(kernel.replacing("%tid, 63", "%tid, 256").run(),
             StartsWith(kernel.at("%y =") + "error: out-of-bounds access"));
  CHECK_THAT(kernel.replacing("align 4", "align 8").run(),
             StartsWith(kernel.at("%x =") + "error: misaligned access"));
  kernel.out.resize(63);
  CHECK_THAT(kernel.run(), StartsWith(kernel.at("st.global") + "error: out-of-bounds access") &&
                               Contains("offset 252 of 'out'") && Contains("thread 63"));
}

TEST_CASE("every thread must reach a barrier") {
  TestKernel kernel(R"(
    %some = icmp ult i32 %tid, 64
    ptx "@$0 bar.sync 0;" "b"(i1 %some))");
  CHECK(kernel.run().empty());
  CHECK_THAT(kernel.replacing("64", "32").run(),
             StartsWith(kernel.at("bar.sync") + "error: divergent barrier: some threads exit"));
  CHECK_THAT(kernel.replacing("64", "40").run(),
             Contains("error: divergent barrier: only part of a warp") && Contains("40-63"));
}

TEST_CASE("named barriers pair an arrival with a wait") {
  TestKernel kernel(R"(
    %first = icmp ult i32 %tid, 32
    ptx "@$0 bar.arrive 1, 64; @!$0 bar.sync 1, 64;" "b"(i1 %first)
    ptx "bar.sync 0;" ""())");
  CHECK(kernel.run().empty());
  CHECK_THAT(kernel.replacing("arrive 1", "arrive 2").run(), Contains("error: deadlock"));
}

TEST_CASE("a block may wait for a later one, but not for ever") {
  TestKernel kernel(R"(
    %ticket = atomicrmw add ptr addrspace(1) %out, i32 1 monotonic
    br label %spin
  spin:
    %count = load volatile i32, ptr addrspace(1) %out
    %all = icmp eq i32 %count, 96
    br i1 %all, label %done, label %spin
  done:)");
  kernel.threads = 32;
  kernel.blocks = 2;
  CHECK_THAT(TestKernel(kernel).run(), StartsWith(kernel.at("%count =") + "error: deadlock"));
  kernel.blocks = 3;
  CHECK(kernel.run().empty());
}

TEST_CASE("an unknown instruction is an error") {
  CHECK_THAT(TestKernel(R"(ptx "frobnicate.b32;" ""())").run(),
             StartsWith("test.tri:1:1: error: unsupported PTX instruction 'frobnicate.b32'"));
  CHECK_THAT(TestKernel(R"(ptx "bar.sync.soon 0;" ""())").run(), Contains("unsupported"));
  CHECK_THAT(TestKernel("%x = call i32 @llvm.nvvm.read.ptx.sreg.pm0()").run(),
             Contains("unsupported"));
}

TEST_CASE("intrinsics run as their PTX") {
  auto [call, expected] = GENERATE(table<const char *, uint32_t>({
      {"i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %tid, i32 3, i32 31)", 38},
      {"i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %tid, i32 9, i32 31)", 41},
      {"i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %tid, i32 6, i32 0)", 37},
      {"i32 @llvm.nvvm.redux.sync.add(i32 %tid, i32 -1)", 1520},
      {"i32 @llvm.nvvm.redux.sync.umin(i32 %tid, i32 -1)", 32},
      {"i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 true)", 0xffffffff},
      {"i32 @llvm.nvvm.f2i.rm(float -1.5)", -2},
      {"i32 @llvm.nvvm.d2i.hi(double 1.0)", 0x3ff00000},
      {"i32 @llvm.nvvm.mulhi.ui(i32 -1, i32 4)", 3},
      {"float @llvm.nvvm.ui2f.rz(i32 -1)", 0x4f7fffff},
      {"float @llvm.nvvm.ex2.approx.ftz.f32(float 3.0)", 0x41000000},
      {"float @llvm.nvvm.div.full(float 1.0, float 4.0)", 0x3e800000},
      {"float @llvm.nvvm.add.rp.f(float 1.0, float 0x3e10000000000000)", 0x3f800001},
      {"i16 @llvm.nvvm.ff.to.e4m3x2.rn(float 1000.0, float 1.0)", 0x7e38},
      {"<2 x half> @llvm.nvvm.e5m2x2.to.f16x2.rn(i16 15424)", 0x3c004000},
      {"bfloat @llvm.fma.bf16(bfloat 3.0, bfloat 2.0, bfloat 1.0)", 0x40e0},
  }));
  CAPTURE(call);
  TestKernel kernel(std::string("%x = call ") + call + R"(
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
    store )" + llvm::StringRef(call).split(" @").first.str() +
                    " %x, ptr addrspace(1) %to");
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  CHECK(kernel.out[37] == expected);
}

TEST_CASE("a kernel can print and assert") {
  TestKernel kernel(R"(
    %arguments = alloca { i32, double }
    store { i32, double } { i32 7, double 2.5 }, ptr %arguments
    %n = call i32 @vprintf(ptr @text, ptr %arguments)
    call void @__assertfail(ptr @text, ptr @text, i32 1, ptr @text, i64 1))");
  CHECK_THAT(kernel.run(),
             StartsWith(kernel.at("__assertfail") + "error: device assertion failed"));
  CHECK(kernel.printed == "7: 2.5%\n");
}
