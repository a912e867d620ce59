#include "Profile/Views.h"

#include "Autotune/Terminal.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace tritonc::profile {
namespace {

using Kind = Mark::Kind;

/// All the marks that read alike, summed over warps.
struct Row {
  const Mark *mark = nullptr;
  /// Without and with the marks inside.
  double own = 0, whole = 0, count = 0;
};

struct PartitionTimes {
  std::map<std::tuple<std::string, unsigned, Kind, std::string>, Row> rows;
  std::set<unsigned> warps;
  double cycles = 0, tracks = 0;

  void add(const Track &track, const std::vector<Mark> &marks) {
    std::vector<Row *> known(marks.size());
    auto rowOf = [&](const Span &span) -> Row & {
      const Mark &mark = marks[marks[span.mark].kind == Kind::Partition ? 0 : span.mark];
      Row *&row = known[span.mark];
      if (!row)
        row = &rows.try_emplace({mark.file, mark.line, mark.kind, mark.name}, &mark).first->second;
      return *row;
    };
    for (const Span &stretch : track.stretches)
      rowOf(stretch).own += static_cast<double>(stretch.end - stretch.begin);
    for (const Span &span : llvm::concat<const Span>(track.spans, track.events)) {
      if (marks[span.mark].kind == Kind::Partition)
        continue;
      rowOf(span).whole += static_cast<double>(span.end - span.begin);
      ++rowOf(span).count;
    }
    warps.insert(track.warp);
    cycles += static_cast<double>(track.spans[0].end);
    ++tracks;
  }

