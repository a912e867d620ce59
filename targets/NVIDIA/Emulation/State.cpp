#include "State.h"

#include "llvm/Support/SaveAndRestore.h"

#include <cstring>

namespace tritonc::nvidia::emulation {

uint32_t Queue::wait(Thread &thread, unsigned pending) {
  if (groups.size() <= pending || !actor)
    return 0;
  uint32_t reached = groups[groups.size() - pending - 1];
  thread.history.learn({*actor, reached});
  return reached;
}

State::State(emulator::Block &block)
    : threads(block.threads.size()), warps(block.warps.size()),
      groups(llvm::divideCeil(block.threads.size(), groupWarps * warpSize)) {
  // A product is one operation of the whole warp group, so a wait by any of its warps covers it.
  emulator::Actor matrixUnit = 0;
  for (auto [index, thread] : llvm::enumerate(threads)) {
    if (index % (groupWarps * warpSize) == 0)
      matrixUnit = block.cluster.newActor();
    thread.products.bind(matrixUnit);
  }
}

static void reduceInto(Thread &thread, const PendingChunk &chunk) {
  Chunk old;
  std::memcpy(old.data(), chunk.to, chunkBytes);
  for (unsigned at = 0; at < chunkBytes; at += chunk.elementBytes) {
    llvm::SmallVector<uint64_t, 8> registers(chunk.combine->slotCount());
    std::memcpy(registers.data(), &old[at], chunk.elementBytes);
    std::memcpy(&registers[1], &chunk.data[at], chunk.elementBytes);
    chunk.combine->run(registers.data());
    std::memcpy(chunk.to + at, registers.data(), chunk.elementBytes);
  }
  // A race is reported at the reduction, and not at the wait for it.
  llvm::SaveAndRestore place(thread.instruction, chunk.reduction);
  emulator::finishUpdate(thread, {Space::Global, reinterpret_cast<uint64_t>(chunk.to), chunkBytes},
                         old.data(), {}, emulator::OldValue::NotRead);
}

void landStores(Thread &thread, uint32_t time) {
  State::PerThread &self = State::own(thread);
  if (self.landing)
    thread.history.learn({*self.landing, time});
  std::vector<PendingChunk> &chunks = self.pendingChunks;
  auto chunk = chunks.begin();
  for (; chunk != chunks.end() && chunk->time <= time; ++chunk) {
    if (chunk->reduction)
      reduceInto(thread, *chunk);
    else
      emulator::finishStore(thread, chunk->to, chunk->data);
  }
  chunks.erase(chunks.begin(), chunk);
}

void State::onExit(Thread &thread) {
  PerThread &self = own(thread);
  if (self.storeSite && !thread.history.follows(self.storeStamp))
    thread.fail("asynchronous operation not awaited: the thread exits after this " +
                    thread.site().name,
                {self.storeSite, "this store may still be reading the block's shared memory"});
  landStores(thread, UINT32_MAX);
  if (thread.block->liveThreads == 0)
    tensorMemory.requireAllFreed();
  ClusterBarrier &barrier = clusterBarrier(thread);
  if (self.clusterArrivals > barrier.completed)
    --barrier.arrived;
  barrier.advanceIfDone(thread.block->cluster);
}

} // namespace tritonc::nvidia::emulation
