#ifndef LLM_TENSOR_H
#define LLM_TENSOR_H

#include "Checkpoint.h"
#include "Example.h"
#include "model.h"

#include <memory>
#include <numeric>

namespace llm {

/// A contiguous tensor on the device, which passes to a host function. An empty one is None.
class Tensor {
public:
  /// Keeps the memory if that is large enough, so a step that has run once can be recorded.
  void resize(Shape newShape, int code, int bits) {
    shape = std::move(newShape);
    size_t bytes = getCount() * bits / 8;
    if (!memory || memory->bytes < bytes)
      memory = std::make_unique<example::Buffer>(std::max<size_t>(bytes, 1));
    view.data = memory->address;
    view.dtype = {static_cast<uint8_t>(code), static_cast<uint8_t>(bits), 1};
    view.ndim = static_cast<int32_t>(shape.size());
    view.shape = shape.data();
  }

  void reshape(Shape newShape) { resize(std::move(newShape), view.dtype.code, view.dtype.bits); }

  /// For `int32_t` or `float`. The last axis has `columns`, or is the only one.
  template <typename Element>
  void write(const std::vector<Element> &values, int64_t columns = 0) {
    auto count = static_cast<int64_t>(values.size());
    resize(columns ? Shape{count / columns, columns} : Shape{count},
           std::is_integral_v<Element> ? TRITONC_INT : TRITONC_FLOAT, 32);
    memory->copyFrom(values.data(), values.size() * sizeof(Element));
  }

  template <typename Element>
  std::vector<Element> read() const {
    std::vector<Element> values(memory->bytes / sizeof(Element));
    memory->copyTo(values.data());
    values.resize(getCount());
    return values;
  }

  int64_t getRows() const { return shape[0]; }
  const example::Buffer &getMemory() const { return *memory; }
  operator const tritonc_tensor *() const { return memory ? &view : nullptr; }

private:
  size_t getCount() const {
    return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies());
  }

  Shape shape;
  std::unique_ptr<example::Buffer> memory;
  tritonc_tensor view = {};
};

} // namespace llm

#endif
