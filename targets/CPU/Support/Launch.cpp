// Runs a grid of programs, on OpenMP's threads if the executable has them.
//
// Each thread owns a contiguous share of the grid, so that repeated launches find their data in the
// same cache, and takes from other shares once its own is done. A share is run in order, so a
// program may wait for any earlier one. In a cooperative launch it may wait for any other, so there
// each program has a thread of its own.

#include "Launch.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

// GCC's and LLVM's OpenMP libraries both define these.
extern "C" {
[[gnu::weak]] void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned); // NOLINT
[[gnu::weak]] int omp_get_num_threads();                                        // NOLINT
[[gnu::weak]] int omp_get_thread_num();                                         // NOLINT
[[gnu::weak]] int omp_get_max_threads();                                        // NOLINT
// glibc's word that the process, and those that it was forked from, never started a thread.
[[gnu::weak]] extern char __libc_single_threaded; // NOLINT
}

namespace tritonc::cpu {
namespace {

constexpr uint64_t maxShares = 64;
constexpr uint64_t batchesPerShare = 16;
constexpr uint64_t stackScratchBytes = 16384;

std::atomic<bool> lacksMathLibrary;
/// The process in which OpenMP's threads are known to be alive, or -1. It is 0 if tritonc itself
/// runs the code.
std::atomic<pid_t> homeProcess;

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

void workInParallel(Launch &launch, unsigned threads) {
  auto share = [](void *shared) {
    work(*static_cast<Launch *>(shared), omp_get_thread_num(), omp_get_num_threads());
  };
  GOMP_parallel(share, &launch, threads, 0);
}

/// GCC's OpenMP keeps a pool for each thread that uses it. After a fork the pool's threads are
/// gone, and it would wait for them forever.
bool mayHaveLostPool() {
  pid_t process = getpid();
  if (homeProcess == 0 || homeProcess == process)
    return false;
  if (!&__libc_single_threaded || !__libc_single_threaded)
    return true;
  homeProcess = process;
  return false;
}

/// Whether Linux says that the process was forked and has not executed a program since.
bool isForked() {
  constexpr unsigned flagsField = 7, forkedWithoutExec = 0x40;
  char text[256];
  int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  ssize_t size = read(file, text, sizeof text);
  close(file);
  // Fields count from the last bracket, which closes the program's name.
  unsigned field = 0, flags = 0;
  for (ssize_t at = 0; at < size; ++at) {
    if (text[at] == ')')
      field = flags = 0;
    else if (text[at] == ' ')
      ++field;
    else if (field == flagsField)
      flags = 10 * flags + (text[at] - '0');
  }
  return flags & forkedWithoutExec;
}

/// A new thread gets a new pool.
void workFromNewThread(Launch &launch) {
  struct Request {
    Launch &launch;
    int threads;
  } request{launch, omp_get_max_threads()};
  auto lead = [](void *shared) -> void * {
    auto &[launch, threads] = *static_cast<Request *>(shared);
    workInParallel(launch, threads);
    return nullptr;
  };
  if (pthread_t leader; pthread_create(&leader, nullptr, lead, &request) == 0)
    pthread_join(leader, nullptr);
  else
    work(launch, 0, 1);
}

/// The threads of a cooperative launch. None starts its program until all of them exist.
struct Team {
  Launch &launch;
  char *scratch;
  std::atomic<uint64_t> members = 0;
  std::atomic<bool> isComplete = false;
};

void *workInTeam(void *shared) {
  Team &team = *static_cast<Team *>(shared);
  uint64_t program = team.members++;
  while (!team.isComplete)
    sched_yield();
  if (team.launch.status != Status::OutOfResources)
    runPrograms(team.launch, program, program + 1,
                team.scratch + program * team.launch.scratchBytes);
  return nullptr;
}

Launch prepare(const ProgramFunction *programs, unsigned (*detectLevel)(), uint64_t scratchBytes,
               const int64_t *arguments, Place first) {
  static std::atomic<int> instructionSet = -1;
  if (instructionSet < 0)
    instructionSet = static_cast<int>(detectLevel());
  return {programs[instructionSet], scratchBytes, arguments, first,
          uint64_t(first.grid[0]) * first.grid[1] * first.grid[2]};
}

Status outcomeOf(const Launch &launch) {
  return lacksMathLibrary ? Status::OutOfResources : launch.status.load();
}

} // namespace

/// Runs when the object is loaded, since the program may use OpenMP and fork before any launch. A
/// shared library may also be loaded after the fork.
extern "C" void tritoncNoteProcess() { homeProcess = isForked() ? -1 : getpid(); }

extern "C" unsigned tritoncDetectX86() { return detectX86Level(); }

extern "C" unsigned tritoncDetectAArch64() {
  // Linux's bits for atomics, for scalar and vector f16 arithmetic, and for `sdot`.
  constexpr uint64_t wanted = 1 << 8 | 1 << 9 | 1 << 10 | 1 << 20;
  return (getauxval(AT_HWCAP) & wanted) == wanted;
}

/// `programs` has a function for each instruction set.
extern "C" Status tritoncLaunch(const ProgramFunction *programs, unsigned (*detectLevel)(),
                                uint64_t scratchBytes, const int64_t *arguments, uint32_t x,
                                uint32_t y, uint32_t z) {
  Launch launch = prepare(programs, detectLevel, scratchBytes, arguments, {{}, {x, y, z}});
  bool hasOpenMp =
      GOMP_parallel && omp_get_thread_num && omp_get_num_threads && omp_get_max_threads;
  if (launch.count <= 1 || !hasOpenMp)
    work(launch, 0, 1);
  else if (mayHaveLostPool())
    workFromNewThread(launch);
  else
    workInParallel(launch, 0);
  return outcomeOf(launch);
}

extern "C" Status tritoncLaunchCooperative(const ProgramFunction *programs,
                                           unsigned (*detectLevel)(), uint64_t scratchBytes,
                                           const int64_t *arguments, uint32_t x, uint32_t y,
                                           uint32_t z) {
  Launch launch = prepare(programs, detectLevel, scratchBytes, arguments, {{}, {x, y, z}});
  if (std::max<uint64_t>({x, y, z, launch.count}) > maxCooperativePrograms)
    return Status::GridTooLarge;
  Team team{launch,
            static_cast<char *>(std::aligned_alloc(scratchAlignment, launch.count * scratchBytes))};
  pthread_t threads[maxCooperativePrograms];
  uint64_t started = 0;
  while (team.scratch && started < launch.count &&
         pthread_create(&threads[started], nullptr, workInTeam, &team) == 0)
    ++started;
  if (started < launch.count)
    launch.status = Status::OutOfResources;
  team.isComplete = true;
  for (uint64_t thread = 0; thread < started; ++thread)
    pthread_join(threads[thread], nullptr);
  std::free(team.scratch);
  return outcomeOf(launch);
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
