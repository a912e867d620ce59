#ifndef TRITONC_PROFILE_RECORDING_H
#define TRITONC_PROFILE_RECORDING_H

// A recording, decoded. Times within a track are cycles from its start.

#include "Plan/Marks.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace tritonc::profile {

struct Span {
  unsigned mark = 0;
  uint64_t begin = 0, end = 0;
};

/// What one warp did.
struct Track {
  uint64_t block = 0;
  unsigned warp = 0;
  /// The mark of the first partition that it entered, or 0.
  unsigned partition = 0;
  uint64_t startNanoseconds = 0, endNanoseconds = 0;
  uint64_t cycles = 0;
  /// Those that it needed. If some had no room, its spans end early.
  uint32_t records = 0;
  /// They nest, and each follows the one that it lies in. The first is the kernel's.
  std::vector<Span> spans;
  /// The innermost mark at each time.
  std::vector<Span> stretches;
  std::vector<Span> events;

  /// From `origin`, on the device's timer.
  double toNanoseconds(uint64_t cycle, uint64_t origin) const;
};

struct Launch {
  /// Launches of one entry point share them.
  std::shared_ptr<const std::vector<Mark>> marks;
  uint64_t blocks = 0;
  unsigned warps = 0;
  uint32_t capacity = 0;
  uint64_t startNanoseconds = 0, endNanoseconds = 0;
  /// In the order of blocks and warps, without the warps that idle outside every partition's work.
  std::vector<Track> tracks;

  const std::string &getName() const { return marks->front().name; }
  double getMicroseconds() const {
    return static_cast<double>(endNanoseconds - startNanoseconds) / 1e3;
  }
};

/// One problem, or all that a program has saved.
struct Recording {
  std::string title;
  /// In the order of their starts.
  std::vector<Launch> launches;
  uint64_t missedLaunches = 0;
  /// By the device's events, if it was timed so.
  std::optional<double> eventMicroseconds = {};
  /// Its clocks are the emulator's.
  bool isCounted = false;

  uint64_t getStart() const { return launches.empty() ? 0 : launches.front().startNanoseconds; }
  /// From the first start to the last end.
  double getMicroseconds() const;
};

bool isRecording(llvm::StringRef bytes);
/// Nothing if it is damaged.
std::optional<Recording> decode(llvm::StringRef bytes);

/// "matmul.tri:38", or nothing.
std::string describePlace(const Mark &mark);

} // namespace tritonc::profile

#endif
