#include "Report.h"

#include "llvm/ADT/MapVector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using llvm::StringRef;

namespace tritonc::emulator {

std::string describeThread(const Grid &grid, uint32_t cluster, Actor actor) {
  uint64_t block = uint64_t{cluster} * grid.clusterBlocks + actor / grid.blockThreads;
  return fmt::format("thread {} of block ({})", actor % grid.blockThreads,
                     fmt::join(grid.blockId(block), ", "));
}

std::string describeGlobal(const Grid &grid, uint64_t address) {
  constexpr uint64_t farAway = uint64_t{1} << 34;
  uint64_t least = farAway;
  std::string text = fmt::format("address {:#x}, which is near no buffer", address);
  for (const GlobalBuffer &buffer : grid.launch.buffers) {
    uint64_t offset = address - reinterpret_cast<uint64_t>(buffer.data);
    uint64_t distance = offset < buffer.bytes ? 0 : std::min(-offset, offset - buffer.bytes + 1);
    if (distance < least) {
      least = distance;
      text = fmt::format("offset {} of '{}', which has {} bytes", static_cast<int64_t>(offset),
                         buffer.name, buffer.bytes);
    }
  }
  return text;
}

std::string formatLine(const Site &site, StringRef severity, StringRef message) {
  std::string text = (site.positions.front() + ": " + severity + ": " + message).str();
  for (const std::string &caller : llvm::drop_begin(site.positions))
    text += "\n" + caller + ": note: called from here";
  return text;
}

std::string formatReport(const Thread &thread, StringRef severity, StringRef message,
                         const Note &note) {
  std::string text =
      formatLine(thread.site(), severity, (message + " (" + thread.describe() + ")").str());
  return note.site ? text + "\n" + formatLine(*note.site, "note", note.text) : text;
}

/// Such as "0-31, 64".
static std::string formatRanges(llvm::ArrayRef<unsigned> indices) {
  constexpr size_t mostRanges = 6;
  std::vector<std::string> ranges;
  while (!indices.empty() && ranges.size() < mostRanges) {
    size_t length = 1;
    while (length < indices.size() && indices[length] == indices[0] + length)
      ++length;
    ranges.push_back(length == 1 ? std::to_string(indices[0])
                                 : fmt::format("{}-{}", indices[0], indices[length - 1]));
    indices = indices.drop_front(length);
  }
  return fmt::format("{}{}", fmt::join(ranges, ", "), indices.empty() ? "" : ", ...");
}

static std::string formatWaits(const Block &block, const Site &headline) {
  llvm::MapVector<const Site *, std::vector<unsigned>> places;
  for (const Thread &thread : block.threads)
    places[thread.wait == Wait::Exited || !thread.instruction ? nullptr : &thread.site()].push_back(
        thread.index);
  std::string text;
  for (const auto &[site, indices] : places) {
    std::string who =
        fmt::format("threads {} of block ({})", formatRanges(indices), fmt::join(block.id, ", "));
    text += "\n" + (site ? formatLine(*site, "note", who + " wait at this " + site->name)
                         : headline.positions.back() + ": note: " + who + " have exited");
  }
  return text;
}

/// A thread whose warp has split around a collective instruction, if there is one.
static const Thread *findSplitWarp(const Block &block) {
  for (const Thread &thread : block.threads)
    if (thread.wait == Wait::Meeting && llvm::any_of(thread.warp(), [&](const Thread &other) {
          return other.wait != Wait::Signal &&
                 (other.wait == Wait::Exited || other.instruction != thread.instruction);
        }))
      return &thread;
  return nullptr;
}

static const Thread *findWaiting(const Cluster &cluster, Wait reason) {
  for (const Block &block : cluster.blocks)
    for (const Thread &thread : block.threads)
      if (thread.wait == reason)
        return &thread;
  return nullptr;
}

/// The thread that best shows why the cluster is stuck, and the reason.
static std::pair<const Thread *, std::string> diagnose(const Cluster &cluster) {
  if (cluster.spinner)
    return {cluster.spinner, "deadlock: this polls global memory that no running block changes"};
  for (const Block &block : cluster.blocks)
    if (const Thread *thread = findSplitWarp(block))
      return {thread, "divergent barrier: only part of a warp reaches this " + thread->site().name};
  if (const Thread *thread = findWaiting(cluster, Wait::Signal))
    return {thread, "deadlock: this " + thread->site().name + " never succeeds"};
  const Thread *thread = findWaiting(cluster, Wait::Barrier);
  if (!thread)
    thread = findWaiting(cluster, Wait::Meeting);
  if (thread->block->liveThreads < thread->block->threads.size())
    return {thread,
            "divergent barrier: some threads exit without reaching this " + thread->site().name};
  return {thread, "deadlock: too few threads reach this " + thread->site().name};
}

std::string formatDeadlock(const std::list<Cluster> &clusters) {
  const Cluster &cluster = clusters.front();
  auto [thread, reason] = diagnose(cluster);
  std::string text = formatLine(thread->site(), "error", reason);
  for (const Block &block : cluster.blocks)
    text += formatWaits(block, thread->site());
  return text;
}

} // namespace tritonc::emulator
