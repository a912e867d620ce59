// Generated stubs on a real NVIDIA GPU, beside the CUDA runtime. The argument picks a scenario.

#include "kernels.h"

#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _Exit(1)))
#define OK(call)                                                                                   \
  do {                                                                                             \
    if (int status = (call))                                                                       \
      fprintf(stderr, "line %d: %s gave %d\n", __LINE__, #call, status), _Exit(1);                 \
  } while (false)

namespace {

template <typename T>
T *zeros(size_t count) {
  T *address = nullptr;
  OK(cudaMalloc(&address, count * sizeof(T)));
  OK(cudaMemset(address, 0, count * sizeof(T)));
  OK(cudaDeviceSynchronize());
  return address;
}

template <typename T>
std::vector<T> fetch(const T *address, size_t count) {
  std::vector<T> values(count);
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(values.data(), address, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

bool allEqual(const int32_t *address, size_t count, int32_t value) {
  return fetch(address, count) == std::vector<int32_t>(count, value);
}

void besideRuntime() {
  OK(increment_load());
  int32_t *x = zeros<int32_t>(1000);
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  // A new thread has no current context.
  for (cudaStream_t each : {cudaStream_t{}, cudaStreamPerThread, stream}) {
    std::thread([&] {
      OK(increment(each, x, 1000));
      OK(cudaStreamSynchronize(each));
    }).join();
  }
  EXPECT(allEqual(x, 1000, 3));
  OK(cudaDeviceReset());
  x = zeros<int32_t>(1000);
  OK(increment(nullptr, x + 1, 999));
  EXPECT(allEqual(x, 1, 0) && allEqual(x + 1, 999, 1));
}

void firstLaunchInGraph() {
  int32_t *x = zeros<int32_t>(4096);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(increment(stream, x, 4096));
  OK(increment_early(stream, x, 4096));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 5; ++i)
    OK(cudaGraphLaunch(executable, stream));
  EXPECT(allEqual(x, 4096, 10));
}

void arguments() {
  int64_t *integers = zeros<int64_t>(9);
  double *reals = zeros<double>(4);
  OK(scalars(nullptr, integers, reals, true, -128, 255, -32768, 65535, INT32_MIN, UINT32_MAX,
             INT64_MIN, UINT64_MAX, 1 + 3.f / 2048, -1 - 1.f / 256, 0.1f, 0.1));
  EXPECT((fetch(integers, 9) ==
          std::vector<int64_t>{1, -128, 255, -32768, 65535, INT32_MIN, UINT32_MAX, INT64_MIN, -1}));
  EXPECT((fetch(reals, 4) == std::vector<double>{1 + 1. / 512, -1, 0.1f, 0.1}));

  int32_t *out = zeros<int32_t>(1);
  OK(listed(nullptr, out, true, "gelu", 17));
  EXPECT(allEqual(out, 1, 1065));
  size_t bytes = staged_workspace_size(100);
  OK(staged(nullptr, out, 100, zeros<char>(bytes), bytes));
  EXPECT(allEqual(out, 1, 12));
}

void launchOptions() {
  const int n = 1 << 20;
  int32_t *x = zeros<int32_t>(n);
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  for (int i = 0; i < 200; ++i)
    OK(increment_early(stream, x, n));
  EXPECT(allEqual(x, n, 200));
  OK(rendezvous_grid(stream, 16, 1, 1, zeros<int32_t>(1), x));
  EXPECT(allEqual(x, 16, 16));
  EXPECT(rendezvous_grid(stream, n, 1, 1, x, x) == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

/// 100,000 launches from 16 threads over two contexts, in rounds with an unload between them.
void threads() {
  constexpr int rounds = 5, threadCount = 16, launches = 1250, n = 777;
  CUcontext contexts[2] = {};
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&contexts[0], 0));
#if CUDA_VERSION >= 13000
  OK(cuCtxCreate(&contexts[1], nullptr, 0, 0));
#else
  OK(cuCtxCreate(&contexts[1], 0, 0));
#endif
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::thread> workers;
    for (int number = 0; number < threadCount; ++number) {
      workers.emplace_back([context = contexts[number % 2]] {
        CUstream stream = nullptr;
        OK(cuCtxSetCurrent(context));
        OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        int32_t *x = zeros<int32_t>(n);
        for (int i = 0; i < launches; ++i)
          OK(increment(stream, x, n));
        EXPECT(allEqual(x, n, launches));
        OK(cuStreamDestroy(stream));
      });
    }
    for (std::thread &worker : workers)
      worker.join();
    OK(increment_unload());
    if (round % 2)
      OK(increment_load());
  }
}

/// Prints the host's time for a launch, through a stub and bare. A measurement, not a test.
void launchCost(const char *fatbin, const char *symbol) {
  int32_t *x = zeros<int32_t>(256);
  int64_t n = 256;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUstream stream = nullptr;
  OK(cuModuleLoad(&module, fatbin));
  OK(cuModuleGetFunction(&function, module, symbol));
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  void *parameters[] = {&x, &n};
  auto time = [&](auto launch) {
    // Few enough that the driver's queue does not fill.
    constexpr int batch = 200;
    OK(cuStreamSynchronize(stream));
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i)
      OK(launch());
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           batch;
  };
  std::vector<double> stub, bare;
  for (int sample = 0; sample < 301; ++sample) {
    stub.push_back(time([&] { return increment(stream, x, n); }));
    bare.push_back(time([&] {
      return cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, stream, parameters, nullptr);
    }));
  }
  EXPECT(allEqual(x, n, 2 * 301 * 200));
  std::sort(stub.begin(), stub.end());
  std::sort(bare.begin(), bare.end());
  printf("launch cost (medians): stub %.3f us, bare cuLaunchKernel %.3f us, ratio %.3f\n",
         stub[150], bare[150], stub[150] / bare[150]);
}

} // namespace

int main(int argc, char **argv) {
  const std::map<std::string, void (*)()> scenarios = {
      {"beside_runtime", besideRuntime},
      {"first_launch_in_graph", firstLaunchInGraph},
      {"arguments", arguments},
      {"launch_options", launchOptions},
      {"threads", threads}};
  if (argc == 4)
    launchCost(argv[2], argv[3]);
  else
    scenarios.at(argv[1])();
}
