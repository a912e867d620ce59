// `cp.async`, by which a thread copies up to 16 bytes to shared memory, and the groups in which
// those copies and TMA's stores are awaited.

#include "State.h"

#include <fmt/format.h>

#include <cstring>

using tritonc::emulator::Accessor;
using tritonc::emulator::Path;

namespace tritonc::nvidia::emulation {

static Action decodeThreadCopy(Statement &statement) {
  llvm::StringRef level = statement.takeOneOf({"ca", "cg"});
  takeCacheHints(statement);
  if (level.empty() || takeSpace(statement) != Space::Shared || !statement.take("global") ||
      !(statement.hasOperands("aar") || statement.hasOperands("aarr")))
    return {};
  return [to = Address(statement.operands[0], Space::Shared),
          from = Address(statement.operands[1], Space::Global), size = statement.slot(2),
          sourceSize = statement.operands.back().slot, anySize = level == "ca"](uint64_t *slots) {
    Thread &thread = Thread::current();
    uint32_t bytes = word(slots, size), sourceBytes = word(slots, sourceSize);
    if (!(bytes == 16 || (anySize && (bytes == 4 || bytes == 8))) || sourceBytes > bytes)
      thread.fail(
          fmt::format("{} cannot copy {} of {} bytes", thread.site().name, sourceBytes, bytes));
    Accessor copier(thread, Path::Queued, State::own(thread).copies.issue(thread));
    Chunk data = {};
    if (sourceBytes != 0) {
      emulator::Range source = from.range(slots, bytes);
      source.bytes = sourceBytes;
      std::memcpy(data.data(), emulator::load(copier, source), sourceBytes);
    }
    emulator::store(copier, to.range(slots, bytes), data.data());
  };
}

static Action decodeArriveAfterCopies(Statement &statement) {
  takeSpace(statement);
  if (!statement.take("arrive") || !statement.take("b64") || !statement.hasOperands("a"))
    return {};
  return [address = Address(statement.operands[0], Space::Shared),
          counts = statement.take("noinc")](uint64_t *slots) {
    Thread &thread = Thread::current();
    Mbarrier &barrier = Mbarrier::at(thread, address.range(slots, 8).address);
    if (!counts)
      barrier.expectArrival();
    barrier.handover().release(State::own(thread).copies.cut(thread));
    barrier.arrive(thread, 1);
  };
}

static Action decodeGrouping(Statement &statement, bool bulk) {
  auto queue = bulk ? &State::PerThread::bulkStores : &State::PerThread::copies;
  if (statement.operands.empty() && statement.take("commit_group"))
    return [=](uint64_t *) { (State::own(Thread::current()).*queue).commit(); };
  if (!bulk && statement.operands.empty() && statement.take("wait_all"))
    return [](uint64_t *) {
      Queue &copies = State::own(Thread::current()).copies;
      copies.commit();
      copies.wait(Thread::current(), 0);
    };
  if (!statement.hasOperands("r") || !statement.take("wait_group"))
    return {};
  return [queue, pending = statement.slot(0),
          lands = bulk && !statement.take("read")](uint64_t *slots) {
    Thread &thread = Thread::current();
    uint32_t reached = (State::own(thread).*queue).wait(thread, word(slots, pending));
    if (lands)
      landStores(thread, reached);
  };
}

Action decodeCopy(Statement &statement) {
  if (statement.opcode != "cp" || !statement.take("async"))
    return {};
  bool bulk = statement.take("bulk");
  if (Action action = decodeGrouping(statement, bulk))
    return action;
  if (bulk)
    return {};
  return statement.take("mbarrier") ? decodeArriveAfterCopies(statement)
                                    : decodeThreadCopy(statement);
}

} // namespace tritonc::nvidia::emulation
