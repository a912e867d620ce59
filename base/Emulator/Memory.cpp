#include "Emulator/Memory.h"
#include "GlobalMemory.h"
#include "Report.h"

#include "llvm/Support/xxhash.h"

#include <fmt/format.h>

#include <cstring>

namespace tritonc::emulator {

static bool isShared(const Range &range) {
  return range.space == Space::Shared ||
         (range.space == Space::Generic && (range.address ^ sharedWindow) >> 32 == 0);
}

static bool lies(const Range &range, const void *start, size_t bytes) {
  uint64_t offset = range.address - reinterpret_cast<uint64_t>(start);
  return offset <= bytes && range.bytes <= bytes - offset;
}

static bool isOnStack(const Thread &thread, const Range &range) {
  return lies(range, thread.stack.data(), thread.stack.size());
}

static GlobalMemory &globalOf(const Thread &thread) { return thread.block->cluster.global; }

[[noreturn]] static void failAccess(Thread &thread, const Range &range, bool inBounds,
                                    const std::string &place) {
  std::string access = fmt::format("{} of {} bytes at {}", thread.site().name, range.bytes, place);
  if (!inBounds)
    thread.fail("out-of-bounds access: " + access);
  thread.fail(
      fmt::format("misaligned access: {}, needs {}-byte alignment", access, range.alignment));
}

char *locateGlobal(Thread &thread, const Range &range) {
  bool inBounds = isOnStack(thread, range) ||
                  llvm::any_of(thread.grid().launch.buffers, [&](const GlobalBuffer &buffer) {
                    return lies(range, buffer.data, buffer.bytes);
                  });
  if (!inBounds || (range.address & (range.alignment - 1)) != 0)
    failAccess(thread, range, inBounds, describeGlobal(thread.grid(), range.address));
  return reinterpret_cast<char *>(range.address);
}

static Block &blockOf(Thread &thread, uint32_t address) {
  unsigned rank = address >> sharedRankShift;
  std::deque<Block> &blocks = thread.block->cluster.blocks;
  if (rank == thread.block->rank)
    return *thread.block;
  if (rank >= blocks.size())
    thread.fail(
        fmt::format("out-of-bounds access: {} at shared address {:#x}, which is in no block",
                    thread.site().name, address));
  if (blocks[rank].liveThreads == 0)
    thread.fail(fmt::format("{} reaches the shared memory of block {} of the cluster, which has "
                            "exited",
                            thread.site().name, rank));
  return blocks[rank];
}

SharedPlace locateShared(Thread &thread, const Range &range) {
  auto address = static_cast<uint32_t>(range.address);
  Block &block = blockOf(thread, address);
  int64_t offset = static_cast<int64_t>(address % (1U << sharedRankShift)) - sharedBase;
  bool inBounds = offset >= 0 && static_cast<size_t>(offset) + range.bytes <= block.shared.size();
  if (!inBounds || (address & (range.alignment - 1)) != 0)
    failAccess(
        thread, range, inBounds,
        fmt::format("offset {} of shared memory, which has {} bytes", offset, block.shared.size()));
  return {block, static_cast<uint32_t>(offset)};
}

const char *load(const Accessor &accessor, const Range &range) {
  if (isShared(range)) {
    auto [block, offset] = locateShared(accessor.thread, range);
    return block.shared.read(accessor, offset, range.bytes);
  }
  const char *data = locateGlobal(accessor.thread, range);
  if (!isOnStack(accessor.thread, range))
    globalOf(accessor.thread).load(accessor, range);
  return data;
}

char *beginStore(const Accessor &accessor, const Range &range, const void *from) {
  char *data = locateGlobal(accessor.thread, range);
  if (!isOnStack(accessor.thread, range))
    globalOf(accessor.thread).store(accessor, range, from);
  return data;
}

void finishStore(Thread &thread, char *to, llvm::ArrayRef<char> bytes) {
  llvm::copy(bytes, to);
  ++globalOf(thread).changes;
}

void store(const Accessor &accessor, const Range &range, const void *from) {
  if (!isShared(range)) {
    std::memcpy(beginStore(accessor, range, from), from, range.bytes);
    return;
  }
  auto [block, offset] = locateShared(accessor.thread, range);
  block.shared.write(accessor, offset, from, range.bytes);
}

static char *pollGlobal(Thread &thread, const Range &range) {
  char *data = locateGlobal(thread, range);
  thread.poll(range.address, llvm::xxh3_64bits(llvm::StringRef(data, range.bytes)));
  return data;
}

const char *loadFlag(Thread &thread, const Range &range, Order order) {
  if (isShared(range))
    return load(thread, range);
  const char *data = pollGlobal(thread, range);
  globalOf(thread).loadFlag(thread, range, order);
  return data;
}

void storeFlag(Thread &thread, const Range &range, const void *from, Order order) {
  if (isShared(range))
    return store(thread, range, from);
  char *data = locateGlobal(thread, range);
  globalOf(thread).storeFlag(thread, range, from, order);
  std::memcpy(data, from, range.bytes);
}

char *beginUpdate(Thread &thread, const Range &range) {
  if (!isShared(range))
    return pollGlobal(thread, range);
  auto [block, offset] = locateShared(thread, range);
  return block.shared.update(thread, offset, range.bytes);
}

void finishUpdate(Thread &thread, const Range &range, const void *old, Order order,
                  OldValue oldValue) {
  if (!isShared(range))
    globalOf(thread).update(thread, range, old, order, oldValue);
}

void fence(Thread &thread, Order order) { globalOf(thread).fence(thread, order); }

} // namespace tritonc::emulator
