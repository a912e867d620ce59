#include "Emulator/SharedMemory.h"
#include "Emulator/Machine.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

#include <cstring>

namespace tritonc::emulator {

Accessor::Accessor(Thread &thread) : Accessor(thread, Path::Direct, thread.history.now()) {}

SharedMemory::SharedMemory(size_t bytes)
    : data(bytes, '\xff'), cells(llvm::divideCeil(bytes, cellBytes)) {}

bool SharedMemory::isWritten(uint32_t offset) const {
  return (cells[offset / cellBytes].written >> (offset % cellBytes) & 1) != 0;
}

template <typename Visit>
void SharedMemory::forEachPiece(const Accessor &accessor, Kind kind, uint32_t offset,
                                uint32_t bytes, Visit visit) {
  Record record{&accessor.thread.site(), accessor.stamp, &accessor.thread, 0, kind, accessor.path};
  accessor.thread.unfencedAccess = record.site;
  for (uint32_t end = offset + bytes; offset < end;) {
    uint32_t size = std::min(end - offset, cellBytes - offset % cellBytes);
    record.bytes = ((1U << size) - 1) << (offset % cellBytes);
    visit(Piece{record, offset, size}, cells[offset / cellBytes]);
    offset += size;
  }
}

void SharedMemory::report(Thread &thread, const Piece &piece, const Record &earlier) {
  auto verb = [](const Record &record) { return record.kind == Kind::Read ? "reads" : "writes"; };
  uint32_t byte = llvm::alignDown(piece.offset, cellBytes) +
                  llvm::countr_zero<uint16_t>(piece.record.bytes & earlier.bytes);
  const char *fault = "shared-memory race", *lack = "no barrier orders the two";
  if (thread.history.follows(earlier.stamp)) {
    fault = "missing proxy fence";
    lack = "no proxy fence lies between the two";
  } else if (earlier.path != Path::Direct) {
    fault = "asynchronous operation not awaited";
    lack = "no wait for it is ordered before the later access";
  }
  thread.fail(fmt::format("{}: {} {} byte {} of shared memory", fault, piece.record.site->name,
                          verb(piece.record), byte),
              {earlier.site, fmt::format("{} in {} {} it here, and {}", earlier.site->name,
                                         earlier.thread->describe(), verb(earlier), lack)});
}

void SharedMemory::checkOrder(Thread &thread, const Piece &piece, const Record &earlier) {
  bool crossesProxies = piece.record.path == Path::Engine && earlier.path == Path::Direct;
  if (!(crossesProxies ? thread.history.followsThroughFence(earlier.stamp)
                       : thread.history.follows(earlier.stamp)))
    report(thread, piece, earlier);
}

void SharedMemory::checkRead(Thread &thread, const Piece &piece, const Cell &cell) {
  for (const Record &write : cell.writes)
    if ((write.bytes & piece.record.bytes) != 0 &&
        !(write.kind == Kind::Update && piece.record.kind == Kind::Update))
      checkOrder(thread, piece, write);
  if (uint16_t missing = piece.record.bytes & ~cell.written)
    thread.reportUnwritten(
        fmt::format("unwritten shared memory: {} reads byte {}, which nothing has written",
                    piece.record.site->name,
                    llvm::alignDown(piece.offset, cellBytes) + llvm::countr_zero(missing)));
}

/// Threads that hold copies of one value may all store it: such writes, from one place in the
/// source, do not race. Each stays on record, as do unordered atomic updates.
void SharedMemory::recordWrite(Thread &thread, const Piece &piece, Cell &cell,
                               bool changesNothing) {
  const Record &record = piece.record;
  for (auto *records : {static_cast<llvm::SmallVectorImpl<Record> *>(&cell.writes),
                        static_cast<llvm::SmallVectorImpl<Record> *>(&cell.reads)}) {
    for (Record &earlier : *records) {
      if ((earlier.bytes & record.bytes) == 0)
        continue;
      bool commutes =
          earlier.kind == record.kind &&
          (record.kind == Kind::Update || (changesNothing && earlier.site == record.site));
      if (commutes && !thread.history.follows(earlier.stamp))
        continue;
      checkOrder(thread, piece, earlier);
      earlier.bytes &= ~record.bytes;
    }
    llvm::erase_if(*records, [](const Record &earlier) { return earlier.bytes == 0; });
  }
  cell.writes.push_back(record);
  cell.written |= record.bytes;
}

const char *SharedMemory::read(const Accessor &accessor, uint32_t offset, uint32_t bytes) {
  forEachPiece(accessor, Kind::Read, offset, bytes, [&](const Piece &piece, Cell &cell) {
    checkRead(accessor.thread, piece, cell);
    // A write that follows this read follows all that the reader does, so those records can go.
    // Looking for them only when the list is full keeps a broadcast linear in its readers.
    if (cell.reads.size() == cell.reads.capacity()) {
      llvm::erase_if(cell.reads, [&](const Record &earlier) {
        return earlier.path == accessor.path && (earlier.bytes & ~piece.record.bytes) == 0 &&
               accessor.thread.history.follows(earlier.stamp);
      });
      cell.reads.reserve(2 * cell.reads.size());
    }
    cell.reads.push_back(piece.record);
  });
  return &data[offset];
}

const char *SharedMemory::peek(Thread &thread, uint32_t offset, uint32_t bytes) {
  forEachPiece(thread, Kind::Read, offset, bytes,
               [&](const Piece &piece, Cell &cell) { checkRead(thread, piece, cell); });
  return &data[offset];
}

void SharedMemory::write(const Accessor &accessor, uint32_t offset, const void *from,
                         uint32_t bytes) {
  forEachPiece(accessor, Kind::Write, offset, bytes, [&](const Piece &piece, Cell &cell) {
    const char *source = static_cast<const char *>(from) + (piece.offset - offset);
    recordWrite(accessor.thread, piece, cell,
                std::memcmp(&data[piece.offset], source, piece.size) == 0);
  });
  std::memcpy(&data[offset], from, bytes);
}

char *SharedMemory::update(Thread &thread, uint32_t offset, uint32_t bytes) {
  forEachPiece(thread, Kind::Update, offset, bytes, [&](const Piece &piece, Cell &cell) {
    checkRead(thread, piece, cell);
    recordWrite(thread, piece, cell, /*changesNothing=*/false);
  });
  return &data[offset];
}

} // namespace tritonc::emulator
