// What a host function costs the host, against the bare launches of its kernels, and what its
// kernel costs the device, against a build that has every hint. run.sh builds it.

#include "Example.h"
#include "functions.h"

#include <cuda.h>

#include <algorithm>
#include <chrono>

using namespace example;
using Work = std::function<void()>;

static void require(CUresult result) {
  if (result != CUDA_SUCCESS) {
    std::fprintf(stderr, "the driver gives error %d\n", result);
    std::exit(1);
  }
}

/// The launches of a call with their finished arguments, as a graph records them.
static Work recordLaunches(CUstream stream, const Work &call) {
  CUgraph graph = nullptr;
  require(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  call();
  require(cuStreamEndCapture(stream, &graph));
  size_t count = 0;
  require(cuGraphGetNodes(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  require(cuGraphGetNodes(graph, nodes.data(), &count));
  std::vector<CUDA_KERNEL_NODE_PARAMS> launches(count);
  for (size_t i = 0; i < count; ++i)
    require(cuGraphKernelNodeGetParams(nodes[i], &launches[i]));
  return [stream, launches] {
    CUlaunchAttribute dependent = {};
    dependent.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    dependent.value.programmaticStreamSerializationAllowed = 1;
    for (const CUDA_KERNEL_NODE_PARAMS &k : launches) {
      CUlaunchConfig config = {k.gridDimX,  k.gridDimY,       k.gridDimZ, k.blockDimX, k.blockDimY,
                               k.blockDimZ, k.sharedMemBytes, stream,     &dependent,  1};
      require(cuLaunchKernelEx(&config, k.func, k.kernelParams, k.extra));
    }
  };
}

/// A round is too short to fill the driver's queue, so the host never waits for the device.
static double timeRound(const Work &work) {
  constexpr int calls = 100;
  require(cuCtxSynchronize());
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i)
    work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         calls;
}

static void compareOnHost(const char *name, CUstream stream, const Work &call) {
  call();
  Work bare = recordLaunches(stream, call);
  double ofCall = 1e9, ofBare = 1e9;
  for (int round = 0; round < 200; ++round) {
    ofCall = std::min(ofCall, timeRound(call));
    ofBare = std::min(ofBare, timeRound(bare));
  }
  std::printf("%s on the host: %.0f ns, its bare launches %.0f ns, ratio %.3f\n", name, ofCall,
              ofBare, ofCall / ofBare);
}

struct Tensor {
  Tensor(std::vector<int64_t> sizes)
      : shape(std::move(sizes)), array(randomValues(shape[0] * (shape.size() > 1 ? shape[1] : 1))) {
  }

  std::vector<int64_t> shape;
  Array<Half> array;
  tritonc_tensor tensor = {
      array,   {}, static_cast<int32_t>(shape.size()), {TRITONC_FLOAT, 16, 1}, shape.data(),
      nullptr, 0};
};

int main() {
  auto *stream = static_cast<CUstream>(openDevice());
  Tensor x({1, 4096}), weight({4096}), y({1, 4096});
  compareOnHost("norm", stream,
                [&] { CHECK(norm(stream, &x.tensor, &weight.tensor, &y.tensor, nullptr, 0)); });

  Tensor input({64, 256}), scale({256}), matrix({256, 256}), output({64, 256});
  size_t bytes = 0;
  CHECK(layer_plan(&input.tensor, &scale.tensor, &matrix.tensor, &output.tensor, &bytes));
  Array<float> workspace(bytes / sizeof(float));
  compareOnHost("layer", stream, [&] {
    CHECK(layer(stream, &input.tensor, &scale.tensor, &matrix.tensor, &output.tensor, workspace,
                bytes));
  });

  constexpr int rows = 8192;
  Tensor from({rows, 4096}), to({rows, 4096});
  Work wrapped = [&] { CHECK(norm(stream, &from.tensor, &weight.tensor, &to.tensor, nullptr, 0)); };
  Work byHand = [&] {
    CHECK(hinted_grid(stream, rows, 1, 1, from.array, weight.array, to.array, 4096, 1e-6f));
  };
  wrapped();
  byHand();
  double ofWrapped = timeAsGraph(wrapped), ofHinted = timeAsGraph(byHand);
  std::printf("norm on the device: %.2f us, fully hinted %.2f us, ratio %.3f\n", ofWrapped,
              ofHinted, ofWrapped / ofHinted);
}
