// gfx1250's mbarriers. Of their 64 bits, the low 29 are the arrivals that are due, less one; the
// next three are a phase that counts down; and the high word refills the first. A waiter reads the
// bits, and sleeps if the phase is not the one that it wants.

#include "State.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Endian.h"

#include <fmt/format.h>

namespace tritonc::amd::emulation {

constexpr uint32_t kPhaseUnit = 1U << 29;

namespace {
struct Place {
  uint64_t read() const { return llvm::support::endian::read64le(bytes); }

  State::Mbarrier &barrier;
  char *bytes;
};
} // namespace

/// Arrivals and looks do not race with each other, and so all count as atomic updates.
static Place locate(Thread &thread, uint64_t address) {
  auto [block, offset] = emulator::locateShared(thread, {emulator::Space::Shared, address, 8});
  char *bytes = nullptr;
  asynchronously(thread, [&] { bytes = block.shared.update(thread, offset, 8); });
  return {State::of(thread).mbarriers[offset], bytes};
}

static void countDown(Thread &thread, Place place, uint32_t times) {
  uint64_t state = place.read();
  auto low = static_cast<uint32_t>(state), refill = static_cast<uint32_t>(state >> 32);
  uint32_t due = low % kPhaseUnit + 1;
  if (times > due)
    thread.fail(fmt::format("too many arrivals: a phase of this mbarrier takes {}", refill + 1));
  low -= times;
  if (times == due) {
    low = (low & -kPhaseUnit) | refill;
    place.barrier.lastPhase = place.barrier.arrivals.publish();
    for (Thread *waiter : std::exchange(place.barrier.waiting, {})) {
      waiter->timeouts = 0;
      waiter->wake();
    }
  }
  llvm::support::endian::write32le(place.bytes, low);
}

void arriveAfter(Thread &thread, uint64_t address, emulator::Stamp stamp) {
  Place place = locate(thread, address);
  place.barrier.arrivals.release(stamp);
  countDown(thread, place, 1);
}

/// `ds.atomic.barrier.arrive.rtn(barrier, count)` gives the bits as they were.
static void arrive(uint64_t *slots) {
  Thread &thread = Thread::current();
  Place place = locate(thread, slots[1]);
  slots[0] = place.read();
  place.barrier.arrivals.release(thread.history);
  countDown(thread, place, word(slots, 2));
}

/// LDS serves a wave in order, so this also follows the thread's ordinary accesses.
static void arriveAfterLoads(uint64_t *slots) {
  Thread &thread = Thread::current();
  locate(thread, slots[0]).barrier.arrivals.release(thread.history);
  arriveAfter(thread, slots[0], State::waveOf(thread).directLoads.last(thread));
}

static void look(uint64_t *slots) {
  Thread &thread = Thread::current();
  Place place = locate(thread, slots[1]);
  slots[0] = place.read();
  if (place.barrier.lastPhase)
    thread.history.acquire(place.barrier.lastPhase);
  State::of(thread).watched[thread.index] = &place.barrier;
}

static void sleepUntilNextPhase(uint64_t *) {
  Thread &thread = Thread::current();
  State::Mbarrier *barrier = std::exchange(State::of(thread).watched[thread.index], nullptr);
  if (!barrier)
    return;
  barrier->waiting.push_back(&thread);
  thread.sleep(emulator::Wait::Signal);
  std::erase(barrier->waiting, &thread);
}

Handler decodeMbarrier(const Intrinsic &intrinsic) {
  if (intrinsic.architecture != Architecture::Cdna5)
    return {};
  return llvm::StringSwitch<Handler>(intrinsic.name)
      .Case("ds.atomic.barrier.arrive.rtn.b64", arrive)
      .Case("ds.atomic.async.barrier.arrive.b64", arriveAfterLoads)
      .Case("tritonc.read.mbarrier", look)
      .Case("s.sleep", sleepUntilNextPhase)
      .Default({});
}

} // namespace tritonc::amd::emulation
