#ifndef EXAMPLE_H
#define EXAMPLE_H

// What the examples share: device memory, test data and reference results. None of it is part of
// tritonc. A real program would use cudaMalloc or hipMalloc; these open the driver at run time, so
// that they build with no toolkit.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

/// Exits with a message if a launch fails.
#define CHECK(call)                                                                                \
  do {                                                                                             \
    if (tritonc_status status = (call)) {                                                          \
      std::fprintf(stderr, "%s: %s\n", #call, tritonc_status_string(status));                      \
      std::exit(1);                                                                                \
    }                                                                                              \
  } while (false)

namespace example {

using Values = std::vector<float>;

#ifdef TRITONC_BACKEND
constexpr bool builtForCpu = true;
#else
constexpr bool builtForCpu = false;
#endif

/// Says which device is used, and returns a stream of it. With no GPU, exits with status 77.
void *openDevice(bool cpu = builtForCpu);

/// What `work` launches on the stream, recorded once. On the CPU each run calls `work`.
class Graph {
public:
  explicit Graph(std::function<void()> work);
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;
  ~Graph();

  void run() const;

private:
  std::function<void()> work;
  void *graph = nullptr, *executable = nullptr;
};

/// Records what `work` launches on the stream as a graph, and runs the graph `times` times.
void runAsGraph(int times, const std::function<void()> &work);

/// The microseconds of one run of such a graph: the best of five rounds of 100, or on the CPU of 1.
double timeAsGraph(const std::function<void()> &work);

/// Device memory.
class Buffer {
public:
  explicit Buffer(size_t bytes);
  Buffer(const void *contents, size_t bytes);
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer();

  /// Waits for every launch first.
  void copyTo(void *host) const;
  /// Comes after every earlier launch.
  void copyFrom(const void *host, size_t count, size_t offset = 0) const;

  void *address = nullptr;
  size_t bytes;
};

struct Half {
  Half(float value = 0);
  operator float() const;

  uint16_t bits;
};

/// An array on the device, which passes to a launch as a pointer.
template <typename Element>
class Array {
public:
  /// An output. It starts as a value that no check accepts.
  explicit Array(size_t count) : Array(Values(count, 60000)) {}
  explicit Array(const Values &values)
      : buffer(std::vector<Element>(values.begin(), values.end()).data(),
               values.size() * sizeof(Element)) {}

  operator Element *() const { return static_cast<Element *>(buffer.address); }
  Values read() const {
    std::vector<Element> elements(buffer.bytes / sizeof(Element));
    buffer.copyTo(elements.data());
    return Values(elements.begin(), elements.end());
  }

private:
  Buffer buffer;
};

/// Uniform in [-scale, scale], and exact in fp16.
Values randomValues(size_t count, float scale = 1);

/// a[m, k] times b[k, n].
Values multiply(const Values &a, const Values &b, size_t k);
/// Of each row of `width` values.
Values softmaxRows(Values rows, size_t width);
/// softmax(scale * q @ k.T) @ v for each head of [heads, length, dim], with a causal mask.
Values causalAttention(const Values &q, const Values &k, const Values &v, size_t length, size_t dim,
                       float scale);

/// Prints the outcome. Exits with status 1 unless each error is within tolerance * (1 +
/// |expected|).
void expectClose(const char *name, const Values &got, const Values &expected, float tolerance);

} // namespace example

#endif
