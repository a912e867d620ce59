// Finds the accesses to global memory that race. Each byte remembers its last writes and, in a
// kernel that reads flags, its last loads. Ranges must be in bounds.
//
// A race is a warning, since many kernels that have one work: a load's value may be discarded, and
// a flag may be ordered by nothing but the hardware's habits. These pairs are left alone:
//
// - Stores of one value, and a load that follows any of them.
// - A volatile or atomic access whose value is looked at, which is how programs wait.
// - A load and a later store of one cluster. A value that reaches the store through a shuffle
// orders
//   the two, with no barrier to show it.
// - A load and another cluster's store, in a kernel that reads no flag. Its programs hand nothing
//   over, and tiles that wrap around or overhang load much that they do not use.

#ifndef TRITONC_EMULATOR_GLOBALMEMORY_H
#define TRITONC_EMULATOR_GLOBALMEMORY_H

#include "Releases.h"

namespace tritonc::emulator {

class GlobalMemory {
public:
  explicit GlobalMemory(bool readsFlags) : readsFlags(readsFlags) {}

  void load(const Accessor &accessor, const Range &range);
  /// Comes before `from` is copied.
  void store(const Accessor &accessor, const Range &range, const void *from);
  void loadFlag(Thread &thread, const Range &range, Order order);
  void storeFlag(Thread &thread, const Range &range, const void *from, Order order);
  /// Comes after the bytes, which were `old`, have their new values.
  void update(Thread &thread, const Range &range, const void *old, Order order, OldValue oldValue);
  void fence(Thread &thread, Order order);

  /// Counts the writes that changed memory.
  uint64_t changes = 0;

private:
  enum class Kind : uint8_t { Load, Store, Update };

  struct Access {
    const Site *site;
    /// The thread's own stamp, and that of the access's end. They differ if it is asynchronous.
    Stamp issued, done;
    uint32_t cluster : 30;
    Kind kind : 2;
    ByteMask bytes;
    /// The bytes to which it gave a new value.
    ByteMask changed;
  };

  struct Writes {
    llvm::SmallVector<Access, 1> accesses;
    /// What they leave in memory, once the asynchronous ones have landed.
    std::array<char, cellBytes> values;
  };

  Access begin(const Accessor &accessor, Kind kind);
  bool follows(const Thread &thread, uint32_t cluster, Stamp stamp) const;
  bool follows(const Thread &thread, const Access &earlier) const {
    return follows(thread, earlier.cluster, earlier.done);
  }
  bool isUnawaitedStore(const Thread &thread, const Access &earlier) const;
  void checkLoad(Thread &thread, uint64_t cell, const Access &load);
  void recordLoad(const Thread &thread, uint64_t cell, const Access &load);
  void recordWrite(Thread &thread, uint64_t cell, const Access &write);
  void forgetWrites(Thread &thread, const Range &range);
  void report(Thread &thread, uint64_t cell, Kind kind, ByteMask bytes, const Access &earlier);

  bool readsFlags;
  Releases releases;
  Shadow<Writes> writes;
  Shadow<llvm::SmallVector<Access, 0>> loads;
};

} // namespace tritonc::emulator

#endif
