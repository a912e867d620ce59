#include "tritonc/Emulator/Ordering.h"

#include <algorithm>
#include <utility>

namespace tritonc::emulator {

Clock::Clock(std::vector<uint32_t> times) : times(std::move(times)) {
  static thread_local uint64_t made = 0;
  identity = ++made;
}

static void merge(std::vector<uint32_t> &into, const std::vector<uint32_t> &from) {
  size_t common = std::min(into.size(), from.size());
  std::transform(from.data(), from.data() + common, into.data(), into.data(),
                 [](uint32_t a, uint32_t b) { return std::max(a, b); });
  into.insert(into.end(), from.data() + common, from.data() + from.size());
}

void History::raise(uint32_t index, uint32_t time) {
  auto *entry = std::ranges::find(own, index, &Entry::index);
  if (entry == own.end())
    own.push_back({index, time});
  else
    entry->time = std::max(entry->time, time);
}

void History::acquire(const ClockRef &clock) {
  if (!clock || clock == shared)
    return;
  if (!shared)
    return adopt(clock);
  if (clock->joinedWith != shared->identity) {
    std::vector<uint32_t> times = shared->times;
    merge(times, clock->times);
    clock->joined = std::make_shared<Clock>(std::move(times));
    clock->joinedWith = shared->identity;
  }
  shared = clock->joined;
}

void History::fenceProxies() {
  for (Entry entry : llvm::SmallVector<Entry, 6>(own))
    raise(entry.index | 1, entry.time);
  ++own.front().time;
  if (!shared)
    return;
  if (!shared->fenced) {
    std::vector<uint32_t> times = shared->times;
    for (size_t i = 0; i < times.size(); i += 2)
      times[i + 1] = times[i];
    shared->fenced = std::make_shared<Clock>(std::move(times));
  }
  shared = ClockRef(shared->fenced);
}

void Handover::raise(uint32_t index, uint32_t time) {
  if (index >= times.size())
    times.resize((index | 63) + 1);
  times[index] = std::max(times[index], time);
}

void Handover::release(History &history) {
  if (history.shared && history.shared->identity != lastMerged) {
    merge(times, history.shared->times);
    lastMerged = history.shared->identity;
  }
  for (History::Entry entry : history.own)
    raise(entry.index, entry.time);
  ++history.own.front().time;
}

ClockRef Handover::publish() {
  lastMerged = 0;
  return std::make_shared<Clock>(std::exchange(times, {}));
}

} // namespace tritonc::emulator
