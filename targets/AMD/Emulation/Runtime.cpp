// Where a thread is and when, barriers, scheduling hints, and the device library's `printf`.

#include "State.h"

#include "Emulator/CountedTime.h"
#include "Emulator/Print.h"

#include <cstring>

namespace tritonc::amd::emulation {

static Handler decodePosition(const Intrinsic &intrinsic) {
  unsigned axis = intrinsic.name.back() - 'x';
  if (intrinsic.is("workitem.id"))
    return [axis](uint64_t *slots) { slots[0] = axis == 0 ? Thread::current().index : 0; };
  if (intrinsic.name == "wave.id" && intrinsic.architecture >= Architecture::Rdna4)
    return [](uint64_t *slots) { slots[0] = Thread::current().index / 32; };
  if (intrinsic.is("workgroup.id"))
    return [axis](uint64_t *slots) { slots[0] = Thread::current().block->id[axis]; };
  if (intrinsic.is("s.memtime") || intrinsic.is("s.memrealtime") || intrinsic.is("s.sendmsg.rtn"))
    return [](uint64_t *slots) { slots[0] = emulator::countedTime(); };
  if (!intrinsic.is("implicitarg.ptr"))
    return {};
  // The hidden arguments start with the grid's size. The far end of the stack has room for them.
  return [](uint64_t *slots) {
    Thread &thread = Thread::current();
    std::memcpy(thread.stack.data(), thread.grid().blocks.data(), sizeof thread.grid().blocks);
    slots[0] = reinterpret_cast<uint64_t>(thread.stack.data());
  };
}

/// `s_barrier` does not wait for a wave's accesses to shared memory; a fence or `s_waitcnt` must.
static void waitForBlock(uint64_t *) {
  Thread &thread = Thread::current();
  if (thread.unfencedAccess)
    thread.fail("missing fence: a barrier does not wait for shared-memory accesses",
                {thread.unfencedAccess, "this one may still be in flight"});
  thread.meetWarp([](Thread::Group) {});
  State::of(thread).barrier.arriveAndWait(thread, thread.grid().blockThreads);
}

static Handler decodeSynchronization(const Intrinsic &intrinsic) {
  if (intrinsic.name == "s.barrier")
    return waitForBlock;
  if (intrinsic.name == "wave.barrier")
    return [](uint64_t *) {
      Thread::current().meetWarp([](Thread::Group wave) { synchronize(wave); });
    };
  if (intrinsic.name == "s.waitcnt" && !isRdna(intrinsic.architecture))
    return [](uint64_t *slots) {
      Thread &thread = Thread::current();
      if (unsigned sharedAccessesLeft = slots[0] >> 8 & 15; sharedAccessesLeft == 0)
        thread.unfencedAccess = nullptr;
      // The hardware counts other global accesses too, and so may wait for more.
      if (unsigned left = (slots[0] & 15) | (slots[0] >> 10 & 48); left < 63)
        State::waveOf(thread).directLoads.wait(thread, left);
    };
  if (llvm::is_contained(
          {"s.setprio", "s.sleep", "sched.barrier", "sched.group.barrier", "iglp.opt"},
          intrinsic.name))
    return [](uint64_t *) {};
  return {};
}

static State::Message &messageOf(Thread &thread) {
  return State::of(thread).messages[thread.index];
}

/// A kernel writes to standard error only to report an assertion.
static void send(Thread &thread) {
  State::Message &message = messageOf(thread);
  size_t next = 0;
  std::string text = emulator::formatPrint(thread, *message.format, [&](unsigned) {
    if (next == message.arguments.size())
      thread.fail("a print has too few arguments");
    return message.arguments[next++];
  });
  if (message.isError)
    thread.fail(llvm::StringRef(text).rtrim().str());
  emulator::print(thread, text);
}

/// A message is begun, given its format, and then its arguments, up to seven at a time. The last
/// operand of each call says whether it is the last call.
static Handler decodePrint(const Intrinsic &intrinsic) {
  bool isError = intrinsic.name == "__ockl_fprintf_stderr_begin";
  if (isError || intrinsic.name == "__ockl_printf_begin")
    return [isError](uint64_t *) { messageOf(Thread::current()) = {isError, {}, {}}; };
  bool isString = intrinsic.name == "__ockl_printf_append_string_n";
  if (!isString && intrinsic.name != "__ockl_printf_append_args")
    return {};
  return [isString, isLast = intrinsic.slots.arguments.back()](uint64_t *slots) {
    State::Message &message = messageOf(Thread::current());
    if (isString && !message.format)
      message.format = reinterpret_cast<const char *>(slots[2]);
    else if (isString)
      message.arguments.push_back(slots[2]);
    else
      message.arguments.insert(message.arguments.end(), slots + 3, slots + 3 + word(slots, 2));
    if (word(slots, isLast) != 0)
      send(Thread::current());
  };
}

Handler decodeRuntime(const Intrinsic &intrinsic) {
  for (auto *decode : {decodePosition, decodeSynchronization, decodePrint})
    if (Handler handler = decode(intrinsic))
      return handler;
  return {};
}

} // namespace tritonc::amd::emulation
