// Each test runs a correct kernel, then deletes one wait or fence and expects the report.

#include "TestKernel.h"

#include <catch2/catch.hpp>

#include <bit>
#include <numeric>

using Catch::Contains;
using Catch::StartsWith;
using tritonc::HostExpr;
using tritonc::TensorMap;
using tritonc::test::TestKernel;

static const std::string notAwaited = "error: asynchronous operation not awaited";

static TestKernel threadCopy() {
  TestKernel kernel(R"(
    %from = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %tid
    %mine = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %tid
    ptx "cp.async.cg.shared.global [$0], [$1], 16, 12;" "r,l"(ptr addrspace(3) %mine, ptr addrspace(1) %from)
    ptx "cp.async.commit_group;" ""()
    ptx "cp.async.wait_group 0;" ""()
    ptx "bar.sync 0;" ""()
    %partner = xor i32 %tid, 32
    %theirs = getelementptr <4 x i32>, ptr addrspace(3) @shared, i32 %partner
    %x = load <4 x i32>, ptr addrspace(3) %theirs
    %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %tid
    store <4 x i32> %x, ptr addrspace(1) %to)");
  std::iota(kernel.in.begin(), kernel.in.end(), 0);
  return kernel;
}

TEST_CASE("cp.async lands at its wait, for the thread that waits") {
  TestKernel kernel = threadCopy();
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  for (unsigned i = 0; i < 256; ++i)
    CHECK(kernel.out[i] == (i % 4 == 3 ? 0 : i ^ 128));
  for (TestKernel broken : {kernel.without("wait_group"), kernel.without("commit_group"),
                            kernel.replacing("wait_group 0", "wait_group 1")})
    CHECK_THAT(broken.run(),
               StartsWith(kernel.at("%x =") + notAwaited) && Contains(kernel.at("cp.async.cg")));
}

/// Both blocks of a cluster receive rows 4 to 11 of `in`, which has 8; each stores 8 rows of `out`.
static TestKernel boxCopy() {
  TestKernel kernel(R"(
    %leader = icmp eq i32 %tid, 0
    %barrier = add i32 %base, 1024
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" "b,r"(i1 %leader, i32 %barrier)
    ptx "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned; // ready" ""()
    ptx "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 1024;" "b,r"(i1 %leader, i32 %barrier)
    %both = or i32 %tid, %block
    %sender = icmp eq i32 %both, 0
    ptx "@$0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [$1], [$2, {0, 4}], [$3], 3;" "b,r,l,r"(i1 %sender, i32 %base, ptr %inMap, i32 %barrier)
    ptx "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra again; }" "r"(i32 %barrier)
    %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
    %x = load i32, ptr addrspace(3) %mine
    %y = add i32 %x, %tid
    store i32 %y, ptr addrspace(3) %mine
    ptx "fence.proxy.async.shared::cta;" ""()
    ptx "bar.sync 0;" ""()
    %row = mul i32 %block, 8
    ptx "@$0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [$1, {0, $2}], [$3];" "b,l,r,r"(i1 %leader, ptr %outMap, i32 %row, i32 %base)
    ptx "cp.async.bulk.commit_group;" ""()
    ptx "cp.async.bulk.wait_group.read 0;" ""())");
  kernel.blocks = kernel.clusterBlocks = 2;
  kernel.sharedBytes = 1032;
  kernel.out.resize(512);
  std::iota(kernel.in.begin(), kernel.in.end(), 1000);
  kernel.maps = {TensorMap{4, HostExpr::argument(0), {32, 8}, {128}, {32, 8}, 128},
                 TensorMap{4, HostExpr::argument(1), {32, 16}, {128}, {32, 8}, 128}};
  return kernel;
}

TEST_CASE("boxes are swizzled, filled with zeros and multicast") {
  TestKernel kernel = boxCopy();
  REQUIRE_THAT(kernel.run(GENERATE(0, 1)), Catch::Equals(""));
  for (unsigned i = 0; i < 512; ++i) {
    unsigned row = i / 32 % 8, column = i % 32;
    unsigned thread = row < 2 ? 32 * row + (column ^ 4 * row) : 0;
    CHECK(kernel.out[i] == (row < 4 ? 1128 + 32 * row + column : 0) + thread);
  }
}

