// Loads from global memory straight into LDS, and the waits for them. The data moves at once, but
// counts as under way until a wait covers it.

#include "State.h"

#include <cstring>

using tritonc::emulator::Range;
using tritonc::emulator::Space;

namespace tritonc::amd::emulation {

constexpr unsigned kMostBytes = 16;

/// Stands for the address of the constant that masked lanes read.
constexpr uint64_t kZeros = 0x5a5a5a5a5a50;

namespace {
/// One lane's part. What `source` lacks of `target` is filled with zeros.
struct Move {
  Range source, target;
};
} // namespace

template <typename Describe>
static Handler directLoad(Describe describe) {
  return [describe](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) {
      emulator::Stamp stamp = State::waveOf(wave.front()).directLoads.issue(wave.front());
      for (Thread &thread : wave) {
        std::optional<Move> move = describe(wave.front(), thread);
        if (!move)
          continue;
        emulator::Accessor loader(thread, emulator::Path::Queued, stamp);
        std::array<char, kMostBytes> data = {};
        if (move->source.bytes != 0 && move->source.address != kZeros)
          std::memcpy(data.data(), emulator::load(loader, move->source), move->source.bytes);
        asynchronously(thread, [&] { emulator::store(loader, move->target, data.data()); });
      }
    });
  };
}

/// The operands are a source, a target and a size. Only the first lane's target counts.
static Range inLaneOrder(Thread &first, Thread &thread, unsigned offsetSlot) {
  uint32_t bytes = word(thread.slots, 2);
  if ((bytes != 4 && bytes != kMostBytes) || word(thread.slots, offsetSlot) != 0)
    thread.fail("the emulator does not model this size or offset of " + thread.site().name);
  return {Space::Shared, word(first.slots, 1) + thread.lane() * bytes, bytes};
}

static Handler decodeForCdna4(const Intrinsic &intrinsic) {
  // `(pointer, target, size, offset, cache)`
  if (intrinsic.name == "global.load.lds")
    return directLoad([](Thread &first, Thread &thread) {
      Range target = inLaneOrder(first, thread, 3);
      return Move{{Space::Global, thread.slots[0], target.bytes, 4}, target};
    });
  // `(resource, target, size, lane's offset, scalar offset, offset, cache)`
  if (intrinsic.name == "raw.ptr.buffer.load.lds")
    return directLoad([](Thread &first, Thread &thread) {
      Range target = inLaneOrder(first, thread, 5);
      return Move{rangeInBuffer(thread, thread.slots[0], thread.slots + 3, target.bytes), target};
    });
  return {};
}

static Handler decodeForCdna5(const Intrinsic &intrinsic) {
  if (intrinsic.name == "s.wait.asynccnt")
    return [](uint64_t *slots) {
      State::waveOf(Thread::current()).directLoads.wait(Thread::current(), word(slots, 0));
    };
  // `(pointer, target, offset, cache)`. A lane whose target is far out of range does nothing.
  constexpr uint32_t kNowhere = 0x7fffffff;
  llvm::StringRef size = intrinsic.name;
  unsigned bits = 0;
  if (!size.consume_front("global.load.async.to.lds.b") || size.getAsInteger(10, bits))
    return {};
  return directLoad([bytes = bits / 8](Thread &, Thread &thread) -> std::optional<Move> {
    if (word(thread.slots, 1) == kNowhere)
      return std::nullopt;
    uint32_t offset = word(thread.slots, 2);
    return Move{{Space::Global, thread.slots[0] + static_cast<int32_t>(offset), bytes},
                {Space::Shared, word(thread.slots, 1) + offset, bytes}};
  });
}

Handler decodeDirectLoad(const Intrinsic &intrinsic) {
  if (intrinsic.name == "tritonc.zeros")
    return [](uint64_t *slots) { slots[0] = kZeros; };
  if (intrinsic.architecture == Architecture::Cdna4)
    return decodeForCdna4(intrinsic);
  return intrinsic.architecture == Architecture::Cdna5 ? decodeForCdna5(intrinsic) : Handler();
}

} // namespace tritonc::amd::emulation
