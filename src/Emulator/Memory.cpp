#include "tritonc/Emulator/Memory.h"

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

/// Describes a global address by the buffer that is nearest to it.
static std::string describeGlobal(const Thread &thread, uint64_t address) {
  constexpr uint64_t farAway = uint64_t{1} << 34;
  uint64_t least = farAway;
  std::string text = fmt::format("address {:#x}, which is near no buffer", address);
  for (const GlobalBuffer &buffer : thread.grid().launch.buffers) {
    uint64_t offset = address - reinterpret_cast<uint64_t>(buffer.data);
    uint64_t distance = offset < buffer.bytes ? 0 : std::min(-offset, offset - buffer.bytes + 1);
    if (distance < least) {
      least = distance;
      text = fmt::format("offset {} of '{}', which has {} bytes", static_cast<int64_t>(offset),
                         buffer.name, buffer.bytes);
    }
  }
  return text;
}

[[noreturn]] static void failAccess(Thread &thread, const Range &range, bool inBounds,
                                    const std::string &place) {
  std::string access = fmt::format("{} of {} bytes at {}", thread.site().name, range.bytes, place);
  if (!inBounds)
    thread.fail("out-of-bounds access: " + access);
  thread.fail(
      fmt::format("misaligned access: {}, needs {}-byte alignment", access, range.alignment));
}

char *locateGlobal(Thread &thread, const Range &range) {
  bool inBounds = lies(range, thread.stack.data(), thread.stack.size()) ||
                  llvm::any_of(thread.grid().launch.buffers, [&](const GlobalBuffer &buffer) {
                    return lies(range, buffer.data, buffer.bytes);
                  });
  if (!inBounds || (range.address & (range.alignment - 1)) != 0)
    failAccess(thread, range, inBounds, describeGlobal(thread, range.address));
  return reinterpret_cast<char *>(range.address);
}

static Block &blockOf(Thread &thread, uint32_t address) {
  unsigned tag = address >> sharedRankShift;
  std::deque<Block> &blocks = thread.block->cluster.blocks;
  if (tag == 0)
    return *thread.block;
  if (tag > blocks.size())
    thread.fail(
        fmt::format("out-of-bounds access: {} at shared address {:#x}, which is in no block",
                    thread.site().name, address));
  if (blocks[tag - 1].liveThreads == 0)
    thread.fail(fmt::format("{} reaches the shared memory of block {} of the cluster, which has "
                            "exited",
                            thread.site().name, tag - 1));
  return blocks[tag - 1];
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

/// A race is only a warning, since the kernel may go on to discard the value.
static const char *loadGlobal(Thread &thread, const Range &range) {
  const char *data = locateGlobal(thread, range);
  if (const auto *store =
          thread.block->globalStores.findUnordered(thread, range.address, range.bytes))
    thread.warn(fmt::format("global-memory race: {} reads {}", thread.site().name,
                            describeGlobal(thread, range.address)),
                {store->site, fmt::format("{} in {} writes it here, and no barrier orders the two",
                                          store->site->name, store->thread->describe())});
  return data;
}

static void storeGlobal(Thread &thread, const Range &range, const void *from) {
  char *data = locateGlobal(thread, range);
  if (std::memcmp(data, from, range.bytes) == 0)
    return;
  thread.block->globalStores.record(thread, range.address, range.bytes);
  std::memcpy(data, from, range.bytes);
}

const char *load(const Accessor &accessor, const Range &range) {
  if (!isShared(range))
    return loadGlobal(accessor.thread, range);
  auto [block, offset] = locateShared(accessor.thread, range);
  return block.shared.read(accessor, offset, range.bytes);
}

void store(const Accessor &accessor, const Range &range, const void *from) {
  if (!isShared(range))
    return storeGlobal(accessor.thread, range, from);
  auto [block, offset] = locateShared(accessor.thread, range);
  block.shared.write(accessor, offset, from, range.bytes);
}

static char *pollGlobal(Thread &thread, const Range &range) {
  char *data = locateGlobal(thread, range);
  uint64_t value = 0;
  std::memcpy(&value, data, std::min<size_t>(range.bytes, sizeof value));
  thread.poll(range.address, value);
  return data;
}

const char *loadFlag(Thread &thread, const Range &range) {
  return isShared(range) ? load(thread, range) : pollGlobal(thread, range);
}

char *update(Thread &thread, const Range &range) {
  if (!isShared(range))
    return pollGlobal(thread, range);
  auto [block, offset] = locateShared(thread, range);
  return block.shared.update(thread, offset, range.bytes);
}

} // namespace tritonc::emulator
