#include "Emulator/Machine.h"
#include "Report.h"
#include "Scheduler.h"

#include <fmt/format.h>

namespace tritonc::emulator {

std::array<uint32_t, 3> Grid::blockId(uint64_t number) const {
  std::array<uint32_t, 3> id;
  for (auto [coordinate, size] : llvm::zip_equal(id, blocks)) {
    coordinate = number % size;
    number /= size;
  }
  return id;
}

Block::Block(Cluster &cluster, unsigned rank, std::array<uint32_t, 3> id)
    : cluster(cluster), rank(rank), id(id), shared(cluster.grid.sharedBytes),
      threads(cluster.grid.blockThreads),
      warps(llvm::divideCeil(threads.size(), cluster.grid.warpSize)), liveThreads(threads.size()) {
  for (auto [index, thread] : llvm::enumerate(threads)) {
    thread.block = this;
    thread.index = index;
    thread.history = History(cluster.newActor());
    thread.wake();
  }
}

std::optional<std::array<uint32_t, 3>> Cluster::cancelLaunch() { return scheduler.cancelLaunch(); }

Thread::Group Thread::warp() const {
  return Group(block->threads).drop_front(index - lane()).take_front(grid().warpSize);
}

std::string Thread::describe() const {
  return describeThread(grid(), block->cluster.number, history.now().actor);
}

void Thread::fail(std::string message, Note note) {
  block->cluster.scheduler.fail(*this, std::move(message), std::move(note));
}

void Thread::warn(llvm::StringRef message, const Note &note) const {
  block->cluster.scheduler.warn(*this, message, note);
}

bool Thread::hasWarned() const { return block->cluster.scheduler.hasWarnedAt(site()); }

void Thread::reportUnwritten(std::string message) {
  if (!grid().launch.allowsUnwritten)
    fail(std::move(message));
  warn(message, {});
}

void Thread::sleep(Wait reason) {
  wait = reason;
  block->warps[index / grid().warpSize].runnable &= ~(uint64_t{1} << lane());
  block->cluster.scheduler.yield(*this);
}

void Thread::wake() {
  wait = Wait::None;
  block->warps[index / grid().warpSize].runnable |= uint64_t{1} << lane();
}

void Thread::poll(uint64_t address, uint64_t value) {
  auto [last, isFirst] = polls.try_emplace(address);
  Poll &seen = last->second;
  seen = {value, !isFirst && seen.value == value ? seen.repeats + 1 : 0};
  block->cluster.scheduler.notePoll(*this, seen.repeats);
}

void Thread::meetLanes(uint64_t lanes, llvm::function_ref<void(Group)> work) {
  Group members = warp();
  lanes &= llvm::maskTrailingOnes<uint64_t>(members.size());
  if ((lanes >> lane() & 1) == 0)
    fail(fmt::format("lane {} is not in the member mask {:#x} of {}", lane(), lanes, site().name));
  Block::Warp &state = block->warps[index / grid().warpSize];
  auto *meeting = llvm::find_if(state.meetings, [&](const Block::Meeting &other) {
    return other.instruction == instruction && other.lanes == lanes;
  });
  if (meeting == state.meetings.end())
    meeting = &state.meetings.emplace_back(Block::Meeting{instruction, lanes});
  if (++meeting->arrived < static_cast<unsigned>(llvm::popcount(lanes)))
    return sleep(Wait::Meeting);
  state.meetings.erase(meeting);
  work(members);
  state.runnable |= lanes;
  for (; lanes != 0; lanes &= lanes - 1)
    members[llvm::countr_zero(lanes)].wait = Wait::None;
}

void Thread::meetWarps(unsigned warps, llvm::function_ref<void(Group)> work) {
  unsigned size = warps * grid().warpSize, first = index / size * size;
  if (first + size > block->threads.size())
    fail(fmt::format("{} needs a whole group of {} warps", site().name, warps));
  Block::Meeting &meeting = block->warps[first / grid().warpSize].groupMeeting;
  if (meeting.arrived != 0 && meeting.instruction != instruction)
    fail(fmt::format("divergent {}: its {} warps must all run the same one", site().name, warps),
         {meeting.instruction->site, "others of them wait here"});
  meeting.instruction = instruction;
  if (++meeting.arrived < size)
    return sleep(Wait::Meeting);
  meeting.arrived = 0;
  Group members = Group(block->threads).slice(first, size);
  work(members);
  for (Thread &member : members)
    member.wake();
}

void synchronize(Thread::Group warp, uint64_t lanes) {
  auto members =
      llvm::make_filter_range(warp, [&](Thread &thread) { return lanes >> thread.lane() & 1; });
  Handover handover;
  for (Thread &thread : members)
    handover.release(thread.history);
  ClockRef clock = handover.publish();
  for (Thread &thread : members)
    thread.history.adopt(clock);
}

void Barrier::arrive(Thread &thread, unsigned expected) {
  if (arrived == 0) {
    threshold = expected;
    firstSite = &thread.site();
    present.assign(thread.block->threads.size(), false);
  }
  if (expected != threshold)
    thread.fail(fmt::format("divergent barrier: this arrival expects {} threads", expected),
                {firstSite, fmt::format("this one expects {}", threshold)});
  if (present[thread.index])
    thread.fail("divergent barrier: a thread arrives twice before the others arrive once",
                {firstSite, "the first arrival was here"});
  present[thread.index] = true;
  handover.release(thread.history);
  if (++arrived < threshold)
    return;
  arrived = 0;
  ClockRef clock = handover.publish();
  for (Thread *waiter : waiting) {
    waiter->history.adopt(clock);
    waiter->wake();
  }
  waiting.clear();
}

void Barrier::arriveAndWait(Thread &thread, unsigned expected) {
  waiting.push_back(&thread);
  arrive(thread, expected);
  if (arrived != 0)
    thread.sleep(Wait::Barrier);
}

} // namespace tritonc::emulator
