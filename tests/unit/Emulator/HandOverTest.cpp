// Order in global memory. Each test runs a correct kernel, then weakens it and expects the report.

#include "TestKernel.h"

#include <catch2/catch.hpp>

using Catch::Contains;
using Catch::Equals;
using Catch::StartsWith;
using tritonc::HostExpr;
using tritonc::TensorMap;
using tritonc::test::TestKernel;

constexpr const char *noRelease = "no release of `gpu` scope";
constexpr const char *noAcquire = "no acquire of `gpu` scope";

static std::string warnings(TestKernel kernel, uint64_t seed = 0) {
  REQUIRE_THAT(kernel.run(seed), Equals(""));
  return kernel.printed;
}

/// The later blocks do `give` and count themselves in `in[255]`. Block 0 waits, and does `take`.
static TestKernel handOver(const std::string &give, const std::string &take) {
  TestKernel kernel(R"(
    %flag = getelementptr i32, ptr addrspace(1) %in, i32 255
    %mine = getelementptr i32, ptr addrspace(1) %out, i32 %tid
    %leader = icmp eq i32 %tid, 0
    %takes = icmp eq i32 %block, 0
    br i1 %takes, label %taker, label %giver
  giver:
    )" + give + R"(
    ptx "bar.sync 0; // given" ""()
    ptx "@$0 red.release.gpu.global.add.u32 [$1], 1;" "b,l"(i1 %leader, ptr addrspace(1) %flag)
    br label %end
  taker:
    %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
    br i1 %leader, label %spin, label %ready
  spin:
    %seen = call i32 asm sideeffect "ld.acquire.gpu.global.b32 $0, [$1];", "=r,l"(ptr addrspace(1) %flag)
    %with = add i32 %seen, 1
    %all = icmp eq i32 %with, %blocks
    br i1 %all, label %ready, label %spin
  ready:
    ptx "bar.sync 0; // taken" ""()
    )" + take + R"(
    br label %end
  end:)");
  kernel.blocks = 2;
  return kernel;
}

static TestKernel message() {
  return handOver("store i32 7, ptr addrspace(1) %mine", "%y = load i32, ptr addrspace(1) %mine");
}

TEST_CASE("a hand-over needs a release and an acquire that span the device") {
  uint64_t seed = GENERATE(0, 1);
  TestKernel kernel = message();
  CHECK_THAT(warnings(kernel, seed), Equals(""));
  CHECK_THAT(warnings(kernel.replacing("release.gpu", "release.sys"), seed), Equals(""));

  auto check = [&](const TestKernel &weakened, const char *lack) {
    std::string text = warnings(weakened, seed);
    CHECK_THAT(text, StartsWith(kernel.at("%y =") + "warning: weak hand-over") &&
                         Contains(kernel.at("store i32 7") + "note") &&
                         Contains("of block (1, 0, 0)") && Contains(lack));
  };
  check(kernel.replacing("release.gpu", "relaxed.gpu"), noRelease);
  check(kernel.replacing("release.gpu", "release.cta"), noRelease);
  check(kernel.replacing("acquire.gpu", "relaxed.gpu"), noAcquire);
  check(kernel.replacing("acquire.gpu", "acquire.cta"), noAcquire);
  check(kernel.replacing("acquire.gpu", "volatile"), noAcquire);
}

TEST_CASE("barriers extend one thread's release and acquire to its block") {
  uint64_t seed = GENERATE(0, 1, 2);
  CHECK_THAT(warnings(message().without("// given"), seed), Contains("warning"));
  CHECK_THAT(warnings(message().without("// taken"), seed), Contains("warning"));
}

