// An mbarrier's phase ends when all its arrivals are in and all the bytes that it expects have
// landed. A waiter sees only the parity of the phase, so one that falls two behind waits for ever.
//
// The eight bytes in shared memory hold a tag and the index of the real object.

#include "State.h"

#include <fmt/format.h>

#include <cstring>

namespace tritonc::nvidia::emulation {

constexpr uint32_t mbarrierTag = 0x6d626172;
constexpr int64_t greatestCount = (1 << 20) - 1;

Mbarrier &Mbarrier::at(Thread &thread, uint64_t address) {
  auto [block, offset] = emulator::locateShared(thread, {Space::Shared, address, 8});
  std::array<uint32_t, 2> contents = {};
  if (block.shared.isWritten(offset))
    std::memcpy(contents.data(), block.shared.peek(thread, offset, 8), 8);
  std::deque<Mbarrier> &all = block.state<State>().mbarriers;
  if (contents[0] != mbarrierTag || contents[1] >= all.size())
    thread.fail(fmt::format("unwritten shared memory: {} finds no initialized mbarrier at byte {}",
                            thread.site().name, offset));
  return all[contents[1]];
}

Mbarrier &Mbarrier::beside(Thread &thread, uint32_t address, uint32_t data, unsigned blocks) {
  unsigned own = address >> emulator::sharedRankShift, other = data >> emulator::sharedRankShift;
  if (own / blocks != other / blocks)
    thread.fail(fmt::format(
        "{} writes to block {} of the cluster, and cannot signal an mbarrier in block {}",
        thread.site().name, other, own));
  return at(thread, address);
}

void Mbarrier::advanceIfDone() {
  if (pending != 0 || pendingBytes != 0)
    return;
  arrivals.release(stamp());
  lastPhase = arrivals.publish();
  ++completed;
  pending = count;
  for (Thread *thread : std::exchange(waiting, {}))
    thread->wake();
}

void Mbarrier::arrive(Thread &thread, unsigned times) {
  if (times > pending)
    thread.fail(fmt::format("too many arrivals: a phase of this mbarrier takes {}, and still "
                            "expects {} bytes",
                            count, pendingBytes));
  pending -= times;
  advanceIfDone();
}

void Mbarrier::expectBytes(Thread &thread, int64_t bytes) {
  pendingBytes += bytes;
  if (std::abs(pendingBytes) > greatestCount)
    thread.fail(fmt::format("an mbarrier cannot count {} bytes", pendingBytes));
  advanceIfDone();
}

bool Mbarrier::tryWait(Thread &thread, unsigned parity) {
  if (completed % 2 == parity) {
    waiting.push_back(&thread);
    thread.sleep(emulator::Wait::Signal);
    if (completed % 2 == parity) {
      std::erase(waiting, &thread);
      return false;
    }
  }
  thread.timeouts = 0;
  thread.history.acquire(lastPhase);
  return true;
}

static Action decodeInit(const Statement &statement) {
  if (!statement.hasOperands("ar"))
    return {};
  return [address = Address(statement.operands[0], Space::Shared),
          count = statement.slot(1)](uint64_t *slots) {
    Thread &thread = Thread::current();
    uint32_t arrivals = word(slots, count);
    if (arrivals == 0 || arrivals > greatestCount)
      thread.fail(fmt::format("an mbarrier cannot count {} arrivals", arrivals));
    std::deque<Mbarrier> &all = State::of(thread).mbarriers;
    std::array<uint32_t, 2> contents = {mbarrierTag, static_cast<uint32_t>(all.size())};
    all.emplace_back(thread.block->cluster.newActor(), arrivals);
    emulator::store(thread, address.range(slots, 8), contents.data());
  };
}

static Action decodeArrive(Statement &statement) {
  bool expectsBytes = statement.take("expect_tx"), hasValue = statement.hasOperands("rar");
  if (!hasValue && (expectsBytes || !statement.hasOperands("ra")))
    return {};
  return [=, token = statement.slot(0), address = Address(statement.operands[1], Space::Shared),
          value = statement.operands.back().slot](uint64_t *slots) {
    Thread &thread = Thread::current();
    Mbarrier &barrier = Mbarrier::at(thread, address.range(slots, 8).address);
    uint32_t phase = barrier.phase();
    if (expectsBytes)
      barrier.expectBytes(thread, word(slots, value));
    barrier.handover().release(thread.history);
    barrier.arrive(thread, hasValue && !expectsBytes ? word(slots, value) : 1);
    slots[token] = phase;
  };
}

/// The token of an arrival is its phase, so both forms of the wait look at one bit.
static Action decodeWait(Statement &statement) {
  statement.take("parity");
  if (!statement.hasOperands("rar") && !statement.hasOperands("rarr"))
    return {};
  return [done = statement.slot(0), address = Address(statement.operands[1], Space::Shared),
          phase = statement.slot(2)](uint64_t *slots) {
    Thread &thread = Thread::current();
    uint32_t place = address.range(slots, 8).address;
    Mbarrier &barrier = Mbarrier::at(thread, place);
    if (place != emulator::inBlock(place, thread.block->rank))
      thread.fail(thread.site().name + " cannot wait at another block's mbarrier");
    slots[done] = barrier.tryWait(thread, slots[phase] & 1) ? 1 : 0;
  };
}

Action decodeMbarrier(Statement &statement) {
  if (statement.opcode != "mbarrier" || !statement.take("b64"))
    return {};
  takeOrdering(statement);
  takeSpace(statement);
  if (statement.take("init"))
    return decodeInit(statement);
  if (statement.take("arrive"))
    return decodeArrive(statement);
  if (!statement.takeOneOf({"try_wait", "test_wait"}).empty())
    return decodeWait(statement);
  bool completes = statement.take("complete_tx");
  bool expects = completes || statement.take("expect_tx");
  if (!statement.hasOperands(expects ? "ar" : "a") || (!expects && !statement.take("inval")))
    return {};
  return [expects, completes, address = Address(statement.operands[0], Space::Shared),
          bytes = statement.operands.back().slot](uint64_t *slots) {
    Thread &thread = Thread::current();
    Mbarrier &barrier = Mbarrier::at(thread, address.range(slots, 8).address);
    if (completes) {
      barrier.handover().release(thread.history);
      return barrier.expectBytes(thread, -int64_t{word(slots, bytes)});
    }
    if (expects)
      return barrier.expectBytes(thread, word(slots, bytes));
    uint64_t nothing = 0;
    emulator::store(thread, address.range(slots, 8), &nothing);
  };
}

} // namespace tritonc::nvidia::emulation
