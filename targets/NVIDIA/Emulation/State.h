#ifndef TRITONC_NVIDIA_EMULATION_STATE_H
#define TRITONC_NVIDIA_EMULATION_STATE_H

#include "Decoders.h"

#include <list>

namespace tritonc::nvidia::emulation {

/// Asynchronous operations that are committed in groups and awaited oldest first.
class Queue {
public:
  void bind(emulator::Actor owner) { actor = owner; }
  /// When an operation that `thread` starts now will have finished.
  emulator::Stamp issue(Thread &thread) {
    if (!actor)
      actor = thread.block->cluster.newActor();
    return {*actor, time};
  }
  /// A stamp that covers the operations so far, and no later one.
  emulator::Stamp cut(Thread &thread) { return {issue(thread).actor, time++}; }
  void commit() { groups.push_back(time++); }
  /// Awaits all groups but the last `pending`, and returns the time that they reach.
  uint32_t wait(Thread &thread, unsigned pending);

private:
  std::optional<emulator::Actor> actor;
  uint32_t time = 1;
  /// The time of each group that is committed.
  std::vector<uint32_t> groups;
};

class Mbarrier {
public:
  Mbarrier(emulator::Actor actor, unsigned count) : actor(actor), count(count), pending(count) {}

  /// Fails the thread unless it follows an `mbarrier.init` of that address.
  static Mbarrier &at(Thread &thread, uint64_t address);

  uint32_t phase() const { return completed; }
  /// The end of the current phase.
  emulator::Stamp stamp() const { return {actor, completed + 1}; }
  emulator::Handover &handover() { return arrivals; }
  void expectArrival() { ++pending; }
  void arrive(Thread &thread, unsigned times);
  /// Negative for bytes that have landed.
  void expectBytes(Thread &thread, int64_t bytes);
  /// Whether the phase with this parity is over. Sleeps a while if it is not.
  bool tryWait(Thread &thread, unsigned parity);

private:
  void advanceIfDone();

  emulator::Actor actor;
  unsigned count;
  unsigned pending;
  int64_t pendingBytes = 0;
  uint32_t completed = 0;
  emulator::Handover arrivals;
  emulator::ClockRef lastPhase;
  std::vector<Thread *> waiting;
};

/// Counts every thread of the cluster that has not exited.
struct ClusterBarrier {
  void advanceIfDone(emulator::Cluster &cluster);

  unsigned arrived = 0;
  unsigned completed = 0;
  emulator::Handover arrivals;
  emulator::ClockRef lastPhase;
  std::vector<Thread *> waiting;
};

/// Part of a bulk store, which reaches global memory only when it is awaited.
struct PendingChunk {
  uint32_t time;
  char *to;
  std::array<char, 16> data;
};

/// The results of one `wgmma`, for which its threads hold placeholders.
struct Product {
  uint32_t firstPlaceholder = 0;
  uint32_t registers = 0;
  emulator::Stamp stamp;
  const emulator::Site *site = nullptr;
  /// A later instruction has taken the values.
  bool consumed = false;
  /// Each thread's registers in turn.
  std::vector<uint32_t> values;
};

struct State : emulator::BlockState {
  struct PerThread {
    Queue copies;
    Queue bulkStores;
    Queue products;
    std::vector<PendingChunk> pendingChunks;
    /// A bulk store ends in global memory later than in shared memory, and so as another actor.
    std::optional<emulator::Actor> landing;
    /// The last bulk store.
    emulator::Stamp storeStamp;
    const emulator::Site *storeSite = nullptr;
    bool registersFenced = false;
    unsigned clusterArrivals = 0;
    unsigned clusterWaits = 0;
  };
  struct WarpGroup {
    std::list<Product> products;
    uint32_t nextPlaceholder = 0;
  };

  explicit State(emulator::Block &block);
  void onExit(Thread &thread) override;

  static State &of(Thread &thread) { return thread.block->state<State>(); }
  static PerThread &own(Thread &thread) { return of(thread).threads[thread.index]; }
  static WarpGroup &group(Thread &thread) {
    return of(thread).groups[thread.index / (groupWarps * warpSize)];
  }
  static ClusterBarrier &clusterBarrier(Thread &thread) {
    return thread.block->cluster.blocks.front().state<State>().barrierOfCluster;
  }

  std::array<emulator::Barrier, 16> barriers;
  std::deque<Mbarrier> mbarriers;
  std::vector<PerThread> threads;
  std::vector<WarpGroup> groups;
  /// Only that of the cluster's first block is used.
  ClusterBarrier barrierOfCluster;
};

/// Writes the thread's bulk stores, up to `time`, to global memory.
void landStores(Thread &thread, uint32_t time);

} // namespace tritonc::nvidia::emulation

#endif