  std::string percent(double part) const {
    return fmt::format("{:.1f}%", 100 * part / std::max(cycles, 1.0));
  }
};

/// The source is a user's, and must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

std::string describeWhat(const Mark &mark) {
  if (mark.kind == Kind::Scope || mark.kind == Kind::Event)
    return (mark.kind == Kind::Scope ? "scope " : "event ") + mark.name;
  return mark.kind == Kind::Kernel ? "the rest" : mark.name;
}

/// Names the kind of place in which a partition spends most of its time, and the greatest of them.
std::string judge(const PartitionTimes &times) {
  auto causeOf = [](Kind kind) -> llvm::StringRef {
    switch (kind) {
    case Kind::Loads:
    case Kind::Stores:
      return "memory";
    case Kind::Product:
      return "the matrix unit";
    case Kind::Turn:
    case Kind::Barrier:
    case Kind::Slot:
      return "other warps";
    default:
      return "its own instructions";
    }
  };
  struct Cause {
    double cycles = 0;
    const Row *greatest = nullptr;
  };
  llvm::MapVector<llvm::StringRef, Cause> causes;
  for (const Row &row : llvm::make_second_range(times.rows)) {
    Cause &cause = causes[causeOf(row.mark->kind)];
    cause.cycles += row.own;
    if (!cause.greatest || row.own > cause.greatest->own)
      cause.greatest = &row;
  }
  auto &[name, cause] = *llvm::max_element(
      causes, [](auto &a, auto &b) { return a.second.cycles < b.second.cycles; });
  const Mark &mark = *cause.greatest->mark;
  std::string what = fmt::format("{} at {}", describeWhat(mark), describePlace(mark));
  bool isVague = llvm::is_contained({Kind::Kernel, Kind::Loop, Kind::Scope}, mark.kind);
  return fmt::format(
      "Limited by {} ({} of the time), most of all by {} ({}).{}",
      mark.kind == Kind::Scope ? "its scopes' work and waits" : name.str(),
      times.percent(cause.cycles), mark.kind == Kind::Line ? describePlace(mark) : what,
      times.percent(cause.greatest->own), isVague ? " `--marks=lines` divides that up." : "");
}

void printPartition(const std::string &name, const PartitionTimes &times, llvm::raw_ostream &os) {
  constexpr double leastShare = 0.005;
  unsigned first = *times.warps.begin(), last = *times.warps.rbegin();
  os << fmt::format("\n{}{}{}\n", printable(name), name.empty() ? "" : ", ",
                    first == last ? fmt::format("warp {}", first)
                                  : fmt::format("warps {} to {}", first, last));
  std::vector<std::vector<std::string>> table = {
      {"line", "what", "own", "whole", "times", "cycles each", "source"}};
  for (const Row &row : llvm::make_second_range(times.rows)) {
    const Mark &mark = *row.mark;
    if (row.whole < leastShare * times.cycles && mark.kind != Kind::Scope &&
        mark.kind != Kind::Event)
      continue;
    table.push_back({printable(describePlace(mark)), printable(describeWhat(mark)),
                     mark.kind == Kind::Event ? "-" : times.percent(row.own),
                     times.percent(row.whole), fmt::format("{:.4g}", row.count / times.tracks),
                     fmt::format("{:.0f}", row.whole / row.count), printable(mark.text)});
  }
  autotune::printTable(os, "llrrrrl", table);
}

void printKernel(llvm::ArrayRef<const Launch *> launches, llvm::raw_ostream &os) {
  const Launch &first = *launches.front();
  std::map<unsigned, PartitionTimes> partitions;
  std::set<uint64_t> blocks;
  for (const Track &track : first.tracks)
    blocks.insert(track.block);
  for (const Launch *launch : launches)
    for (const Track &track : launch->tracks)
      partitions[track.partition].add(track, *first.marks);
  os << fmt::format("\n{}{}: {} of {} blocks traced\n", printable(first.getName()),
                    launches.size() > 1 ? fmt::format(", {} launches", launches.size()) : "",
                    blocks.size(), first.blocks);
  for (const auto &[mark, times] : partitions)
    printPartition(mark ? (*first.marks)[mark].name : "", times, os);
  // The first partition makes the results; the others serve it.
  os << "\n" << printable(judge(partitions.begin()->second)) << "\n";
}

void printLaunches(const Recording &recording, llvm::raw_ostream &os) {
  std::vector<std::vector<std::string>> table = {
      {"start (us)", "gap (us)", "time (us)", "blocks", "kernel"}};
  uint64_t end = recording.getStart();
  double gaps = 0;
  for (const Launch &launch : recording.launches) {
    double gap = static_cast<double>(static_cast<int64_t>(launch.startNanoseconds - end)) / 1e3;
    double start = static_cast<double>(launch.startNanoseconds - recording.getStart()) / 1e3;
    table.push_back({fmt::format("{:.2f}", start), fmt::format("{:.2f}", gap),
                     fmt::format("{:.2f}", launch.getMicroseconds()), std::to_string(launch.blocks),
                     printable(launch.getName())});
    gaps += std::max(gap, 0.0);
    end = std::max(end, launch.endNanoseconds);
  }
  os << "\n";
  autotune::printTable(os, "rrrrl", table);
  os << fmt::format("{} launches; the gaps between them take {:.2f} us\n",
                    recording.launches.size(), gaps);
}

} // namespace

void printTables(const Recording &recording, llvm::raw_ostream &os) {
  os << fmt::format("{}: {:.2f} us traced", printable(recording.title),
                    recording.getMicroseconds());
  if (recording.eventMicroseconds)
    os << fmt::format(", {:.2f} us by events", *recording.eventMicroseconds);
  os << (recording.isCounted ? ", on a clock that counts instructions and says nothing of speed\n"
                             : "\n");
  if (recording.launches.size() > 1)
    printLaunches(recording, os);
  llvm::MapVector<const void *, std::vector<const Launch *>> kernels;
  for (const Launch &launch : recording.launches)
    kernels[launch.marks.get()].push_back(&launch);
  for (const auto &launches : llvm::make_second_range(kernels))
    printKernel(launches, os);
}

} // namespace tritonc::profile
