// Which accesses to global memory are ordered across clusters, as PTX and LLVM define it.
//
//   program A                                 program B
//   every thread stores its data              one thread reads the flag, with acquire
//   barrier                                   barrier
//   one thread sets the flag, with release    every thread loads the data
//
// A vector clock with every thread of the grid would be too long. So each cluster numbers its
// releases and keeps the clock of each, and others know only the numbers: a `Horizon`. A flag holds
// the horizon of all that was released to it, an acquire adds that to the thread's, and barriers
// pass it on. A release counts as covering its cluster's earlier ones, which may hide a race but
// never invents one.

#ifndef TRITONC_EMULATOR_RELEASES_H
#define TRITONC_EMULATOR_RELEASES_H

#include "Shadow.h"

namespace tritonc::emulator {

class Releases {
public:
  /// An access of the cluster has this stamp, so a release that follows it has news.
  void noteAccess(const Cluster &cluster, Stamp stamp);
  /// Whether what cluster number `cluster` did at `stamp` lies within the horizon.
  bool covers(const HorizonRef &horizon, uint32_t cluster, Stamp stamp) const;

  /// The parts of an atomic or volatile access. An update is a read and then a write, and so keeps
  /// what earlier ones released.
  void read(Thread &thread, const Range &range, Order order);
  void write(Thread &thread, const Range &range, Order order);
  /// A store ends the sequence of releases to its bytes.
  void overwrite(const Range &range);
  void fence(Thread &thread, Order order);

private:
  /// A time for each actor of a cluster.
  using Times = std::vector<uint32_t>;
  struct Log {
    Times lastAccess;
    std::vector<Times> releases;
    /// Has only the last of `releases`.
    HorizonRef latest;
  };
  struct Flag {
    ByteMask bytes;
    HorizonRef released;
  };

  /// All that the thread follows, for another cluster to learn.
  HorizonRef release(Thread &thread);

  llvm::DenseMap<uint32_t, Log> logs;
  Shadow<llvm::SmallVector<Flag, 0>> flags;
};

} // namespace tritonc::emulator

#endif
