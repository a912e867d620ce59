#ifndef TRITONC_BUILD_TIMEREPORT_H
#define TRITONC_BUILD_TIMEREPORT_H

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringRef.h"

#include <chrono>
#include <mutex>

namespace tritonc {

/// The time spent in each stage, summed over threads, for `--time-report`.
class TimeReport {
public:
  using Clock = std::chrono::steady_clock;

  /// Runs `work` and adds its time to `stage`.
  template <typename Work>
  auto measure(llvm::StringLiteral stage, Work &&work) {
    Clock::time_point begin = Clock::now();
    auto result = work();
    add(stage, Clock::now() - begin);
    return result;
  }
  void print(llvm::raw_ostream &os) const;

private:
  struct Total {
    Clock::duration time{};
    unsigned calls = 0;
  };

  void add(llvm::StringRef stage, Clock::duration time);

  Clock::time_point start = Clock::now();
  mutable std::mutex mutex;
  llvm::MapVector<llvm::StringRef, Total> totals;
};

} // namespace tritonc

#endif
