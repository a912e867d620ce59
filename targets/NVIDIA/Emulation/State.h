#ifndef TRITONC_NVIDIA_EMULATION_STATE_H
#define TRITONC_NVIDIA_EMULATION_STATE_H

#include "TensorMemory.h"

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
  /// The one that counts bytes written to `data`, which must be in the same group of `blocks`.
  static Mbarrier &beside(Thread &thread, uint32_t address, uint32_t data, unsigned blocks = 1);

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
  Chunk data;
  /// For a reduction: its instruction, and what makes `$0` from the old element in `$0` and `$1`.
  const emulator::Instruction *reduction = nullptr;
  const ptx::Program *combine = nullptr;
  unsigned elementBytes = 0;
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
    /// `tcgen05.mma` and `tcgen05.cp`.
    Queue tensorPipe;
    uint32_t tensorProducts = 0;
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
  struct PerWarp {
    Queue tensorLoads;
    Queue tensorStores;
  };
  struct WarpGroup {
    std::list<Product> products;
    uint32_t nextPlaceholder = 0;
  };

  explicit State(emulator::Block &block);
  void onExit(Thread &thread) override;

  static State &of(Thread &thread) { return thread.block->state<State>(); }
  static PerThread &own(Thread &thread) { return of(thread).threads[thread.index]; }
  static PerWarp &warp(Thread &thread) { return of(thread).warps[thread.index / warpSize]; }
  static WarpGroup &group(Thread &thread) {
    return of(thread).groups[thread.index / (groupWarps * warpSize)];
  }
  static ClusterBarrier &clusterBarrier(Thread &thread) {
    return thread.block->cluster.blocks.front().state<State>().barrierOfCluster;
  }

  std::array<emulator::Barrier, 16> barriers;
  std::deque<Mbarrier> mbarriers;
  std::vector<PerThread> threads;
  std::vector<PerWarp> warps;
  std::vector<WarpGroup> groups;
  TensorMemory tensorMemory;
  /// The first `tcgen05` instruction that named a `cta_group`, and that group's size.
  const emulator::Site *groupSite = nullptr;
  unsigned groupBlocks = 0;
  /// In the even block of a pair: who waits for a warp of the other block, and with what operands.
  Thread *waitingForPeer = nullptr;
  uint64_t waitingOperands = 0;
  /// Where and when a thread saw a request to cancel a launch fail.
  const emulator::Site *refusalSite = nullptr;
  emulator::Stamp refusalStamp;
  /// Only that of the cluster's first block is used.
  ClusterBarrier barrierOfCluster;
};

/// Writes the thread's bulk stores, up to `time`, to global memory.
void landStores(Thread &thread, uint32_t time);

} // namespace tritonc::nvidia::emulation

#endif
