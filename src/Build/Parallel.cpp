#include "Build/Parallel.h"

#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"

#include <atomic>
#include <vector>

namespace tritonc {
namespace {

std::atomic<int> spareThreads = 0;

bool claimThread() {
  int spare = spareThreads;
  while (spare > 0 && !spareThreads.compare_exchange_weak(spare, spare - 1)) {
  }
  return spare > 0;
}

} // namespace

void setJobLimit(unsigned jobs) {
  spareThreads = static_cast<int>(llvm::hardware_concurrency(jobs).compute_thread_count()) - 1;
}

void parallelFor(size_t count, llvm::function_ref<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  auto help = [&] {
    for (size_t index = next++; index < count; index = next++)
      work(index);
    ++spareThreads;
  };
  std::vector<llvm::thread> helpers;
  for (size_t index = next++; index < count; index = next++) {
    // Threads that came free since the last item join in now.
    while (next < count && helpers.size() + 1 < count && claimThread())
      helpers.emplace_back(std::optional(threadStackBytes), help);
    work(index);
  }
  for (llvm::thread &helper : helpers)
    helper.join();
}

} // namespace tritonc
