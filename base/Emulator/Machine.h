// The emulated GPU as an instruction sees it: threads, blocks and clusters.

#ifndef TRITONC_EMULATOR_MACHINE_H
#define TRITONC_EMULATOR_MACHINE_H

#include "Emulator/Emulator.h"
#include "Emulator/InstructionSet.h"
#include "Emulator/SharedMemory.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <deque>

namespace tritonc::emulator {

class GlobalMemory;
class Scheduler;
struct Block;
struct Cluster;

/// An operation in the user's source.
struct Site {
  auto operator<=>(const Site &) const = default;

  std::string name;
  /// `file:line:column`, then the same for each call that led there.
  std::vector<std::string> positions;
};

/// One call from the kernel to the emulator.
struct Instruction {
  const Site *site = nullptr;
  std::shared_ptr<const Handler> handler;
};

/// A second place that a report points to.
struct Note {
  const Site *site = nullptr;
  std::string text;
};

/// What all the threads of a launch share.
struct Grid {
  /// The coordinates of a block, by its place in the order of launch.
  std::array<uint32_t, 3> blockId(uint64_t number) const;

  const Launch &launch;
  const InstructionSet &instructions;
  std::array<uint32_t, 3> blocks = {};
  unsigned blockThreads = 0;
  unsigned clusterBlocks = 1;
  unsigned warpSize = 0;
  size_t sharedBytes = 0;
  /// Whether the kernel has an instruction with which a program may wait for another.
  bool readsFlags = false;
  std::deque<BoundTensorMap> tensorMaps;
};

/// Why a thread is not running.
enum class Wait : uint8_t {
  None,
  Meeting, ///< For the other threads of a collective instruction.
  Barrier,
  Signal, ///< For an event. The wait times out, a few times, if nothing else can run.
  Exited,
};

class Thread {
public:
  using Group = llvm::MutableArrayRef<Thread>;

  static Thread &current();

  const Grid &grid() const;
  const Site &site() const { return *instruction->site; }
  unsigned lane() const { return index % grid().warpSize; }
  Group warp() const;
  /// Such as "thread 5 of block (1, 0, 0)".
  std::string describe() const;

  /// Ends the launch with an error at the current instruction.
  [[noreturn]] void fail(std::string message, Note note = {});
  /// Reports a likely fault at the current instruction, once for each site.
  void warn(llvm::StringRef message, const Note &note) const;
  bool hasWarned() const;
  /// For a read of what nothing wrote: a warning if the launch allows that, and else an error.
  void reportUnwritten(std::string message);

  /// Stops until another thread calls `wake`.
  void sleep(Wait reason);
  void wake();
  /// Waits until the warp's `lanes` are all at this instruction. One of them then runs `work` for
  /// all, on the whole warp, whose `slots` it may use. This orders no memory accesses.
  void meetLanes(uint64_t lanes, llvm::function_ref<void(Group)> work);
  void meetWarp(llvm::function_ref<void(Group)> work) { meetLanes(~uint64_t{0}, work); }
  /// The same for an aligned group of `warps` warps.
  void meetWarps(unsigned warps, llvm::function_ref<void(Group)> work);
  /// Notes that the thread looked at a flag in global memory, and lets others run.
  void poll(uint64_t address, uint64_t value);

  Block *block = nullptr;
  unsigned index = 0;
  History history;
  /// What a fence would acquire from the flags that the thread has read, and what its last fence
  /// releases to those that it writes.
  HorizonRef awaitingFence, releasedByFence;
  /// The instruction that is executing or waiting, and its operands.
  const Instruction *instruction = nullptr;
  uint64_t *slots = nullptr;
  Wait wait = Wait::None;
  /// How often a `Wait::Signal` has timed out. Whoever waits resets it on success.
  unsigned timeouts = 0;
  /// The last access to shared memory, unless an LLVM `fence` has followed it.
  const Site *unfencedAccess = nullptr;
  llvm::MutableArrayRef<char> stack;

private:
  friend class Scheduler;

  void *context = nullptr;
  struct Poll {
    uint64_t value = 0;
    unsigned repeats = 0;
  };
  /// The last look at each address.
  llvm::DenseMap<uint64_t, Poll> polls;
  /// How many polls in a row have seen nothing new, while memory had had `changesSeen` changes.
  unsigned idlePolls = 0;
  uint64_t changesSeen = 0;
};

/// Orders the earlier accesses of the warp's `lanes` before their later ones.
void synchronize(Thread::Group warp, uint64_t lanes = ~uint64_t{0});

/// A hardware barrier that counts threads.
class Barrier {
public:
  /// Counts the thread as one of `expected`.
  void arrive(Thread &thread, unsigned expected);
  void arriveAndWait(Thread &thread, unsigned expected);

private:
  Handover handover;
  std::vector<bool> present;
  std::vector<Thread *> waiting;
  unsigned arrived = 0;
  unsigned threshold = 0;
  const Site *firstSite = nullptr;
};

/// The base of what a vendor's instructions keep for each block.
struct BlockState {
  virtual ~BlockState() = default;
  /// The thread has returned from the kernel.
  virtual void onExit(Thread &thread) {}
};

struct Block {
  /// Threads that have reached a collective instruction.
  struct Meeting {
    const Instruction *instruction = nullptr;
    uint64_t lanes = 0;
    unsigned arrived = 0;
  };
  struct Warp {
    uint64_t runnable = 0;
    llvm::SmallVector<Meeting, 2> meetings;
    /// For the group of warps that this one starts.
    Meeting groupMeeting;
  };

  Block(Cluster &cluster, unsigned rank, std::array<uint32_t, 3> id);

  /// A vendor uses one type of state, which is made from the block on first use.
  template <typename State>
  State &state() {
    if (!vendorState)
      vendorState = std::make_unique<State>(*this);
    return static_cast<State &>(*vendorState);
  }

  Cluster &cluster;
  unsigned rank;
  std::array<uint32_t, 3> id;
  SharedMemory shared;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  unsigned liveThreads;
  std::unique_ptr<BlockState> vendorState;
};

/// Blocks that run together and can reach each other's shared memory; usually just one.
struct Cluster {
  Cluster(const Grid &grid, Scheduler &scheduler, GlobalMemory &global, uint32_t number)
      : grid(grid), scheduler(scheduler), global(global), number(number) {}

  /// The threads come first, block by block.
  Actor newActor() { return actors++; }
  /// Tries to keep another cluster from starting, and gives the coordinates of its first block.
  std::optional<std::array<uint32_t, 3>> cancelLaunch();

  const Grid &grid;
  Scheduler &scheduler;
  GlobalMemory &global;
  /// Its place in the order of launch.
  uint32_t number;
  std::deque<Block> blocks;
  Actor actors = 0;
  /// The thread that has long polled flags that do not change, if any.
  Thread *spinner = nullptr;
  /// For reports: whether a thread has read a flag, and all that was released to those flags.
  bool hasReadFlag = false;
  HorizonRef offered;
};

inline const Grid &Thread::grid() const { return block->cluster.grid; }

} // namespace tritonc::emulator

#endif
