#include "Releases.h"

namespace tritonc::emulator {

void Releases::noteAccess(const Cluster &cluster, Stamp stamp) {
  Times &times = logs[cluster.number].lastAccess;
  times.resize(cluster.actors);
  times[stamp.actor] = std::max(times[stamp.actor], stamp.time);
}

bool Releases::covers(const HorizonRef &horizon, uint32_t cluster, Stamp stamp) const {
  if (!horizon || cluster >= horizon->releases.size() || horizon->releases[cluster] == 0)
    return false;
  const Times &times = logs.at(cluster).releases[horizon->releases[cluster] - 1];
  return stamp.actor < times.size() && times[stamp.actor] >= stamp.time;
}

HorizonRef Releases::release(Thread &thread) {
  uint32_t cluster = thread.block->cluster.number;
  Log &log = logs[cluster];
  Times times = log.releases.empty() ? Times() : log.releases.back();
  times.resize(log.lastAccess.size());
  // Time that passed with no access is no news, so a loop that only polls makes no new release.
  bool hasNews = false;
  for (auto [actor, time, lastAccess] : llvm::enumerate(times, log.lastAccess)) {
    if (time == lastAccess)
      continue;
    uint32_t known = std::min(thread.history.timeOf(actor), lastAccess);
    hasNews |= known > time;
    time = std::max(time, known);
  }
  thread.history.tick();
  if (hasNews) {
    log.releases.push_back(std::move(times));
    auto latest = std::make_shared<Horizon>();
    latest->releases.resize(cluster + 1);
    latest->releases.back() = log.releases.size();
    log.latest = std::move(latest);
  }
  return join(thread.history.horizon, log.latest);
}

void Releases::read(Thread &thread, const Range &range, Order order) {
  Cluster &cluster = thread.block->cluster;
  cluster.hasReadFlag = true;
  HorizonRef &learned = order.acquires ? thread.history.horizon : thread.awaitingFence;
  forEachCell(range, [&](uint64_t address, ByteMask bytes) {
    const auto *cell = flags.find(address);
    if (!cell)
      return;
    for (const Flag &flag : *cell) {
      if ((flag.bytes & bytes) == 0)
        continue;
      cluster.offered = join(cluster.offered, flag.released);
      if (order.spansDevice)
        learned = join(learned, flag.released);
    }
  });
}

void Releases::write(Thread &thread, const Range &range, Order order) {
  if (!order.spansDevice)
    return;
  HorizonRef released = order.releases ? release(thread) : thread.releasedByFence;
  if (!released)
    return;
  forEachCell(range, [&](uint64_t address, ByteMask bytes) {
    llvm::SmallVectorImpl<Flag> &cell = flags[address];
    ByteMask fresh = bytes;
    for (Flag &flag : cell) {
      if ((flag.bytes & bytes) != 0)
        flag.released = join(flag.released, released);
      fresh &= ~flag.bytes;
    }
    if (fresh != 0)
      cell.push_back({fresh, released});
  });
}

void Releases::overwrite(const Range &range) {
  forEachCell(range, [&](uint64_t address, ByteMask bytes) {
    auto *cell = flags.find(address);
    if (!cell)
      return;
    for (Flag &flag : *cell)
      flag.bytes &= ~bytes;
    llvm::erase_if(*cell, [](const Flag &flag) { return flag.bytes == 0; });
  });
}

void Releases::fence(Thread &thread, Order order) {
  if (order.spansDevice && order.acquires)
    thread.history.horizon = join(thread.history.horizon, std::exchange(thread.awaitingFence, {}));
  if (order.spansDevice && order.releases)
    thread.releasedByFence = release(thread);
}

} // namespace tritonc::emulator
