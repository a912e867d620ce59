// The `tcgen05` instructions that manage tensor memory and await its users.
//
// With `cta_group::2`, an instruction works for a pair of blocks whose ranks differ in bit 0. One
// thread issues a product, a copy or a commit for both. Allocation takes a warp of each.

#include "Tcgen05.h"

#include <fmt/format.h>

using llvm::StringRef;
using tritonc::emulator::Block;

namespace tritonc::nvidia::emulation {

llvm::SmallVector<Block *, 2> blocksOfGroup(Thread &thread, unsigned size) {
  State &state = State::of(thread);
  if (!state.groupSite) {
    state.groupSite = &thread.site();
    state.groupBlocks = size;
  }
  if (size != state.groupBlocks)
    thread.fail("a kernel cannot have both cta_group::1 and cta_group::2",
                {state.groupSite, "the other is here"});
  if (thread.grid().clusterBlocks % size != 0)
    thread.fail(thread.site().name + " needs a cluster of an even number of blocks");
  llvm::SmallVector<Block *, 2> blocks;
  for (unsigned rank = thread.block->rank / size * size; blocks.size() < size; ++rank) {
    blocks.push_back(&thread.block->cluster.blocks[rank]);
    if (blocks.back()->liveThreads == 0)
      thread.fail(thread.site().name + " needs the other block of its pair, which has exited");
  }
  return blocks;
}

void requireUniform(Thread::Group warp, Slot slot) {
  for (Thread &thread : warp)
    if (word(thread.slots, slot) != word(warp.front().slots, slot))
      thread.fail("the threads of a warp give " + thread.site().name + " different operands");
}

/// Waits for a warp of the pair's other block, as the hardware may. This orders no accesses. The
/// later warp runs `work`, with a thread of each.
static void meetGroup(Thread &thread, llvm::ArrayRef<Block *> blocks, uint64_t operands,
                      llvm::function_ref<void(llvm::ArrayRef<Thread *>)> work = {}) {
  llvm::SmallVector<Thread *, 2> members = {&thread};
  if (blocks.size() == 2) {
    auto &state = blocks.front()->state<State>();
    if (!state.waitingForPeer) {
      state.waitingForPeer = &thread;
      state.waitingOperands = operands;
      return thread.sleep(emulator::Wait::Barrier);
    }
    Thread *peer = std::exchange(state.waitingForPeer, nullptr);
    if (peer->block == thread.block || peer->site().name != thread.site().name ||
        state.waitingOperands != operands)
      thread.fail("divergent barrier: one warp of each block of the pair must run the same " +
                      thread.site().name,
                  {&peer->site(), peer->describe() + " waits here"});
    peer->wake();
    members.push_back(peer);
  }
  if (work)
    work(members);
}

static Action decodeAllocation(Statement &statement, unsigned groupSize) {
  takeSpace(statement);
  if (!statement.take("b32") || !statement.hasOperands("ar"))
    return {};
  return [groupSize, result = Address(statement.operands[0], Space::Shared),
          count = statement.slot(1)](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group warp) {
      Thread &thread = Thread::current();
      requireUniform(warp, count);
      auto blocks = blocksOfGroup(thread, groupSize);
      uint32_t columns = word(thread.slots, count);
      uint32_t address = tensorMemoryOf(*thread.block).allocate(thread, columns);
      meetGroup(thread, blocks, columns);
      emulator::store(warp.front(), result.range(warp.front().slots, 4), &address);
      synchronize(warp);
    });
  };
}

static Action decodeDeallocation(Statement &statement, unsigned groupSize) {
  if (!statement.take("b32") || !statement.hasOperands("rr"))
    return {};
  return [groupSize, start = statement.slot(0), count = statement.slot(1)](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group warp) {
      Thread &thread = Thread::current();
      requireUniform(warp, start);
      requireUniform(warp, count);
      auto blocks = blocksOfGroup(thread, groupSize);
      uint32_t address = word(thread.slots, start), columns = word(thread.slots, count);
      // The hardware need not wait, so each warp must come after the accesses in both blocks.
      meetGroup(thread, blocks, uint64_t{address} << 32 | columns,
                [&](llvm::ArrayRef<Thread *> members) {
                  for (Block *block : blocks) {
                    for (Thread *member : members)
                      tensorMemoryOf(*block).checkFree(member->warp().front(), address, columns);
                    tensorMemoryOf(*block).free(address);
                  }
                });
    });
  };
}

static Action decodeRelinquishment(const Statement &statement, unsigned groupSize) {
  if (!statement.operands.empty())
    return {};
  return [groupSize](uint64_t *) {
    Thread::current().meetWarp([&](Thread::Group) {
      Thread &thread = Thread::current();
      tensorMemoryOf(*thread.block).relinquish(thread);
      meetGroup(thread, blocksOfGroup(thread, groupSize), 0);
    });
  };
}

/// The arrival stands for the thread's products and copies so far, and for all that they followed.
static Action decodeCommit(Statement &statement, unsigned groupSize) {
  bool multicasts = statement.take("multicast::cluster");
  takeSpace(statement);
  if (!statement.takeAll({"mbarrier::arrive::one", "b64"}) ||
      !statement.hasOperands(multicasts ? "ar" : "a"))
    return {};
  return [groupSize, multicasts, signal = Address(statement.operands[0], Space::Shared),
          mask = statement.operands.back().slot](uint64_t *slots) {
    Thread &thread = Thread::current();
    blocksOfGroup(thread, groupSize);
    emulator::Stamp done = State::own(thread).tensorPipe.cut(thread);
    auto arriveAt = [&](uint32_t address) {
      Mbarrier &barrier = Mbarrier::at(thread, address);
      barrier.handover().release(thread.history);
      barrier.handover().release(done);
      barrier.arrive(thread, 1);
    };
    uint32_t address = signal.range(slots, 8).address;
    if (!multicasts)
      return arriveAt(address);
    for (unsigned ranks = slots[mask] & 0xffff; ranks != 0; ranks &= ranks - 1)
      arriveAt(emulator::inBlock(address, llvm::countr_zero(ranks)));
  };
}

Action decodeTcgen05(Statement &statement) {
  if (statement.opcode != "tcgen05" || statement.modifiers.empty())
    return {};
  std::string name = statement.modifiers.front();
  statement.take(name);
  // Triton's code has no such fence and works, so none is demanded.
  if (name == "fence::before_thread_sync" || name == "fence::after_thread_sync")
    return statement.operands.empty() ? [](uint64_t *) {} : Action();
  bool isOfOneThread = llvm::is_contained({"mma", "cp", "commit"}, name);
  if (!isOfOneThread && !statement.takeAll({"sync", "aligned"}))
    return {};
  if (name == "ld" || name == "st")
    return decodeRegisterTransfer(statement, name == "ld");
  if (name == "wait::ld" || name == "wait::st")
    return decodeTransferWait(statement, name == "wait::ld");
  StringRef group = statement.takeOneOf({"cta_group::1", "cta_group::2"});
  if (group.empty())
    return {};
  unsigned size = group.back() - '0';
  if (name == "relinquish_alloc_permit")
    return decodeRelinquishment(statement, size);
  auto *decode = llvm::StringSwitch<Action (*)(Statement &, unsigned)>(name)
                     .Case("alloc", decodeAllocation)
                     .Case("dealloc", decodeDeallocation)
                     .Case("commit", decodeCommit)
                     .Case("mma", decodeTensorProduct)
                     .Case("cp", decodeSharedToTensor)
                     .Default(nullptr);
  return decode ? decode(statement, size) : Action();
}

} // namespace tritonc::nvidia::emulation