TEST_CASE("fences order relaxed atomics") {
  TestKernel kernel =
      message()
          .replacing("@$0 red.release.gpu", "fence.acq_rel.gpu; @$0 red.relaxed.gpu")
          .replacing("ld.acquire.gpu.global.b32 $0, [$1];",
                     "ld.relaxed.gpu.global.b32 $0, [$1]; membar.gl;");
  CHECK_THAT(warnings(kernel), Equals(""));
  CHECK_THAT(warnings(kernel.replacing("acq_rel.gpu", "acq_rel.cta")), Contains(noRelease));
  CHECK_THAT(warnings(kernel.replacing("membar.gl", "membar.cta")), Contains(noAcquire));
}

TEST_CASE("LLVM's atomics and fences order as PTX's do") {
  TestKernel kernel(R"(
    %mine = getelementptr i32, ptr addrspace(1) %out, i32 %tid
    %first = icmp eq i32 %block, 0
    br i1 %first, label %giver, label %taker
  giver:
    store i32 7, ptr addrspace(1) %mine
    ptx "bar.sync 0;" ""()
    fence syncscope("agent") release
    %unused = atomicrmw or ptr addrspace(1) %in, i32 1 syncscope("agent") monotonic
    br label %end
  taker:
    %pair = cmpxchg ptr addrspace(1) %in, i32 1, i32 1 acquire acquire
    %set = extractvalue {i32, i1} %pair, 1
    br i1 %set, label %ready, label %taker
  ready:
    %y = load i32, ptr addrspace(1) %mine
    br label %end
  end:)");
  kernel.blocks = 2;
  CHECK_THAT(warnings(kernel), Equals(""));
  CHECK_THAT(warnings(kernel.without("fence")), Contains(noRelease));
  CHECK_THAT(warnings(kernel.replacing("agent\") release", "workgroup\") release")),
             Contains(noRelease));
  CHECK_THAT(warnings(kernel.replacing("acquire acquire", "monotonic monotonic")),
             Contains(noAcquire));
}

TEST_CASE("updates carry earlier releases on, and a store does not") {
  TestKernel kernel = handOver(R"(%part = mul i32 %block, 64
    %to = getelementptr i32, ptr addrspace(1) %mine, i32 %part
    store i32 7, ptr addrspace(1) %to)",
                               R"(%from = getelementptr i32, ptr addrspace(1) %mine, i32 64
    %y = load i32, ptr addrspace(1) %from)");
  kernel.blocks = 4;
  CHECK_THAT(warnings(kernel), Equals(""));
  // Each block waits for its turn with no ordering, and stores its number.
  TestKernel stores = kernel.replacing(
      R"(red.release.gpu.global.add.u32 [$1], 1;" "b,l"(i1 %leader, ptr addrspace(1) %flag))",
      R"(bra turn; bra out; turn: { .reg .b32 t; .reg .pred p; ld.relaxed.gpu.global.b32 t, [$1]; )"
      R"(add.u32 t, t, 1; setp.ne.u32 p, t, $2; @p bra turn; } st.release.gpu.global.b32 [$1], $2; )"
      R"(out:" "b,l,r"(i1 %leader, ptr addrspace(1) %flag, i32 %block))");
  stores.blocks = 2;
  CHECK_THAT(warnings(stores), Equals(""));
  stores.blocks = 4;
  CHECK_THAT(warnings(stores), Contains("weak hand-over"));
}

TEST_CASE("sums that blocks add to are handed over like stores") {
  TestKernel kernel =
      handOver(R"(ptx "red.relaxed.gpu.global.add.u32 [$0], 1;" "l"(ptr addrspace(1) %mine))",
               "%y = load i32, ptr addrspace(1) %mine");
  kernel.blocks = 4;
  CHECK_THAT(warnings(kernel), Equals(""));
  CHECK_THAT(warnings(kernel.replacing("release.gpu", "relaxed.gpu")), Contains(noRelease));
}

