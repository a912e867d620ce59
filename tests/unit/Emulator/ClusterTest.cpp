// What the blocks of a cluster do to each other, and cluster launch control.

#include "TestKernel.h"

#include <catch2/catch.hpp>

#include <bit>
#include <numeric>
#include <set>

using Catch::Contains;
using Catch::StartsWith;
using tritonc::HostExpr;
using tritonc::TensorMap;
using tritonc::test::TestKernel;

/// Each thread sends its block's number to the next block of a ring of 16.
static TestKernel ring() {
  TestKernel kernel(R"(
    %leader = icmp eq i32 %tid, 0
    %barrier = add i32 %base, 512
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" "b,r"(i1 %leader, i32 %barrier)
    ptx "fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ""()
    %after = add i32 %block, 1
    %next = and i32 %after, 15
    %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
    %theirs = call ptr addrspace(7) @llvm.nvvm.mapa.shared.cluster(ptr addrspace(3) %mine, i32 %next)
    %signal = call i32 asm "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r"(i32 %barrier, i32 %next)
    ptx "@$0 mbarrier.arrive.expect_tx.shared::cluster.b64 _, [$1], 128;" "b,r"(i1 %leader, i32 %signal)
    ptx "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [$0], $1, [$2];" "r,r,r"(ptr addrspace(7) %theirs, i32 %block, i32 %signal)
    ptx "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra again; }" "r"(i32 %barrier)
    %x = load i32, ptr addrspace(3) %mine
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %block
    store i32 %x, ptr addrspace(1) %to
    ptx "barrier.cluster.arrive; barrier.cluster.wait; // done" ""())");
  kernel.threads = 32;
  kernel.blocks = kernel.clusterBlocks = 16;
  return kernel;
}

TEST_CASE("st.async lands in another block, at that block's mbarrier") {
  TestKernel kernel = ring();
  REQUIRE_THAT(kernel.run(GENERATE(0, 1)), Catch::Equals(""));
  for (unsigned block = 0; block < 16; ++block)
    CHECK(kernel.out[block] == (block + 15) % 16);
  CHECK_THAT(kernel.without("try_wait").run(),
             Contains("not awaited") || Contains("unwritten shared memory"));
  CHECK_THAT(kernel.replacing("%block, i32 %signal", "%block, i32 %barrier").run(),
             StartsWith(kernel.at("st.async")) && Contains("cannot signal an mbarrier in block"));
  CHECK_THAT(kernel.replacing("\"r\"(i32 %barrier)", "\"r\"(i32 %signal)").run(),
             Contains("cannot wait at another block's mbarrier"));
  kernel.blocks = kernel.clusterBlocks = 1;
  CHECK_THAT(kernel.replacing("%after, 15", "%after, 0").run(),
             Contains("needs a cluster of several blocks"));
  kernel.blocks = kernel.clusterBlocks = 32;
  CHECK_THAT(kernel.run(), Contains("a cluster cannot have 32 blocks"));
}

TEST_CASE("a pair's loads signal its even block") {
  // Blocks 0 and 1 each send their own row to themselves and to the block two further on.
  TestKernel kernel(R"(
    %leader = icmp eq i32 %tid, 0
    %barrier = add i32 %base, 512
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 2;" "b,r"(i1 %leader, i32 %barrier)
    ptx "barrier.cluster.arrive; barrier.cluster.wait;" ""()
    %even = and i32 %barrier, u0xfeffffff
    ptx "@$0 mbarrier.arrive.expect_tx.shared::cluster.b64 _, [$1], 128;" "b,r"(i1 %leader, i32 %even)
    %low = icmp ult i32 %block, 2
    %sends = and i1 %low, %leader
    %mask = shl i32 5, %block
    ptx "@$0 cp.async.bulk.tensor.2d.cta_group::2.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [$1], [$2, {0, $4}], [$3], $5;" "b,r,l,r,r,r"(i1 %sends, i32 %base, ptr %inMap, i32 %even, i32 %block, i32 %mask)
    %waits = icmp eq i32 %even, %barrier
    ptx "{ .reg .pred p; @!$1 bra end; again: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], 0; @!p bra again; end: }" "r,b"(i32 %barrier, i1 %waits)
    ptx "barrier.cluster.arrive; barrier.cluster.wait; // landed" ""()
    %x = load i32, ptr addrspace(3) @shared
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %block
    store i32 %x, ptr addrspace(1) %to)");
  kernel.threads = 32;
  kernel.blocks = kernel.clusterBlocks = 4;
  std::iota(kernel.in.begin(), kernel.in.end(), 1000);
  kernel.maps.assign(2, TensorMap{4, HostExpr::argument(0), {32, 8}, {128}, {32, 1}, 0});
  REQUIRE_THAT(kernel.run(GENERATE(0, 1)), Catch::Equals(""));
  CHECK(std::vector(&kernel.out[0], &kernel.out[4]) ==
        std::vector<uint32_t>{1000, 1032, 1000, 1032});
  CHECK_THAT(kernel.replacing(".cta_group::2", "").run(), Contains("deadlock"));
}

