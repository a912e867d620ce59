// Cluster launch control: a block asks to cancel a cluster that has not started, and then does its
// work. The answer is 16 opaque bytes. Here the first 8 say it all:
//
//   bits 0-30: x    bits 31-46: y    bits 47-62: z    bit 63: success
//
// The coordinates of a failure are undefined. They are the greatest, so that a use of them shows.

#include "State.h"

using llvm::StringRef;

namespace tritonc::nvidia::emulation {

constexpr std::array<unsigned, 4> fieldStarts = {0, 31, 47, 63};
constexpr uint64_t success = uint64_t{1} << fieldStarts.back(), refusal = success - 1;

static uint64_t requestCancellation(Thread &thread) {
  const State &state = State::of(thread);
  if (state.refusalSite && thread.history.follows(state.refusalStamp))
    thread.fail("a block cannot try to cancel a launch after it has seen a request fail",
                {state.refusalSite, "it saw that here"});
  std::optional<std::array<uint32_t, 3>> id = thread.block->cluster.cancelLaunch();
  if (!id)
    return refusal;
  uint64_t answer = success;
  for (auto [coordinate, start] : llvm::zip(*id, fieldStarts))
    answer |= uint64_t{coordinate} << start;
  return answer;
}

static Action decodeRequest(Statement &statement) {
  bool multicasts = statement.take("multicast::cluster::all");
  statement.take("shared::cta");
  if (!statement.takeAll({"async", "mbarrier::complete_tx::bytes"}) || !statement.hasOperands("aa"))
    return {};
  return [multicasts, to = Address(statement.operands[0], Space::Shared),
          signal = Address(statement.operands[1], Space::Shared)](uint64_t *slots) {
    Thread &thread = Thread::current();
    std::array<uint64_t, 2> answer = {requestCancellation(thread), 0};
    for (const emulator::Block &block : thread.block->cluster.blocks) {
      if (!multicasts && &block != thread.block)
        continue;
      Mbarrier &barrier =
          Mbarrier::at(thread, emulator::inBlock(signal.range(slots, 8).address, block.rank));
      emulator::Range range = to.range(slots, sizeof answer);
      range.address = emulator::inBlock(range.address, block.rank);
      emulator::store({thread, emulator::Path::Engine, barrier.stamp()}, range, answer.data());
      // An answer can only come after its request.
      barrier.handover().release(thread.history);
      barrier.expectBytes(thread, -int64_t{range.bytes});
    }
  };
}

static Action decodeQuery(Statement &statement) {
  if (!statement.hasOperands("vr"))
    return {};
  const auto &results = statement.operands[0].elements;
  Slot from = statement.slot(1);
  if (statement.take("is_canceled")) {
    if (!statement.take("pred") || results.size() != 1)
      return {};
    return [to = results.front(), from](uint64_t *slots) {
      Thread &thread = Thread::current();
      State &state = State::of(thread);
      if (slots[from] == refusal &&
          (!state.refusalSite || !thread.history.follows(state.refusalStamp))) {
        state.refusalSite = &thread.site();
        state.refusalStamp = thread.history.now();
      }
      slots[to] = slots[from] >> fieldStarts.back();
    };
  }
  StringRef one =
      statement.takeOneOf({"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z"});
  if (!statement.take("b32") || results.size() != (one.empty() ? 4 : 1) ||
      (one.empty() && !statement.takeAll({"get_first_ctaid", "v4"})))
    return {};
  return [results, from, first = one.empty() ? 0 : one.back() - 'x'](uint64_t *slots) {
    uint64_t answer = slots[from];
    for (auto [axis, to] : llvm::zip(llvm::seq(first, 3), results))
      slots[to] = answer % (uint64_t{1} << fieldStarts[axis + 1]) >> fieldStarts[axis];
  };
}

Action decodeLaunchControl(Statement &statement) {
  if (statement.opcode != "clusterlaunchcontrol" || !statement.take("b128"))
    return {};
  if (statement.take("try_cancel"))
    return decodeRequest(statement);
  return statement.take("query_cancel") ? decodeQuery(statement) : Action();
}

} // namespace tritonc::nvidia::emulation