TEST_CASE("box copies need their barriers, waits and fences") {
  TestKernel kernel = boxCopy();
  CHECK_THAT(kernel.without("// ready").run(), Contains("mbarrier"));
  CHECK_THAT(kernel.without("try_wait").run(),
             Contains(notAwaited) || Contains("unwritten shared memory"));
  CHECK_THAT(kernel.without("fence.proxy").run(),
             StartsWith(kernel.at("bulk_group") + "error: missing proxy fence") &&
                 Contains(kernel.at("store i32 %y")));
  CHECK_THAT(kernel.without("wait_group").run(), Contains(notAwaited));
  CHECK_THAT(kernel.replacing("[$1], 1024", "[$1], 2048").run(),
             StartsWith(kernel.at("try_wait") + "error: deadlock"));
  CHECK_THAT(kernel.replacing("{0, 4}", "{1, 4}").run(), Contains("misaligned access"));
  kernel.maps[0].strideBytes = {132};
  CHECK_THAT(kernel.run(), Contains("has a stride of 132 bytes"));
}

/// A tf32 product whose A is `%tid` throughout each thread's fragment and whose B is `in`.
static TestKernel groupProduct() {
  TestKernel kernel(R"(
    %from = getelementptr i32, ptr addrspace(1) %in, i32 %tid
    %b = load i32, ptr addrspace(1) %from
    %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
    store i32 %b, ptr addrspace(3) %mine
    ptx "fence.proxy.async;" ""()
    ptx "bar.sync 0;" ""()
    %a = uitofp i32 %tid to float
    %start = lshr i32 %base, 4
    %wide = zext i32 %start to i64
    %descriptor = or i64 %wide, u0x80000
    ptx "wgmma.fence.sync.aligned;" ""()
    %d = call {float, float, float, float} asm sideeffect "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {$0, $1, $2, $3}, {$4, $4, $4, $4}, $5, 1, 1, 1;", "=f,=f,=f,=f,f,l,0,1,2,3"(float %a, i64 %descriptor, float 0.0, float 0.5, float 0.0, float 0.0)
    ptx "wgmma.commit_group.sync.aligned;" ""()
    %d1 = extractvalue {float, float, float, float} %d, 1
    %sum = call float asm sideeffect "wgmma.wait_group.sync.aligned 0;", "=f,0"(float %d1)
    store i32 0, ptr addrspace(3) %mine
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %tid
    store float %sum, ptr addrspace(1) %to)");
  kernel.threads = 128;
  for (unsigned i = 0; i < 64; ++i)
    kernel.in[i] = std::bit_cast<uint32_t>(static_cast<float>(i));
  return kernel;
}

TEST_CASE("wgmma gives its results at the wait") {
  TestKernel kernel = groupProduct();
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  for (unsigned thread = 0; thread < 128; ++thread) {
    // Two core matrices of 8 columns by 4 values of K lie 128 bytes apart.
    unsigned column = 2 * (thread % 4) + 1, sum = 0;
    for (unsigned k = 0; k < 8; ++k)
      sum += (thread / 4 * 4 + k % 4) * (32 * (k / 4) + 4 * column + k % 4);
    CHECK(std::bit_cast<float>(kernel.out[thread]) == static_cast<float>(sum) + 0.5F);
  }
}

TEST_CASE("wgmma needs its fences and its wait") {
  TestKernel kernel = groupProduct();
  CHECK_THAT(kernel.without("fence.proxy").run(),
             StartsWith(kernel.at("%d =") + "error: missing proxy fence"));
  CHECK_THAT(kernel.without("wgmma.fence").run(),
             StartsWith(kernel.at("%d =") + "error: missing wgmma.fence"));
  CHECK_THAT(kernel.without("commit_group").run(), StartsWith(kernel.at("%sum =") + notAwaited));
  CHECK_THAT(kernel.replacing("store float %sum", "store float %d1").run(),
             StartsWith(kernel.at("store float") + notAwaited) && Contains(kernel.at("%d =")));
  TestKernel early = kernel.replacing("aligned 0", "aligned 1");
  CHECK_THAT(early.run(), Contains(notAwaited));
  CHECK_THAT(early.without("store i32 0").run(), StartsWith(kernel.at("store float") + notAwaited));
  CHECK_THAT(early.without("store float").run(), StartsWith(kernel.at("store i32 0") + notAwaited));
}
