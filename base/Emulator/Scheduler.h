#ifndef TRITONC_EMULATOR_SCHEDULER_H
#define TRITONC_EMULATOR_SCHEDULER_H

#include "Fiber.h"
#include "GlobalMemory.h"

#include "Emulator/Machine.h"

#include <list>
#include <random>
#include <set>

namespace tritonc::emulator {

/// Runs a grid's threads as fibers on the calling thread.
class Scheduler {
public:
  /// Each thread runs `body`.
  Scheduler(const Grid &grid, size_t stackBytes, llvm::function_ref<void()> body);

  llvm::Error run();

  // For the running thread to call.
  void yield(Thread &thread);
  /// The thread has now seen the same value at one address `repeats` times more than once.
  void notePoll(Thread &thread, unsigned repeats);
  [[noreturn]] void fail(Thread &thread, std::string message, Note note);
  void warn(const Thread &thread, llvm::StringRef message, const Note &note);
  bool hasWarnedAt(const Site &site) const { return warnedSites.contains(&site); }
  std::optional<std::array<uint32_t, 3>> cancelLaunch();
  uint64_t random() { return generator(); }

private:
  [[noreturn]] static void startThread();
  bool canAdmit() const;
  llvm::Error admit();
  void retireFinished();
  bool runSomeWarp();
  Thread &nextLane();
  bool timeOutWaits();

  const Grid &grid;
  llvm::function_ref<void()> body;
  GlobalMemory global;
  StackPool stacks;
  std::mt19937_64 generator;
  std::list<Cluster> resident;
  uint64_t totalBlocks;
  uint64_t nextBlock = 0;
  bool wantsCompany = false;

  /// The lanes of one warp that have yet to run in this round.
  struct Round {
    Thread *warp = nullptr;
    uint64_t lanes = 0;
    bool descends = false;
  } round;
  void *mainContext = nullptr;
  std::string fault;
  std::set<const Site *> warnedSites;
};

/// What the kernel calls in place of each instruction that the emulator executes.
void execute(const Instruction *instruction, uint64_t *slots);

} // namespace tritonc::emulator

#endif
