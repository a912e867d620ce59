#include "Build/TimeReport.h"

#include "llvm/Support/raw_ostream.h"

#include <fmt/format.h>

namespace tritonc {

void TimeReport::add(llvm::StringRef stage, Clock::duration time) {
  std::scoped_lock lock(mutex);
  totals[stage].time += time;
  ++totals[stage].calls;
}

void TimeReport::print(llvm::raw_ostream &os) const {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  std::scoped_lock lock(mutex);
  os << fmt::format("{:<24}{:>10}{:>8}\n", "stage", "ms", "calls");
  for (const auto &[stage, total] : totals)
    os << fmt::format("{:<24}{:>10.1f}{:>8}\n", stage.str(), Milliseconds(total.time).count(),
                      total.calls);
  os << fmt::format("{:<24}{:>10.1f}\n", "elapsed", Milliseconds(Clock::now() - start).count());
}

} // namespace tritonc
