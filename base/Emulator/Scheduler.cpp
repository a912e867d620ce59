// The schedule is as uneven as the hardware's may be. A warp is picked at random and runs for a
// random number of rounds, which is often until it blocks. In a round, each of its lanes runs alone
// up to the next instruction that needs the others.
//
// Clusters run one after another. Only a thread that polls global memory brings in more of them,
// since what it waits for may be the work of a later block.

#include "Scheduler.h"
#include "Report.h"

#include "Emulator/CountedTime.h"

namespace tritonc::emulator {

constexpr size_t maxResidentBlocks = 128;
constexpr unsigned pollsPerAdmission = 16;
constexpr unsigned pollsUntilStuck = 20000;
constexpr unsigned maxTimeouts = 8;
constexpr unsigned cancellationsPerFailure = 4;

static thread_local Thread *running = nullptr;
static thread_local uint64_t executed = 0;

Thread &Thread::current() { return *running; }

uint64_t countedTime() { return executed; }

void execute(const Instruction *instruction, uint64_t *slots) {
  ++executed;
  running->instruction = instruction;
  running->slots = slots;
  (*instruction->handler)(slots);
}

Scheduler::Scheduler(const Grid &grid, size_t stackBytes, llvm::function_ref<void()> body)
    : grid(grid), body(body), global(grid.readsFlags), stacks(stackBytes),
      generator(grid.launch.seed),
      totalBlocks(uint64_t{grid.blocks[0]} * grid.blocks[1] * grid.blocks[2]) {}

void Scheduler::startThread() {
  Thread &thread = *running;
  Block &block = *thread.block;
  block.cluster.scheduler.body();
  thread.wait = Wait::Exited;
  --block.liveThreads;
  if (block.vendorState)
    block.vendorState->onExit(thread);
  thread.sleep(Wait::Exited);
  llvm_unreachable("a thread ran after its exit");
}

bool Scheduler::canAdmit() const {
  return nextBlock < totalBlocks && resident.size() * grid.clusterBlocks < maxResidentBlocks;
}

llvm::Error Scheduler::admit() {
  if (llvm::Error error = stacks.reserve(size_t{grid.clusterBlocks} * grid.blockThreads))
    return error;
  Cluster &cluster = resident.emplace_back(grid, *this, global, nextBlock / grid.clusterBlocks);
  for (unsigned rank = 0; rank < grid.clusterBlocks; ++rank) {
    std::array<uint32_t, 3> id = grid.blockId(nextBlock++);
    for (Thread &thread : cluster.blocks.emplace_back(cluster, rank, id).threads) {
      thread.stack = stacks.take();
      thread.context = makeContext(thread.stack, startThread);
    }
  }
  return llvm::Error::success();
}

/// On a GPU the others may have started meanwhile, so a request can fail while work is left.
std::optional<std::array<uint32_t, 3>> Scheduler::cancelLaunch() {
  if (nextBlock == totalBlocks || random() % cancellationsPerFailure == 0)
    return std::nullopt;
  return grid.blockId(std::exchange(nextBlock, nextBlock + grid.clusterBlocks));
}

void Scheduler::retireFinished() {
  resident.remove_if([&](Cluster &cluster) {
    if (llvm::any_of(cluster.blocks, [](Block &block) { return block.liveThreads != 0; }))
      return false;
    for (Block &block : cluster.blocks)
      for (Thread &thread : block.threads)
        stacks.giveBack(thread.stack);
    return true;
  });
}

Thread &Scheduler::nextLane() {
  unsigned lane = round.descends ? llvm::Log2_64(round.lanes) : llvm::countr_zero(round.lanes);
  round.lanes &= ~(uint64_t{1} << lane);
  running = &round.warp[lane];
  return *running;
}

void Scheduler::yield(Thread &thread) {
  switchContext(&thread.context, round.lanes != 0 ? nextLane().context : mainContext);
}

void Scheduler::notePoll(Thread &thread, unsigned repeats) {
  bool isIdle = std::exchange(thread.changesSeen, global.changes) == global.changes && repeats != 0;
  thread.idlePolls = isIdle ? thread.idlePolls + 1 : 0;
  thread.block->cluster.spinner = thread.idlePolls >= pollsUntilStuck ? &thread : nullptr;
  if (repeats == 0)
    return;
  wantsCompany |= repeats % pollsPerAdmission == 0;
  yield(thread);
}

void Scheduler::fail(Thread &thread, std::string message, Note note) {
  // This frame is never left, so its strings are moved out to be freed.
  fault = formatReport(thread, "error", std::string(std::move(message)), Note(std::move(note)));
  switchContext(&thread.context, mainContext);
  llvm_unreachable("a thread ran after its fault");
}

void Scheduler::warn(const Thread &thread, llvm::StringRef message, const Note &note) {
  if (warnedSites.insert(&thread.site()).second)
    (grid.launch.output ? *grid.launch.output : llvm::errs())
        << formatReport(thread, "warning", message, note) << "\n";
}

/// False if nothing can make progress.
bool Scheduler::runSomeWarp() {
  llvm::SmallVector<std::pair<Block *, unsigned>, 64> ready;
  bool allSpin = true;
  for (Cluster &cluster : resident)
    for (Block &block : cluster.blocks)
      for (auto [index, warp] : llvm::enumerate(block.warps))
        if (warp.runnable != 0) {
          ready.emplace_back(&block, index);
          allSpin &= cluster.spinner && cluster.spinner->changesSeen == global.changes;
        }
  if (allSpin)
    return false;
  auto [block, index] = ready[random() % ready.size()];
  const uint64_t &runnable = block->warps[index].runnable;
  for (unsigned rounds = 1U << (random() % 9); rounds != 0 && runnable != 0 && fault.empty();
       --rounds) {
    round = {&block->threads[size_t{index} * grid.warpSize], runnable, random() % 2 == 0};
    switchContext(&mainContext, nextLane().context);
  }
  return true;
}

bool Scheduler::timeOutWaits() {
  bool any = false;
  for (Cluster &cluster : resident)
    for (Block &block : cluster.blocks)
      for (Thread &thread : block.threads)
        if (thread.wait == Wait::Signal && thread.timeouts++ < maxTimeouts) {
          thread.wake();
          any = true;
        }
  return any;
}

llvm::Error Scheduler::run() {
  while (!resident.empty() || nextBlock < totalBlocks) {
    if ((std::exchange(wantsCompany, false) || resident.empty()) && canAdmit())
      if (llvm::Error error = admit())
        return error;
    if (!runSomeWarp() && !timeOutWaits())
      fault = formatDeadlock(resident);
    if (!fault.empty())
      return llvm::createStringError(fault);
    retireFinished();
  }
  return llvm::Error::success();
}

} // namespace tritonc::emulator
