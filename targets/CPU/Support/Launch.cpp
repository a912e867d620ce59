// Runs a grid of programs, on OpenMP's threads if the executable has them.
//
// Each thread owns a contiguous share of the grid, so that repeated launches find their data in the
// same cache, and takes from other shares once its own is done. A share is run in order, so a
// program may wait for any earlier one.

#include "Launch.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

// GCC's and LLVM's OpenMP libraries both define these.
extern "C" {
[[gnu::weak]] void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned); // NOLINT
[[gnu::weak]] int omp_get_num_threads();                                        // NOLINT
[[gnu::weak]] int omp_get_thread_num();                                         // NOLINT
}

namespace tritonc::cpu {
namespace {

constexpr uint64_t maxShares = 64;
constexpr uint64_t batchesPerShare = 16;
constexpr uint64_t stackScratchBytes = 16384;

std::atomic<bool> lacksMathLibrary;

struct Launch {
  ProgramFunction program;
  uint64_t scratchBytes;
  const int64_t *arguments;
  Place first;
  uint64_t count;
  std::atomic<Status> status = Status::Success;
  struct alignas(64) {
    std::atomic<uint64_t> taken = 0;
  } shares[maxShares] = {};
};

void runPrograms(Launch &launch, uint64_t begin, uint64_t end, char *scratch) {
  Place place = launch.first;
  auto &[id, grid] = place;
  id[0] = begin % grid[0];
  id[1] = begin / grid[0] % grid[1];
  id[2] = begin / grid[0] / grid[1];
  for (; begin < end; ++begin) {
    if (Status status = launch.program(launch.arguments, &place, scratch);
        status != Status::Success)
      launch.status = status;
    for (unsigned axis = 0; axis < 3 && ++id[axis] == grid[axis]; ++axis)
      id[axis] = 0;
  }
  // Streaming stores are not ordered by the end of the parallel region.
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

[[gnu::noinline]] void work(Launch &launch, uint64_t thread, uint64_t threads) {
  alignas(scratchAlignment) char small[stackScratchBytes];
  char *scratch = small;
  if (launch.scratchBytes > sizeof small)
    scratch = static_cast<char *>(std::aligned_alloc(scratchAlignment, launch.scratchBytes));
  if (!scratch) {
    launch.status = Status::OutOfResources;
    return;
  }

  uint64_t shares = std::min(threads, maxShares);
  uint64_t size = (launch.count + shares - 1) / shares;
  uint64_t batch = std::max<uint64_t>(launch.count / threads / batchesPerShare, 1);
  for (uint64_t turn = 0; turn < shares; ++turn) {
    uint64_t share = (thread + turn) % shares;
    uint64_t end = std::min((share + 1) * size, launch.count);
    while (launch.status == Status::Success) {
      uint64_t begin = share * size + launch.shares[share].taken.fetch_add(batch);
      if (begin >= end)
        break;
      runPrograms(launch, begin, std::min(begin + batch, end), scratch);
    }
  }
  if (scratch != small)
    std::free(scratch);
}

} // namespace

/// `programs` has a function for each instruction set.
extern "C" Status tritoncLaunch(const ProgramFunction *programs, uint64_t scratchBytes,
                                const int64_t *arguments, uint32_t x, uint32_t y, uint32_t z) {
  static std::atomic<int> instructionSet = -1;
  if (instructionSet < 0)
    instructionSet = static_cast<int>(detectInstructionSet());

  Launch launch{
      programs[instructionSet], scratchBytes, arguments, {{}, {x, y, z}}, uint64_t(x) * y * z};
  auto share = [](void *shared) {
    work(*static_cast<Launch *>(shared), omp_get_thread_num(), omp_get_num_threads());
  };
  if (launch.count > 1 && GOMP_parallel && omp_get_thread_num && omp_get_num_threads)
    GOMP_parallel(share, &launch, 0, 0);
  else
    work(launch, 0, 1);
  return lacksMathLibrary ? Status::OutOfResources : launch.status.load();
}

/// Finds a function of the C math library at first use, so that a program needs no `-lm`. Without
/// the library it gives null, and the launch fails.
extern "C" [[gnu::noinline]] void *tritoncFindMath(std::atomic<void *> *cache, const char *name) {
  void *function = *cache;
  if (function)
    return function;
  if (void *library = dlopen("libm.so.6", RTLD_LAZY))
    function = dlsym(library, name);
  if (!function)
    lacksMathLibrary = true;
  return *cache = function;
}

} // namespace tritonc::cpu
