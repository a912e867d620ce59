#include "Emulator/Ordering.h"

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

/// The latest clusters are the likeliest to differ, and come first.
static bool includes(const Horizon &a, const Horizon &b) {
  return a.releases.size() >= b.releases.size() &&
         std::equal(b.releases.rbegin(), b.releases.rend(),
                    std::reverse_iterator(a.releases.data() + b.releases.size()),
                    std::less_equal());
}

static HorizonRef merged(const Horizon &a, const Horizon &b) {
  auto both = std::make_shared<Horizon>(Horizon{.releases = a.releases});
  merge(both->releases, b.releases);
  return both;
}

HorizonRef join(const HorizonRef &a, const HorizonRef &b) {
  if (!a || !b || a == b)
    return a ? a : b;
  if (HorizonRef known = a->joined.lock(); known && a->joinedWith.lock() == b)
    return known;
  HorizonRef result = a;
  if (!includes(*a, *b))
    result = includes(*b, *a) ? b : merged(*a, *b);
  a->joinedWith = b;
  a->joined = result;
  return result;
}

uint32_t History::timeOf(Actor actor) const {
  uint32_t index = 2 * actor;
  uint32_t time = shared && index < shared->times.size() ? shared->times[index] : 0;
  const auto *entry = std::ranges::find(own, index, &Entry::index);
  return entry == own.end() ? time : std::max(time, entry->time);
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
  horizon = join(horizon, clock->horizon);
  if (!shared) {
    shared = clock;
    return;
  }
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
  tick();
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
  if (history.horizon != horizon)
    horizon = join(horizon, history.horizon);
  history.tick();
}

ClockRef Handover::publish() {
  lastMerged = 0;
  auto clock = std::make_shared<Clock>(std::exchange(times, {}));
  clock->horizon = std::exchange(horizon, {});
  return clock;
}

} // namespace tritonc::emulator
