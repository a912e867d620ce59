#include "GlobalMemory.h"
#include "Report.h"

#include <fmt/format.h>

#include <cstring>

namespace tritonc::emulator {

/// Any number of programs may load or update a cell. Forgetting the oldest only hides races.
constexpr size_t mostAccessesPerCell = 24;

static const char *hostPointer(uint64_t address) { return reinterpret_cast<const char *>(address); }

template <typename Accesses>
static void dropEmpty(Accesses &accesses) {
  llvm::erase_if(accesses, [](const auto &access) { return access.bytes == 0; });
}

template <typename Accesses, typename Access>
static void append(Accesses &accesses, const Access &access) {
  dropEmpty(accesses);
  if (accesses.size() == mostAccessesPerCell)
    accesses.erase(accesses.begin());
  accesses.push_back(access);
}

GlobalMemory::Access GlobalMemory::begin(const Accessor &accessor, Kind kind) {
  const Thread &thread = accessor.thread;
  const Cluster &cluster = thread.block->cluster;
  Access access{&thread.site(), thread.history.now(), accessor.stamp, cluster.number, kind, 0, 0};
  if (readsFlags) {
    releases.noteAccess(cluster, access.issued);
    if (accessor.path != Path::Direct)
      releases.noteAccess(cluster, access.done);
  }
  return access;
}

bool GlobalMemory::follows(const Thread &thread, uint32_t cluster, Stamp stamp) const {
  return (cluster == thread.block->cluster.number && thread.history.follows(stamp)) ||
         releases.covers(thread.history.horizon, cluster, stamp);
}

/// Whether another cluster handed a store over rightly, but before it had landed.
bool GlobalMemory::isUnawaitedStore(const Thread &thread, const Access &earlier) const {
  return earlier.kind == Kind::Store && earlier.cluster != thread.block->cluster.number &&
         earlier.issued.actor != earlier.done.actor && !follows(thread, earlier) &&
         follows(thread, earlier.cluster, earlier.issued);
}

void GlobalMemory::report(Thread &thread, uint64_t cell, Kind kind, ByteMask bytes,
                          const Access &earlier) {
  const Cluster &cluster = thread.block->cluster;
  bool isFatal = isUnawaitedStore(thread, earlier);
  if (!isFatal && thread.hasWarned())
    return;
  const char *fault = "global-memory race", *lack = "no barrier orders the two";
  if (follows(thread, earlier.cluster, earlier.issued)) {
    fault = isFatal ? "asynchronous operation not awaited" : fault;
    lack = "no wait for it is ordered before the later access";
  } else if (earlier.cluster != cluster.number && cluster.hasReadFlag) {
    fault = "weak hand-over";
    lack = releases.covers(cluster.offered, earlier.cluster, earlier.done)
               ? "its release is seen, but no acquire of `gpu` scope comes before the later access"
               : "no release of `gpu` scope passes it on to the later access";
  } else if (earlier.cluster != cluster.number) {
    lack = "nothing orders the two programs";
  }
  auto verb = [](Kind each) { return each == Kind::Load ? "reads" : "writes"; };
  uint64_t address = cell + llvm::countr_zero<ByteMask>(bytes & earlier.bytes);
  std::string message = fmt::format("{}: {} {} {}", fault, thread.site().name, verb(kind),
                                    describeGlobal(thread.grid(), address));
  Note note{earlier.site,
            fmt::format("{} in {} {} it here, and {}", earlier.site->name,
                        describeThread(thread.grid(), earlier.cluster, earlier.issued.actor),
                        verb(earlier.kind), lack)};
  if (isFatal)
    thread.fail(std::move(message), std::move(note));
  thread.warn(message, note);
}

void GlobalMemory::checkLoad(Thread &thread, uint64_t cell, const Access &load) {
  const Writes *written = writes.find(cell);
  if (!written)
    return;
  // The stores on record for a byte are all of one value, so it is enough to follow one.
  ByteMask unsettled = load.bytes;
  for (const Access &earlier : written->accesses)
    if (earlier.kind == Kind::Store && (earlier.bytes & unsettled) && follows(thread, earlier))
      unsettled &= ~earlier.bytes;
  for (const Access &earlier : written->accesses)
    if ((earlier.changed & unsettled) && (readsFlags || earlier.cluster == load.cluster) &&
        !follows(thread, earlier))
      report(thread, cell, Kind::Load, load.bytes, earlier);
}

void GlobalMemory::recordLoad(const Thread &thread, uint64_t cell, const Access &load) {
  llvm::SmallVectorImpl<Access> &accesses = loads[cell];
  for (Access &earlier : accesses)
    if (earlier.cluster == load.cluster && (earlier.site == load.site || follows(thread, earlier)))
      earlier.bytes &= ~load.bytes;
  append(accesses, load);
}

void GlobalMemory::load(const Accessor &accessor, const Range &range) {
  Access access = begin(accessor, Kind::Load);
  forEachCell(range, [&](uint64_t cell, ByteMask bytes) {
    access.bytes = bytes;
    checkLoad(accessor.thread, cell, access);
    if (readsFlags)
      recordLoad(accessor.thread, cell, access);
  });
}

void GlobalMemory::recordWrite(Thread &thread, uint64_t cell, const Access &write) {
  if (auto *loaded = loads.find(cell)) {
    for (Access &earlier : *loaded) {
      if ((earlier.bytes & write.changed) == 0)
        continue;
      if (earlier.cluster != write.cluster && !follows(thread, earlier))
        report(thread, cell, write.kind, write.bytes, earlier);
      earlier.bytes &= ~write.changed;
    }
    dropEmpty(*loaded);
  }
  llvm::SmallVectorImpl<Access> &accesses = writes[cell].accesses;
  for (Access &earlier : accesses) {
    if ((earlier.bytes & write.bytes) == 0)
      continue;
    bool isOrdered = follows(thread, earlier);
    if (!isOrdered && earlier.kind == Kind::Update && write.kind == Kind::Update)
      continue;
    if (!isOrdered && (earlier.bytes & write.changed))
      report(thread, cell, write.kind, write.bytes, earlier);
    earlier.bytes &= ~(write.changed | (isOrdered ? write.bytes & ~earlier.changed : 0));
    earlier.changed &= earlier.bytes;
  }
  append(accesses, write);
}

void GlobalMemory::store(const Accessor &accessor, const Range &range, const void *from) {
  Access access = begin(accessor, Kind::Store);
  forEachCell(range, [&](uint64_t cell, ByteMask bytes) {
    Writes &written = writes[cell];
    ByteMask stored = 0;
    for (const Access &earlier : written.accesses)
      stored |= earlier.kind == Kind::Store ? earlier.bytes : 0;
    access.bytes = bytes;
    access.changed = 0;
    for (unsigned rest = bytes; rest != 0; rest &= rest - 1) {
      unsigned i = llvm::countr_zero(rest);
      char value = static_cast<const char *>(from)[cell + i - range.address];
      if (value != ((stored >> i & 1) != 0 ? written.values[i] : *hostPointer(cell + i)))
        access.changed |= 1U << i;
      written.values[i] = value;
    }
    changes += access.changed != 0 ? 1 : 0;
    recordWrite(accessor.thread, cell, access);
  });
  if (readsFlags)
    releases.overwrite(range);
}

/// The accesses to one place have one order, so who has seen a write comes after it and all before.
void GlobalMemory::forgetWrites(Thread &thread, const Range &range) {
  forEachCell(range, [&](uint64_t cell, ByteMask bytes) {
    Writes *written = writes.find(cell);
    if (!written)
      return;
    for (Access &earlier : written->accesses) {
      if ((earlier.changed & bytes) && isUnawaitedStore(thread, earlier))
        report(thread, cell, Kind::Load, bytes, earlier);
      earlier.bytes &= ~bytes;
      earlier.changed &= ~bytes;
    }
    dropEmpty(written->accesses);
  });
}

void GlobalMemory::loadFlag(Thread &thread, const Range &range, Order order) {
  releases.read(thread, range, order);
  forgetWrites(thread, range);
}

void GlobalMemory::storeFlag(Thread &thread, const Range &range, const void *from, Order order) {
  changes += std::memcmp(hostPointer(range.address), from, range.bytes) != 0 ? 1 : 0;
  forgetWrites(thread, range);
  if (!readsFlags)
    return;
  releases.overwrite(range);
  releases.write(thread, range, order);
}

void GlobalMemory::update(Thread &thread, const Range &range, const void *old, Order order,
                          OldValue oldValue) {
  if (readsFlags && oldValue != OldValue::NotRead)
    releases.read(thread, range, order);
  if (oldValue == OldValue::Used)
    forgetWrites(thread, range);
  if (std::memcmp(hostPointer(range.address), old, range.bytes) != 0) {
    ++changes;
    Access access = begin(thread, Kind::Update);
    forEachCell(range, [&](uint64_t cell, ByteMask bytes) {
      access.bytes = access.changed = bytes;
      if (oldValue == OldValue::Used)
        append(writes[cell].accesses, access);
      else
        recordWrite(thread, cell, access);
    });
  }
  if (readsFlags)
    releases.write(thread, range, order);
}

void GlobalMemory::fence(Thread &thread, Order order) {
  if (readsFlags)
    releases.fence(thread, order);
}

} // namespace tritonc::emulator
