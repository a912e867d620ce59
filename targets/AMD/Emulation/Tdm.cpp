// gfx1250's tensor data mover. Its descriptor is four groups of registers:
//
//   0   whether it is on, how it gathers, the LDS address and the global one
//   1   the element's size, an mbarrier, padding; two extents, three sides and two strides
//   2   the extents 2 and 3, stride 2 and side 3; or the first half of a gather's row numbers
//   3   stride 3, and the last extent and side; or the second half
//
// Dimension 0 is contiguous, and stride n leads along dimension n + 1. A side of 0 is not there.

#include "State.h"

#include <cstring>

using tritonc::emulator::Space;

namespace tritonc::amd::emulation {
namespace {

class Descriptor {
public:
  Descriptor(const uint64_t *slots, unsigned count) { std::copy_n(slots, count, words.begin()); }
  bool operator==(const Descriptor &) const = default;

  uint64_t field(unsigned group, unsigned bit, unsigned width) const {
    static constexpr unsigned starts[] = {0, 128, 384, 512};
    return llvm::APInt(64 * words.size(), words).extractBitsAsZExtValue(width, starts[group] + bit);
  }

private:
  std::array<uint64_t, 10> words = {};
};

struct Dimension {
  uint64_t extent, side, stride;
};

class TensorCopy {
public:
  TensorCopy(const Descriptor &descriptor, const emulator::Accessor &mover, bool stores);
  void run();

private:
  /// Where a line starts in global memory, unless it is out of bounds.
  std::optional<uint64_t> locateLine(uint64_t line) const;
  void loadLine(uint64_t position, std::optional<uint64_t> start);
  void storeLine(uint64_t position, uint64_t start);

  const Descriptor &descriptor;
  const emulator::Accessor &mover;
  bool stores;
  uint32_t elementBytes;
  uint64_t shared, global;
  llvm::SmallVector<Dimension, 5> dimensions;
  /// A line's bytes, and how many of them are in bounds.
  uint32_t lineBytes, insideBytes;
};

} // namespace

TensorCopy::TensorCopy(const Descriptor &descriptor, const emulator::Accessor &mover, bool stores)
    : descriptor(descriptor), mover(mover), stores(stores),
      elementBytes(1U << descriptor.field(1, 16, 2)), shared(descriptor.field(0, 32, 32)),
      global(descriptor.field(0, 64, 57)) {
  auto at = [&](unsigned group, unsigned bit, unsigned width) {
    return descriptor.field(group, bit, width);
  };
  dimensions = {{at(1, 48, 32), at(1, 112, 16), 1},
                {at(1, 80, 32), at(1, 128, 16), at(1, 160, 48)}};
  if (at(0, 31, 1) == 0)
    dimensions.append({{at(2, 0, 32), at(1, 144, 16), at(1, 208, 48)},
                       {at(2, 32, 32), at(2, 112, 16), at(2, 64, 48)},
                       {at(3, 48, 32), at(3, 80, 16), at(3, 0, 48)}});
  while (dimensions.size() > 1 && dimensions.back().side == 0)
    dimensions.pop_back();
  lineBytes = dimensions[0].side * elementBytes;
  insideBytes = std::min(dimensions[0].side, dimensions[0].extent) * elementBytes;
}

std::optional<uint64_t> TensorCopy::locateLine(uint64_t line) const {
  uint64_t start = global;
  for (const Dimension &dimension : llvm::drop_begin(dimensions)) {
    uint64_t index = line % dimension.side;
    line /= dimension.side;
    if (unsigned bits = 16 << descriptor.field(0, 30, 1); descriptor.field(0, 31, 1) != 0)
      index = descriptor.field(2, index * bits, bits);
    if (index >= dimension.extent)
      return std::nullopt;
    start += index * dimension.stride * elementBytes;
  }
  return insideBytes != 0 ? std::optional(start) : std::nullopt;
}

/// `position` counts the bytes of the lines before, without their padding.
void TensorCopy::loadLine(uint64_t position, std::optional<uint64_t> start) {
  std::vector<char> data(lineBytes);
  if (start)
    std::memcpy(data.data(),
                emulator::load(mover, {Space::Global, *start, insideBytes, elementBytes}),
                insideBytes);
  uint64_t interval = 8 << descriptor.field(1, 22, 3);
  uint64_t padding = descriptor.field(1, 20, 1) * 4 * (descriptor.field(1, 25, 7) + 1);
  for (uint32_t done = 0; done < lineBytes;) {
    uint64_t at = position + done;
    auto bytes =
        static_cast<uint32_t>(std::min<uint64_t>(lineBytes - done, interval - at % interval));
    emulator::store(mover,
                    {Space::Shared, shared + at + at / interval * padding, bytes, elementBytes},
                    data.data() + done);
    done += bytes;
  }
}

void TensorCopy::storeLine(uint64_t position, uint64_t start) {
  emulator::store(
      mover, {Space::Global, start, insideBytes, elementBytes},
      emulator::load(mover, {Space::Shared, shared + position, insideBytes, elementBytes}));
}

void TensorCopy::run() {
  uint64_t lines = 1;
  for (const Dimension &dimension : llvm::drop_begin(dimensions))
    lines *= dimension.side;
  bool hasTooManyRows =
      descriptor.field(0, 31, 1) != 0 && lines > 16U >> descriptor.field(0, 30, 1);
  // Another type, a multicast, or repeats.
  if (descriptor.field(0, 126, 2) != 2 || descriptor.field(1, 0, 16) != 0 ||
      descriptor.field(1, 19, 1) != 0 || hasTooManyRows)
    mover.thread.fail("the emulator does not model this descriptor of " + mover.thread.site().name);
  for (uint64_t line = 0; line < lines; ++line) {
    std::optional<uint64_t> start = locateLine(line);
    if (!stores)
      loadLine(line * lineBytes, start);
    else if (start)
      storeLine(line * lineBytes, *start);
  }
  if (descriptor.field(1, 18, 1) != 0)
    arriveAfter(mover.thread, 8 * descriptor.field(1, 32, 16), mover.stamp);
}

Handler decodeTdm(const Intrinsic &intrinsic) {
  if (intrinsic.architecture != Architecture::Cdna5)
    return {};
  if (intrinsic.name == "s.wait.tensorcnt")
    return [](uint64_t *slots) {
      State::waveOf(Thread::current()).tensorCopies.wait(Thread::current(), word(slots, 0));
    };
  bool stores = intrinsic.is("tensor.store.from.lds");
  if (!stores && !intrinsic.is("tensor.load.to.lds"))
    return {};
  return [stores, count = intrinsic.name.ends_with(".d2") ? 6 : 10](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group wave) {
      Thread &first = wave.front();
      Descriptor descriptor(first.slots, count);
      for (Thread &thread : wave)
        if (Descriptor(thread.slots, count) != descriptor)
          thread.fail("the lanes of a wave give " + thread.site().name + " different descriptors");
      emulator::Accessor mover(first, emulator::Path::Queued,
                               State::waveOf(first).tensorCopies.issue(first));
      if (descriptor.field(0, 0, 2) != 0)
        asynchronously(first, [&] { TensorCopy(descriptor, mover, stores).run(); });
    });
  };
}

} // namespace tritonc::amd::emulation
