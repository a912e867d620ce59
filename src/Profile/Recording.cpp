#include "Profile/Recording.h"

#include "tritonc/Launcher/Recording.h"

#include "llvm/ADT/STLExtras.h"

#include <map>

namespace tritonc::profile {
namespace {

using llvm::StringRef;

template <typename T>
bool take(StringRef &bytes, T &value) {
  if (bytes.size() < sizeof value)
    return false;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes = bytes.drop_front(sizeof value);
  return true;
}

/// The starts and the ends of each event, in cycles.
using EventTimes = std::map<unsigned, std::array<std::vector<uint64_t>, 2>>;

class TrackReader {
public:
  TrackReader(const std::vector<Mark> &marks, Track &track) : marks(marks), track(track) {
    track.spans.emplace_back();
  }

  bool add(Move move, uint64_t time) {
    if (move.mark >= marks.size())
      return false;
    if (move.kept > Move::kMaxDepth) {
      events[move.mark][move.kept == Move::kEndsEvent].push_back(time);
      return true;
    }
    llvm::SmallVector<unsigned> path;
    for (unsigned mark = move.mark; mark != 0; mark = marks[mark].parent)
      path.push_back(mark);
    closeTo(1 + std::min<size_t>(move.kept, path.size()), time);
    for (unsigned mark : llvm::drop_begin(llvm::reverse(path), open.size() - 1)) {
      open.push_back(track.spans.size());
      track.spans.push_back({mark, time});
      if (marks[mark].kind == Mark::Kind::Partition && !track.partition)
        track.partition = mark;
    }
    return true;
  }

  void closeTo(size_t depth, uint64_t time) {
    uint64_t since = track.stretches.empty() ? 0 : track.stretches.back().end;
    track.stretches.push_back({track.spans[open.back()].mark, since, time});
    while (open.size() > depth)
      track.spans[open.pop_back_val()].end = time;
  }