TEST_CASE("a load that runs ahead of its acquire is reported, whichever comes first") {
  TestKernel kernel = message().without("%y =").replacing(
      "%blocks =", "%early = load i32, ptr addrspace(1) %mine\n%blocks =");
  CHECK_THAT(warnings(kernel, GENERATE(0, 1)), Contains("warning: global-memory race") &&
                                                   Contains(kernel.at("%early")) &&
                                                   Contains(kernel.at("store i32 7")));
}

TEST_CASE("a copy from global memory must be awaited before its source is released") {
  TestKernel kernel = handOver(R"(%to = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
    %slot = ptrtoint ptr addrspace(3) %to to i32
    ptx "cp.async.ca.shared.global [$0], [$1], 4;" "r,l"(i32 %slot, ptr addrspace(1) %mine)
    ptx "cp.async.wait_all;" ""())",
                               "store i32 7, ptr addrspace(1) %mine");
  CHECK_THAT(warnings(kernel), Equals(""));
  CHECK_THAT(warnings(kernel.without("wait_all")),
             StartsWith(kernel.at("store i32 7") + "warning") && Contains("no wait for it"));
}

TEST_CASE("a box store must have landed before it is released") {
  TestKernel kernel = handOver(R"(%to = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
    store i32 7, ptr addrspace(3) %to
    ptx "fence.proxy.async; bar.sync 0;" ""()
    ptx "@$0 cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [$1, {0}], [$2];" "b,l,r"(i1 %leader, ptr %outMap, i32 %base)
    ptx "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ""())",
                               "%y = load i32, ptr addrspace(1) %mine");
  kernel.maps.assign(2, TensorMap{4, HostExpr::argument(1), {64}, {}, {64}, 0});
  CHECK_THAT(warnings(kernel), Equals(""));
  CHECK_THAT(kernel.replacing("wait_group", "wait_group.read").run(),
             StartsWith(kernel.at("%y =") + "error: asynchronous operation not awaited") &&
                 Contains(kernel.at("bulk_group") + "note"));
}

TEST_CASE("stores of different values to one place race, in any kernel") {
  TestKernel kernel("store i32 7, ptr addrspace(1) %out");
  kernel.blocks = 2;
  CHECK_THAT(warnings(kernel), Equals(""));
  CHECK_THAT(warnings(kernel.replacing("7", "%tid")),
             Contains("warning: global-memory race") && Contains("no barrier orders the two"));
  CHECK_THAT(warnings(kernel.replacing("7", "%block")),
             Contains("warning: global-memory race") && Contains("the two programs"));
}

TEST_CASE("a load may follow any of several equal stores") {
  TestKernel kernel(R"(
    %flag = load volatile i32, ptr addrspace(1) %in
    store i32 7, ptr addrspace(1) %out
    %y = load i32, ptr addrspace(1) %out)");
  kernel.blocks = 3;
  CHECK_THAT(warnings(kernel), Equals(""));
}

TEST_CASE("a loop may poll several addresses, but not for ever") {
  TestKernel kernel(R"(
    %own = getelementptr i32, ptr addrspace(1) %out, i32 %block
    store i32 1, ptr addrspace(1) %own
    %second = getelementptr i32, ptr addrspace(1) %out, i32 1
    %third = getelementptr i32, ptr addrspace(1) %out, i32 2
    br label %spin
  spin:
    %a = load volatile i32, ptr addrspace(1) %second
    %b = atomicrmw add ptr addrspace(1) %third, i32 0 monotonic
    %both = and i32 %a, %b
    %set = icmp eq i32 %both, 1
    br i1 %set, label %done, label %spin
  done:)");
  kernel.threads = 32;
  kernel.blocks = 3;
  CHECK_THAT(warnings(kernel), Equals(""));
  // A count of its own tries does not hide that a loop waits.
  CHECK_THAT(
      warnings(kernel.replacing(
          "%both =", "%tries = atomicrmw add ptr addrspace(1) %in, i32 1 monotonic\n%both =")),
      Equals(""));
  kernel.blocks = 2;
  CHECK_THAT(kernel.run(), Contains("error: deadlock"));
}
