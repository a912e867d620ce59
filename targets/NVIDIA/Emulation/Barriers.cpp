// Hardware barriers and fences.

#include "State.h"

#include <fmt/format.h>

namespace tritonc::nvidia::emulation {

static void converge(Thread &thread) {
  thread.meetWarp([](Thread::Group) {});
}

static Action decodeWarpBarrier(Statement &statement) {
  if (!statement.take("sync") || !statement.hasOperands("r"))
    return {};
  return [mask = statement.slot(0)](uint64_t *slots) {
    uint32_t lanes = word(slots, mask);
    Thread::current().meetLanes(lanes, [&](Thread::Group warp) { synchronize(warp, lanes); });
  };
}

static Action decodeBlockBarrier(Statement &statement) {
  statement.take("cta");
  bool aligned = statement.take("aligned") || statement.opcode == "bar";
  llvm::StringRef kind = statement.takeOneOf({"sync", "arrive"});
  bool counted = statement.hasOperands("rr"), waits = kind == "sync";
  if (kind.empty() || !(counted || (waits && statement.hasOperands("r"))))
    return {};
  return [=, id = statement.slot(0), count = statement.operands.back().slot](uint64_t *slots) {
    Thread &thread = Thread::current();
    auto &barriers = State::of(thread).barriers;
    unsigned expected = counted ? word(slots, count) : thread.grid().blockThreads;
    if (word(slots, id) >= barriers.size() || (counted && expected % warpSize != 0) ||
        expected == 0)
      thread.fail(fmt::format("there is no barrier {} for {} threads", word(slots, id), expected));
    if (aligned)
      converge(thread);
    if (waits)
      barriers[word(slots, id)].arriveAndWait(thread, expected);
    else
      barriers[word(slots, id)].arrive(thread, expected);
  };
}

void ClusterBarrier::advanceIfDone(emulator::Cluster &cluster) {
  unsigned live = 0;
  for (emulator::Block &block : cluster.blocks)
    live += block.liveThreads;
  if (arrived == 0 || arrived < live)
    return;
  arrived = 0;
  ++completed;
  lastPhase = arrivals.publish();
  for (Thread *thread : std::exchange(waiting, {}))
    thread->wake();
}

static void arriveAtCluster(Thread &thread) {
  // Only a block with a state hears of its threads' exits.
  for (emulator::Block &block : thread.block->cluster.blocks)
    block.state<State>();
  State::PerThread &self = State::own(thread);
  if (self.clusterArrivals++ != self.clusterWaits)
    thread.fail("divergent barrier: a thread arrives at the cluster's twice without waiting");
  ClusterBarrier &barrier = State::clusterBarrier(thread);
  barrier.arrivals.release(thread.history);
  ++barrier.arrived;
  barrier.advanceIfDone(thread.block->cluster);
}

static void waitForCluster(Thread &thread) {
  ClusterBarrier &barrier = State::clusterBarrier(thread);
  if (State::own(thread).clusterWaits++ == barrier.completed) {
    barrier.waiting.push_back(&thread);
    thread.sleep(emulator::Wait::Barrier);
  }
  thread.history.acquire(barrier.lastPhase);
}

static Action decodeClusterBarrier(Statement &statement) {
  llvm::StringRef kind = statement.takeOneOf({"arrive", "wait"});
  takeOrdering(statement);
  if (kind.empty() || !statement.operands.empty())
    return {};
  return [aligned = statement.take("aligned"), arrives = kind == "arrive"](uint64_t *) {
    if (aligned)
      converge(Thread::current());
    (arrives ? arriveAtCluster : waitForCluster)(Thread::current());
  };
}

static Action decodeFence(Statement &statement) {
  if (!statement.operands.empty())
    return {};
  if (statement.take("proxy")) {
    if (!statement.take("async"))
      return {};
    return [coversShared = takeSpace(statement) != Space::Global](uint64_t *) {
      if (coversShared)
        Thread::current().history.fenceProxies();
    };
  }
  statement.takeOneOf({"sc", "mbarrier_init", "gl"});
  emulator::Order order = takeOrdering(statement);
  if (!order.acquires && !order.releases)
    order.acquires = order.releases = true;
  return [order](uint64_t *) { emulator::fence(Thread::current(), order); };
}

static Action decodeRegisterTrade(Statement &statement) {
  if (statement.takeOneOf({"inc", "dec"}).empty() || !statement.take("sync") ||
      !statement.take("aligned") || !statement.take("u32") || !statement.hasOperands("r"))
    return {};
  return [count = statement.slot(0)](uint64_t *slots) {
    uint32_t registers = word(slots, count);
    if (registers < 24 || registers > 256 || registers % 8 != 0)
      Thread::current().fail(fmt::format("a thread cannot have {} registers", registers));
    Thread::current().meetWarps(groupWarps, [](Thread::Group) {});
  };
}

Action decodeBarrier(Statement &statement) {
  llvm::StringRef opcode = statement.opcode;
  if (opcode == "fence" || opcode == "membar")
    return decodeFence(statement);
  if (opcode == "setmaxnreg")
    return decodeRegisterTrade(statement);
  if (opcode == "bar" && statement.take("warp"))
    return decodeWarpBarrier(statement);
  if (opcode == "barrier" && statement.take("cluster"))
    return decodeClusterBarrier(statement);
  return opcode == "bar" || opcode == "barrier" ? decodeBlockBarrier(statement) : Action();
}

} // namespace tritonc::nvidia::emulation