  EventTimes events;

private:
  const std::vector<Mark> &marks;
  Track &track;
  /// Into the spans.
  llvm::SmallVector<size_t> open = {0};
};

/// An end belongs to the oldest start that is still open.
void pairEvents(unsigned mark, llvm::ArrayRef<uint64_t> starts, llvm::ArrayRef<uint64_t> ends,
                Track &track) {
  for (uint64_t end : ends)
    if (!starts.empty() && starts.front() <= end)
      track.events.push_back({mark, starts.consume_front(), end});
}

/// A warp that only ends an event takes its starts from the first warp of its block that only
/// starts it. The block's warps read one clock.
void pairEvents(llvm::MutableArrayRef<Track> block, llvm::MutableArrayRef<EventTimes> times,
                llvm::ArrayRef<uint32_t> startCycles) {
  for (auto [warp, track] : llvm::enumerate(block)) {
    for (auto &[mark, own] : times[warp]) {
      std::vector<uint64_t> starts = own[0];
      for (size_t other = 0; starts.empty() && other < block.size(); ++other) {
        auto theirs = times[other].find(mark);
        if (theirs == times[other].end() || !theirs->second[1].empty())
          continue;
        auto lead = static_cast<int32_t>(startCycles[other] - startCycles[warp]);
        for (uint64_t start : theirs->second[0])
          starts.push_back(std::max<int64_t>(static_cast<int64_t>(start) + lead, 0));
      }
      pairEvents(mark, starts, own[1], track);
    }
  }
}

bool readBlock(StringRef &bytes, const trc_recorded &plan, uint64_t block, Launch &launch) {
  std::vector<Track> tracks(plan.warps);
  std::vector<EventTimes> times;
  std::vector<uint32_t> startCycles;
  for (auto [warp, track] : llvm::enumerate(tracks)) {
    trc_track header;
    if (!take(bytes, header) || header.end_nanoseconds < header.start_nanoseconds)
      return false;
    track = {.block = block,
             .warp = static_cast<unsigned>(warp),
             .startNanoseconds = header.start_nanoseconds,
             .endNanoseconds = header.end_nanoseconds,
             .records = header.records};
    TrackReader reader(*launch.marks, track);
    // The counter has 32 bits, so only differences count.
    uint32_t cycle = header.start_cycle;
    uint64_t time = 0;
    for (uint32_t left = std::min(header.records, plan.capacity); left > 0; --left) {
      trc_record record;
      if (!take(bytes, record))
        return false;
      time += record.cycle - std::exchange(cycle, record.cycle);
      if (!reader.add(Move::decode(record.word), time))
        return false;
    }
    track.cycles = time + (header.end_cycle - cycle);
    reader.closeTo(0, header.records > plan.capacity ? time : track.cycles);
    times.push_back(std::move(reader.events));
    startCycles.push_back(header.start_cycle);
  }
  pairEvents(tracks, times, startCycles);
  bool hasPartitions = llvm::any_of(tracks, [](const Track &track) { return track.partition; });
  for (Track &track : tracks) {
    // A launch that failed has written nothing.
    if (!track.endNanoseconds)
      continue;
    launch.startNanoseconds = std::min(launch.startNanoseconds, track.startNanoseconds);
    launch.endNanoseconds = std::max(launch.endNanoseconds, track.endNanoseconds);
    if (track.partition || !hasPartitions)
      launch.tracks.push_back(std::move(track));
  }
  return true;
}

using MarkTables = std::map<StringRef, std::shared_ptr<const std::vector<Mark>>>;

std::optional<Launch> readLaunch(StringRef &bytes, MarkTables &tables) {
  constexpr unsigned maxWarps = 64;
  trc_recorded plan;
  if (!take(bytes, plan) || plan.warps == 0 || plan.warps > maxWarps)
    return std::nullopt;
  StringRef text = bytes.take_front(plan.marks_bytes);
  bytes = bytes.substr(text.size());
  std::shared_ptr<const std::vector<Mark>> &marks = tables[text];
  if (std::optional<KernelMarks> parsed = marks ? std::nullopt : KernelMarks::parse(text))
    marks = std::make_shared<std::vector<Mark>>(std::move(parsed->marks));
  std::array<std::array<uint64_t, TRC_END_SLOT_BYTES / sizeof(uint64_t)>, TRC_END_SLOTS> slots;
  if (!marks || !take(bytes, slots))
    return std::nullopt;
  Launch launch{marks, plan.blocks, plan.warps, plan.capacity, UINT64_MAX};
  for (const auto &slot : slots)
    launch.endNanoseconds = std::max(launch.endNanoseconds, slot[0]);
  for (uint64_t sample = 0; sample < plan.tracks / plan.warps; ++sample)
    if (!readBlock(bytes, plan, sample * plan.stride, launch))
      return std::nullopt;
  return launch;
}

} // namespace

double Track::toNanoseconds(uint64_t cycle, uint64_t origin) const {
  // The clock's rate changes with the load, so each track has its own.
  double share = cycles ? static_cast<double>(cycle) / static_cast<double>(cycles) : 0;
  return static_cast<double>(startNanoseconds - origin) +
         share * static_cast<double>(endNanoseconds - startNanoseconds);
}

double Recording::getMicroseconds() const {
  uint64_t end = getStart();
  for (const Launch &launch : launches)
    end = std::max(end, launch.endNanoseconds);
  return static_cast<double>(end - getStart()) / 1e3;
}

bool isRecording(StringRef bytes) { return bytes.starts_with(TRC_RECORDING_MAGIC); }

std::optional<Recording> decode(StringRef bytes) {
  Recording recording;
  if (!bytes.consume_front(TRC_RECORDING_MAGIC) || !take(bytes, recording.missedLaunches))
    return std::nullopt;
  MarkTables tables;
  while (!bytes.empty()) {
    std::optional<Launch> launch = readLaunch(bytes, tables);
    if (!launch)
      return std::nullopt;
    if (launch->tracks.empty())
      ++recording.missedLaunches;
    else
      recording.launches.push_back(std::move(*launch));
  }
  llvm::stable_sort(recording.launches, [](const Launch &a, const Launch &b) {
    return a.startNanoseconds < b.startNanoseconds;
  });
  return recording;
}

std::string describePlace(const Mark &mark) {
  return mark.file.empty() ? "" : mark.file + ":" + std::to_string(mark.line);
}

} // namespace tritonc::profile
