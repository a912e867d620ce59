#ifndef TRITONC_AMD_EMULATION_STATE_H
#define TRITONC_AMD_EMULATION_STATE_H

#include "Decoders.h"

#include <map>

namespace tritonc::amd::emulation {

/// A wave's asynchronous instructions of one kind, which end in order.
class Counter {
public:
  /// When the wave's next instruction will have ended.
  emulator::Stamp issue(Thread &thread) {
    ++issued;
    return last(thread);
  }
  emulator::Stamp last(Thread &thread) {
    if (!actor)
      actor = thread.block->cluster.newActor();
    return {*actor, issued};
  }
  /// Awaits all but the last `left`.
  void wait(Thread &thread, unsigned left) const {
    if (actor && issued > left)
      thread.history.learn({*actor, issued - left});
  }

private:
  std::optional<emulator::Actor> actor;
  uint32_t issued = 0;
};

struct State : emulator::BlockState {
  /// A buffer resource has 128 bits, more than a host pointer, so it stands for an index here.
  struct Resource {
    bool operator==(const Resource &) const = default;

    uint64_t base;
    uint64_t bytes;
  };
  /// A message of `printf` in the making.
  struct Message {
    bool isError = false;
    std::optional<std::string> format;
    std::vector<uint64_t> arguments;
  };
  struct Wave {
    Counter directLoads, tensorCopies;
  };
  /// What an mbarrier orders. Its counts are in shared memory.
  struct Mbarrier {
    emulator::Handover arrivals;
    emulator::ClockRef lastPhase;
    std::vector<Thread *> waiting;
  };

  explicit State(emulator::Block &block)
      : messages(block.threads.size()), waves(block.warps.size()), watched(block.threads.size()) {}
  static State &of(Thread &thread) { return thread.block->state<State>(); }
  static Wave &waveOf(Thread &thread) {
    return of(thread).waves[thread.index / thread.grid().warpSize];
  }

  emulator::Barrier barrier;
  std::vector<Resource> resources;
  std::vector<Message> messages;
  std::vector<Wave> waves;
  /// By offset.
  std::map<uint32_t, Mbarrier> mbarriers;
  /// For each thread, the mbarrier that it has read since its last sleep.
  std::vector<Mbarrier *> watched;
};

/// The part of an access that lies within a buffer. `operands` are the lane's offset and a scalar
/// one.
emulator::Range rangeInBuffer(Thread &thread, uint64_t resource, const uint64_t *operands,
                              uint32_t bytes);

/// Arrives once at the mbarrier at a shared address, when `stamp` has been reached.
void arriveAfter(Thread &thread, uint64_t address, emulator::Stamp stamp);

/// Runs accesses that have a counter of their own, and so need no fence before a barrier.
template <typename Body>
void asynchronously(Thread &thread, Body body) {
  const emulator::Site *unfenced = thread.unfencedAccess;
  body();
  thread.unfencedAccess = unfenced;
}

} // namespace tritonc::amd::emulation

#endif
