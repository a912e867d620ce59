#include "Example.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <dlfcn.h>

namespace example {
namespace {

/// Null for the CPU.
void *driver = nullptr;
bool isHip = false;
void *stream = nullptr;

/// CUDA's driver and HIP take the same arguments under different names.
template <typename... Arguments>
int tryCall(const char *cuda, const char *hip, Arguments... arguments) {
  auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, isHip ? hip : cuda));
  return function ? function(arguments...) : -1;
}

template <typename... Arguments>
void call(const char *cuda, const char *hip, Arguments... arguments) {
  if (int error = tryCall(cuda, hip, arguments...)) {
    std::fprintf(stderr, "%s failed with error %d\n", isHip ? hip : cuda, error);
    std::exit(1);
  }
}

bool openDriver(const char *library, bool hip) {
  driver = dlopen(library, RTLD_NOW);
  isHip = hip;
  return driver && tryCall("cuInit", "hipInit", 0U) == 0;
}

void synchronize() { call("cuCtxSynchronize", "hipDeviceSynchronize"); }

} // namespace

void *openDevice(bool cpu) {
  if (cpu) {
    std::puts("Running on the CPU");
    return nullptr;
  }
  if (!openDriver("libcuda.so.1", false) && !openDriver("libamdhip64.so", true)) {
    std::puts("Skipped: there is no GPU");
    std::exit(77);
  }
  if (void *context = nullptr; !isHip) {
    call("cuDevicePrimaryCtxRetain", "", &context, 0);
    call("cuCtxSetCurrent", "", context);
  }
  char name[256] = "";
  call("cuDeviceGetName", "hipDeviceGetName", &name[0], 255, 0);
  std::printf("Running on the GPU: %s\n", name);
  call("cuStreamCreate", "hipStreamCreateWithFlags", &stream, 0U);
  return stream;
}

Graph::Graph(std::function<void()> work) : work(std::move(work)) {
  if (!driver)
    return;
  call("cuStreamBeginCapture_v2", "hipStreamBeginCapture", stream, 0);
  this->work();
  call("cuStreamEndCapture", "hipStreamEndCapture", stream, &graph);
  call("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags", &executable, graph, 0ULL);
}

Graph::~Graph() {
  if (!driver)
    return;
  synchronize();
  call("cuGraphExecDestroy", "hipGraphExecDestroy", executable);
  call("cuGraphDestroy", "hipGraphDestroy", graph);
}

void Graph::run() const {
  if (driver)
    call("cuGraphLaunch", "hipGraphLaunch", executable, stream);
  else
    work();
}

void runAsGraph(int times, const std::function<void()> &work) {
  Graph graph(work);
  for (int i = 0; i < times; ++i)
    graph.run();
}

double timeAsGraph(const std::function<void()> &work) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  Graph graph(work);
  int runs = driver ? 100 : 1;
  Microseconds best = Microseconds::max();
  for (int round = 0; round < 5; ++round) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < runs; ++i)
      graph.run();
    if (driver)
      synchronize();
    best = std::min<Microseconds>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / runs;
}

/// As on a GPU, and as a workspace needs.
constexpr std::align_val_t alignment{256};

Buffer::Buffer(size_t bytes) : bytes(bytes) {
  if (driver)
    call("cuMemAlloc_v2", "hipMalloc", &address, bytes);
  else
    address = operator new(bytes, alignment);
}

Buffer::Buffer(const void *contents, size_t bytes) : Buffer(bytes) { copyFrom(contents, bytes); }

Buffer::~Buffer() {
  if (driver)
    call("cuMemFree_v2", "hipFree", address);
  else
    operator delete(address, alignment);
}

void Buffer::copyTo(void *host) const {
  if (!driver) {
    std::memcpy(host, address, bytes);
    return;
  }
  synchronize();
  call("cuMemcpyDtoH_v2", "hipMemcpyDtoH", host, address, bytes);
}

void Buffer::copyFrom(const void *host, size_t count, size_t offset) const {
  void *target = static_cast<char *>(address) + offset;
  if (driver)
    call("cuMemcpyHtoD_v2", "hipMemcpyHtoD", target, host, count);
  else
    std::memcpy(target, host, count);
}

} // namespace example
