#ifndef TRITONC_EMULATOR_SHAREDMEMORY_H
#define TRITONC_EMULATOR_SHAREDMEMORY_H

#include "Emulator/Ordering.h"

namespace tritonc::emulator {

class Thread;
struct Site;

/// How an access reaches memory.
enum class Path : uint8_t {
  Direct, ///< By the thread, in program order.
  Queued, ///< Asynchronously.
  Engine, ///< Asynchronously, by a unit that needs a proxy fence to see direct accesses.
};

/// Who makes an access. It comes after all that `thread` follows, and ends at `stamp`.
struct Accessor {
  Accessor(Thread &thread); // NOLINT(google-explicit-constructor): the usual case.
  Accessor(Thread &thread, Path path, Stamp stamp) : thread(thread), path(path), stamp(stamp) {}

  Thread &thread;
  Path path;
  Stamp stamp;
};

/// One block's shared memory. It remembers each byte's last accesses, and fails a thread that races
/// with one of them, lacks a fence after it, or reads what nothing wrote. Ranges must be in bounds.
class SharedMemory {
public:
  explicit SharedMemory(size_t bytes);

  size_t size() const { return data.size(); }
  const char *read(const Accessor &accessor, uint32_t offset, uint32_t bytes);
  void write(const Accessor &accessor, uint32_t offset, const void *from, uint32_t bytes);
  /// For an atomic update, which does not race with others of its kind.
  char *update(Thread &thread, uint32_t offset, uint32_t bytes);
  /// A read that later writes need not follow.
  const char *peek(Thread &thread, uint32_t offset, uint32_t bytes);
  bool isWritten(uint32_t offset) const;

private:
  static constexpr uint32_t cellBytes = 16;
  enum class Kind : uint8_t { Read, Write, Update };

  struct Record {
    const Site *site;
    Stamp stamp;
    const Thread *thread;
    /// A bit for each byte of the cell.
    uint16_t bytes;
    Kind kind;
    Path path;
  };

  struct Cell {
    llvm::SmallVector<Record, 1> writes;
    llvm::SmallVector<Record, 0> reads;
    uint16_t written = 0;
  };

  /// The part of an access that lies in one cell.
  struct Piece {
    Record record;
    uint32_t offset;
    uint32_t size;
  };

  template <typename Visit>
  void forEachPiece(const Accessor &accessor, Kind kind, uint32_t offset, uint32_t bytes,
                    Visit visit);
  static void checkRead(Thread &thread, const Piece &piece, const Cell &cell);
  static void checkOrder(Thread &thread, const Piece &piece, const Record &earlier);
  static void recordWrite(Thread &thread, const Piece &piece, Cell &cell, bool changesNothing);
  [[noreturn]] static void report(Thread &thread, const Piece &piece, const Record &earlier);

  std::vector<char> data;
  std::vector<Cell> cells;
};

} // namespace tritonc::emulator

#endif