/// Each block notes itself as the worker of its own number, and of those that it takes over.
static TestKernel workStealing() {
  TestKernel kernel(R"(
    %leader = icmp eq i32 %tid, 0
    %rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
    %both = or i32 %tid, %rank
    %asks = icmp eq i32 %both, 0
    %barrier = add i32 %base, 16
    ptx "@$0 mbarrier.init.shared::cta.b64 [$1], 1;" "b,r"(i1 %leader, i32 %barrier)
    br label %loop
  loop:
    %work = phi i32 [%block, %entry], [%next, %loop]
    %phase = phi i32 [0, %entry], [%flipped, %loop]
    ptx "fence.proxy.async.shared::cluster;" ""()
    ptx "barrier.cluster.arrive; barrier.cluster.wait;" ""()
    ptx "@$0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [$1], 16;" "b,r"(i1 %leader, i32 %barrier)
    ptx "@$0 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 [$1], [$2];" "b,r,r"(i1 %asks, i32 %base, i32 %barrier)
    %to = getelementptr i32, ptr addrspace(1) %out, i32 %work
    %mark = add i32 %block, 1000
    ptx "@$0 red.global.add.u32 [$1], $2;" "b,l,r"(i1 %leader, ptr addrspace(1) %to, i32 %mark)
    ptx "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], $1; @!p bra again; }" "r,r"(i32 %barrier, i32 %phase)
    %answer = load i128, ptr addrspace(3) @shared
    %more = call i1 asm "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 $0, $1;", "=b,q"(i128 %answer)
    %first = call i32 @llvm.nvvm.clusterlaunchcontrol.query_cancel.get_first_ctaid.x(i128 %answer)
    %next = add i32 %first, %rank
    %flipped = xor i32 %phase, 1
    br i1 %more, label %loop, label %done
  done:)");
  kernel.threads = 32;
  kernel.blocks = 48;
  return kernel;
}

TEST_CASE("each block's work is done once, whichever requests to cancel succeed") {
  unsigned size = GENERATE(1, 2);
  std::set<std::vector<uint32_t>> outcomes;
  for (uint64_t seed : {0, 1, 2}) {
    TestKernel kernel = workStealing();
    kernel.clusterBlocks = size;
    REQUIRE_THAT(kernel.run(seed), Catch::Equals(""));
    unsigned launched = 0;
    for (unsigned work = 0; work < kernel.blocks; ++work) {
      unsigned worker = kernel.out[work] - 1000;
      CHECK((worker <= work && worker % size == work % size));
      launched += worker == work ? 1 : 0;
    }
    CHECK((launched > size && launched < kernel.blocks));
    outcomes.insert(kernel.out);
  }
  CHECK(outcomes.size() == 3);
}

TEST_CASE("launch control needs its fence, and ends at a failure") {
  TestKernel kernel = workStealing();
  CHECK_THAT(kernel.without("fence.proxy").run(),
             StartsWith(kernel.at("try_cancel") + "error: missing proxy fence"));
  CHECK_THAT(
      kernel.replacing("br i1 %more", "br i1 true").replacing("i32 %work", "i32 %block").run(),
      StartsWith(kernel.at("try_cancel") + "error: a block cannot try") &&
          Contains(kernel.at("%more =")));
}

TEST_CASE("packed floats and a warp's reductions of floats and bits") {
  TestKernel kernel(R"(
    %x = uitofp i32 %tid to float
    %most = call float @llvm.nvvm.redux.sync.fmax(float %x, i32 -1)
    %bits = or i32 %tid, 64
    %all = call i32 @llvm.nvvm.redux.sync.and(i32 %bits, i32 -1)
    %any = call i32 @llvm.nvvm.redux.sync.or(i32 %bits, i32 -1)
    ptx "{ .reg .b64 a, b; mov.b64 a, {$1, 0f40000000}; add.f32x2 b, a, a; mul.f32x2 b, b, a; fma.rn.f32x2 b, a, a, b; st.global.b64 [$0], b; st.global.v2.b32 [$0 + 8], {$2, $3}; }" "l,f,r,r"(ptr addrspace(1) %out, float %most, i32 %all, i32 %any))");
  kernel.threads = 32;
  REQUIRE_THAT(kernel.run(), Catch::Equals(""));
  CHECK(std::vector(&kernel.out[0], &kernel.out[4]) ==
        std::vector<uint32_t>{std::bit_cast<uint32_t>(3.0F * 31 * 31),
                              std::bit_cast<uint32_t>(12.0F), 64, 95});
}
