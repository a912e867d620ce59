// Buffer instructions, and the transposing reads of shared memory.

#include "State.h"

#include <cstring>

using tritonc::emulator::Range;
using tritonc::emulator::Space;

namespace tritonc::amd::emulation {

/// `make.buffer.rsrc(base, stride, size, flags)`
static void makeResource(uint64_t *slots) {
  Thread &thread = Thread::current();
  if (static_cast<uint16_t>(slots[2]) != 0)
    thread.fail("the emulator does not model buffers with a stride");
  std::vector<State::Resource> &resources = State::of(thread).resources;
  State::Resource resource{slots[1], word(slots, 3)};
  slots[0] = std::find(resources.begin(), resources.end(), resource) - resources.begin();
  if (slots[0] == resources.size())
    resources.push_back(resource);
}

/// Words at or past the buffer's size,
/// by the lane's offset, are left out: they read as zero and are not written.
Range rangeInBuffer(Thread &thread, uint64_t number, const uint64_t *operands, uint32_t bytes) {
  const State::Resource &resource = State::of(thread).resources.at(number);
  uint64_t offset = word(operands, 0);
  uint32_t unit = std::min(bytes, 4U);
  uint64_t inside = offset < resource.bytes ? llvm::alignDown(resource.bytes - offset, unit) : 0;
  return {Space::Global, resource.base + offset + word(operands, 1),
          static_cast<uint32_t>(std::min<uint64_t>(bytes, inside)), unit};
}

static Handler decodeBufferLoad(const Intrinsic &intrinsic) {
  return [bytes = intrinsic.bytesOf(), operands = intrinsic.argument(0)](uint64_t *slots) {
    Range range = rangeInBuffer(Thread::current(), slots[operands], slots + operands + 1, bytes);
    std::memset(slots, 0, bytes);
    if (range.bytes != 0)
      std::memcpy(slots, emulator::load(Thread::current(), range), range.bytes);
  };
}

static Handler decodeBufferStore(const Intrinsic &intrinsic) {
  return [bytes = intrinsic.bytesOf(0), operands = intrinsic.argument(1)](uint64_t *slots) {
    Range range = rangeInBuffer(Thread::current(), slots[operands], slots + operands + 1, bytes);
    if (range.bytes != 0)
      emulator::store(Thread::current(), range, slots);
  };
}

/// Each lane reads four 16-bit elements. Four lanes in turn make a row of 16, and 16 lanes a matrix
/// of four rows, of which each lane receives one column.
static void readTransposed(Thread::Group wave) {
  std::array<std::array<uint16_t, 4>, 64> read;
  for (auto [lane, thread] : llvm::enumerate(wave))
    std::memcpy(&read[lane], emulator::load(thread, {Space::Shared, thread.slots[1], 8}), 8);
  for (auto [lane, thread] : llvm::enumerate(wave)) {
    std::array<uint16_t, 4> column;
    for (unsigned row = 0; row < column.size(); ++row)
      column[row] = read[lane / 16 * 16 + 4 * row + lane % 16 / 4][lane % 4];
    std::memcpy(thread.slots, &column, 8);
  }
}

/// Each lane reads eight 16-bit elements, which are a row. Of the matrix that eight lanes make,
/// each receives one column.
static void readSquareTransposed(Thread::Group wave) {
  std::array<std::array<uint16_t, 8>, 32> read;
  for (auto [lane, thread] : llvm::enumerate(wave))
    std::memcpy(&read[lane], emulator::load(thread, {Space::Shared, thread.slots[2], 16}), 16);
  for (auto [lane, thread] : llvm::enumerate(wave)) {
    std::array<uint16_t, 8> column;
    for (unsigned row = 0; row < column.size(); ++row)
      column[row] = read[lane / 8 * 8 + row][lane % 8];
    std::memcpy(thread.slots, &column, 16);
  }
}

Handler decodeAccess(const Intrinsic &intrinsic) {
  if (intrinsic.is("make.buffer.rsrc"))
    return makeResource;
  if (intrinsic.is("raw.ptr.buffer.load") && !intrinsic.call.getType()->isVoidTy() &&
      !intrinsic.name.contains("format"))
    return decodeBufferLoad(intrinsic);
  if (intrinsic.is("raw.ptr.buffer.store") && !intrinsic.name.contains("format"))
    return decodeBufferStore(intrinsic);
  if (intrinsic.is("ds.read.tr16.b64") && intrinsic.architecture == Architecture::Cdna4)
    return [](uint64_t *) { Thread::current().meetWarp(readTransposed); };
  if (intrinsic.is("ds.load.tr16.b128") && intrinsic.architecture == Architecture::Cdna5)
    return [](uint64_t *) { Thread::current().meetWarp(readSquareTransposed); };
  return {};
}

} // namespace tritonc::amd::emulation
