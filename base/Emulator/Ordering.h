// Which accesses are certain to come before which, as vector clocks.
//
// An *actor* is anything that touches memory in a sequence of its own: a thread, a thread's
// queue of copies, the matrix unit of a group of warps. Each access is stamped with its actor's
// time. A thread *follows* a stamp once it has heard of it through barriers and waits. So an
// asynchronous operation may move its data at once and still count as running until a wait says
// otherwise, which is as late as the program allows.
//
// Threads that leave a barrier together know the same things. They share one immutable clock, and
// each keeps only the few entries that it has learned alone.
//
// Actors are numbered within their cluster. Of other clusters a thread knows only a `Horizon`.

#ifndef TRITONC_EMULATOR_ORDERING_H
#define TRITONC_EMULATOR_ORDERING_H

#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <memory>
#include <vector>

namespace tritonc::emulator {

using Actor = uint32_t;

/// Times start at 1.
struct Stamp {
  Actor actor = 0;
  uint32_t time = 0;
};

/// For each cluster of the grid, how many of its releases to global memory have been heard of.
struct Horizon {
  std::vector<uint32_t> releases;
  // The threads of a block make the same join one after another, so the last is kept.
  mutable std::weak_ptr<const Horizon> joinedWith, joined;
};
/// Null if nothing has been heard of.
using HorizonRef = std::shared_ptr<const Horizon>;

HorizonRef join(const HorizonRef &a, const HorizonRef &b);

/// Two entries for each actor: the latest time heard of, and the latest that a proxy fence covers.
struct Clock {
  explicit Clock(std::vector<uint32_t> times);

  std::vector<uint32_t> times;
  uint64_t identity;
  /// Of a clock that a `Handover` published.
  HorizonRef horizon;
  // The lanes of a warp derive the same clocks one after another, so the last of each is kept.
  mutable std::shared_ptr<const Clock> fenced;
  mutable std::shared_ptr<const Clock> joined;
  mutable uint64_t joinedWith = 0;
};
using ClockRef = std::shared_ptr<const Clock>;

/// What one thread is ordered after.
class History {
public:
  explicit History(Actor self = 0) : own{{.index = 2 * self, .time = 1}} {}

  Stamp now() const { return {own.front().index / 2, own.front().time}; }
  bool follows(Stamp stamp) const { return reaches(2 * stamp.actor, stamp.time); }
  /// Whether there is also a proxy fence between `stamp` and now.
  bool followsThroughFence(Stamp stamp) const { return reaches(2 * stamp.actor + 1, stamp.time); }
  /// The latest time of that actor that the thread follows.
  uint32_t timeOf(Actor actor) const;

  /// Sets the thread's later accesses apart from those so far.
  void tick() { ++own.front().time; }
  void learn(Stamp stamp) { raise(2 * stamp.actor, stamp.time); }
  void acquire(const ClockRef &clock);
  /// A quicker `acquire`, for a clock to which this thread has just released.
  void adopt(const ClockRef &clock) {
    shared = clock;
    horizon = clock->horizon;
  }
  void fenceProxies();

  HorizonRef horizon;

private:
  friend class Handover;
  struct Entry {
    uint32_t index;
    uint32_t time;
  };

  bool reaches(uint32_t index, uint32_t time) const {
    if (shared && index < shared->times.size() && shared->times[index] >= time)
      return true;
    for (Entry entry : own)
      if (entry.index == index)
        return entry.time >= time;
    return false;
  }
  void raise(uint32_t index, uint32_t time);

  ClockRef shared;
  /// The first is the thread's own time.
  llvm::SmallVector<Entry, 6> own;
};

/// Collects the histories of those who arrive at a barrier, for those who leave it.
class Handover {
public:
  void release(History &history);
  void release(Stamp stamp) { raise(2 * stamp.actor, stamp.time); }
  /// Everything released since the last call.
  ClockRef publish();

private:
  void raise(uint32_t index, uint32_t time);

  std::vector<uint32_t> times;
  HorizonRef horizon;
  uint64_t lastMerged = 0;
};

} // namespace tritonc::emulator

#endif
