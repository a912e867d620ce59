// A block's tensor memory: 128 lanes by 512 columns of 32 bits, allocated in whole columns.
//
// Every access is asynchronous, and covers strips of 16 lanes. So each column of a strip remembers
// its last accesses, with the stamps at which they were issued and at which they end. An access
// must follow the end of each that it conflicts with, unless the hardware keeps the two in order.

#ifndef TRITONC_NVIDIA_EMULATION_TENSORMEMORY_H
#define TRITONC_NVIDIA_EMULATION_TENSORMEMORY_H

#include "Decoders.h"

namespace tritonc::nvidia::emulation {

constexpr unsigned tensorLanes = 128, tensorColumns = 512, stripLanes = 16;

struct TensorAddress {
  static TensorAddress fromBits(uint32_t bits) { return {bits >> 16, bits & 0xffff}; }
  TensorAddress plus(unsigned lanes, unsigned columns) const {
    return {lane + lanes, column + columns};
  }

  unsigned lane = 0, column = 0;
};

struct TensorAccess {
  enum class Kind : uint8_t {
    Load,   ///< `tcgen05.ld`.
    Factor, ///< `tcgen05.mma` reads A or scales.
    Store,  ///< `tcgen05.st`.
    Copy,   ///< `tcgen05.cp`.
    Sum,    ///< `tcgen05.mma` writes D.
    Free,   ///< `tcgen05.dealloc`.
  };

  /// One that `thread` issues now.
  TensorAccess(Thread &thread, Kind kind, emulator::Stamp done, uint32_t accumulator = 0)
      : thread(&thread), site(&thread.site()), issued(thread.history.now()), done(done),
        accumulator(accumulator), kind(kind) {}

  bool writes() const { return kind != Kind::Load && kind != Kind::Factor; }

  Thread *thread;
  const emulator::Site *site;
  emulator::Stamp issued, done;
  /// For a sum, a number that stands for its address, shape and type. For a copy, how many products
  /// its thread has started.
  uint32_t accumulator;
  Kind kind;
};

class TensorMemory {
public:
  /// Some columns of 16 lanes.
  struct Strip {
    uint32_t *lane(unsigned index) const { return cells + size_t{index} * pitch; }

    uint32_t *cells;
    unsigned pitch;
  };

  /// Gives the first column, and sleeps until there is room. `thread` must be the running one.
  unsigned allocate(Thread &thread, unsigned columns);
  void relinquish(const Thread &thread) { relinquishSite = &thread.site(); }
  /// Fails the thread unless that is an allocation, and it follows every access to it.
  void checkFree(Thread &thread, uint32_t address, unsigned columns);
  void free(uint32_t address);
  void requireAllFreed() const;

  /// Fails the thread if the strip is in no allocation. This is no access yet.
  Strip locate(Thread &thread, TensorAddress address, unsigned columns);
  void requireWritten(Thread &thread, TensorAddress address, unsigned columns);
  Strip read(const TensorAccess &access, TensorAddress address, unsigned columns);
  /// Warps may store the same values from one place in the source, which `changesNothing` says.
  Strip write(const TensorAccess &access, TensorAddress address, unsigned columns,
              bool changesNothing = false);

private:
  /// The last writes, and the reads since. Empty if nothing has written.
  using Accesses = llvm::SmallVector<TensorAccess, 2>;

  struct Allocation {
    Thread *thread;
    const emulator::Instruction *instruction;
    unsigned first, columns;
    /// Lane by lane, and strip by strip.
    std::vector<uint32_t> cells;
    std::vector<Accesses> accesses;
  };

  std::optional<unsigned> findRoom(unsigned columns) const;
  Allocation &find(Thread &thread, TensorAddress address, unsigned columns);
  /// Calls `visit` with the accesses to each column, and its address within the allocation.
  template <typename Visit>
  void forEachColumn(Thread &thread, TensorAddress address, unsigned columns, Visit visit);

  std::vector<Allocation> allocations;
  std::vector<Thread *> waiting;
  const emulator::Site *lastSite = nullptr, *relinquishSite = nullptr;
  unsigned lastColumns = tensorColumns;
};

} // namespace tritonc::nvidia::emulation

#endif
