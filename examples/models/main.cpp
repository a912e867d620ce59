// Runs a model that export.py has saved, with no Python and no libtorch, and compares its result
// with PyTorch's:
//
//   models FOLDER LENGTH...

#include "Example.h"
#include "output_code.h"

#include <cmath>
#include <cstring>
#include <deque>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>

using namespace example;

[[noreturn]] static void fail(const std::string &message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(1);
}

/// A contiguous tensor on the device, from a line such as `weight3.bin 2 16 768 768`: its file,
/// DLPack's code for its type, its bits and its sizes.
struct Tensor {
  Tensor(const std::string &folder, const std::string &line) {
    std::istringstream words(line);
    std::string name;
    int code = 0, bits = 0;
    words >> name >> code >> bits;
    size_t bytes = bits / 8;
    for (int64_t size = 0; words >> size; bytes *= size)
      shape.push_back(size);
    contents.resize(bytes);
    if (!std::ifstream(folder + "/" + name, std::ios::binary)
             .read(contents.data(), static_cast<std::streamsize>(bytes)))
      fail("cannot read " + folder + "/" + name);
    memory.emplace(contents.data(), bytes);
    tensor.data = memory->address;
    tensor.ndim = static_cast<int32_t>(shape.size());
    tensor.dtype = {static_cast<uint8_t>(code), static_cast<uint8_t>(bits), 1};
    tensor.shape = shape.data();
  }

  std::vector<int64_t> shape;
  std::string contents;
  std::optional<Buffer> memory;
  tritonc_tensor tensor = {};
};

/// `call` takes the graph's inputs in Inductor's order, so its parameters differ with the model.
/// This gives each the next value of its type.
class Arguments {
public:
  template <typename... Parameters>
  void pass(tritonc_status (*function)(Parameters...)) {
    taken = pointers = 0;
    // Braces evaluate from left to right.
    if (std::apply(function, std::tuple<Parameters...>{next(Type<Parameters>())...}) != 0)
      fail(call_error());
  }

  void *stream = nullptr;
  int64_t length = 0;
  std::deque<Tensor> tensors;
  tritonc_tensor result = {};
  void *workspace = nullptr;
  size_t workspaceBytes = 0;

private:
  template <typename>
  struct Type {};

  int64_t next(Type<int64_t>) const { return length; }
  const tritonc_tensor *next(Type<const tritonc_tensor *>) { return &tensors.at(taken++).tensor; }
  tritonc_tensor *next(Type<tritonc_tensor *>) { return &result; }
  void *next(Type<void *>) { return pointers++ ? workspace : stream; }
  size_t next(Type<size_t>) const { return workspaceBytes; }
  size_t *next(Type<size_t *>) { return &workspaceBytes; }

  size_t taken = 0, pointers = 0;
};

static Values decode(const std::string &bytes, const tritonc_tensor &type) {
  Values values(bytes.size() / (type.dtype.bits / 8));
  if (type.dtype.bits == 32)
    return std::memcpy(values.data(), bytes.data(), bytes.size()), values;
  Values table(1 << 16);
  Half half;
  for (uint32_t bits = 0; bits < table.size(); ++bits) {
    half.bits = static_cast<uint16_t>(bits);
    table[bits] = half;
    if (uint32_t widened = bits << 16; type.dtype.code == TRITONC_BFLOAT)
      std::memcpy(&table[bits], &widened, sizeof widened);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&half.bits, &bytes[2 * i], 2);
    values[i] = table[half.bits];
  }
  return values;
}

/// The largest difference, over the size of its element and that of a typical one.
static double findError(const Values &got, const Values &expected) {
  double typical = 0, worst = 0;
  for (float value : expected)
    typical += std::abs(value) / static_cast<double>(expected.size());
  for (size_t i = 0; i < got.size(); ++i) {
    double error = std::abs(got[i] - expected[i]) / (std::abs(expected[i]) + typical);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

static bool run(void *stream, const std::string &folder, const std::string &length) {
  Arguments arguments;
  arguments.stream = stream;
  arguments.length = std::atoll(length.c_str());
  std::ifstream index(folder + "/" + length + ".txt");
  for (std::string line; std::getline(index, line);)
    arguments.tensors.emplace_back(folder, line);
  if (arguments.tensors.empty())
    fail(folder + " has no input of length " + length);
  const Tensor &expected = arguments.tensors.back();

  std::vector<int64_t> shape(expected.shape.size());
  arguments.result.shape = shape.data();
  arguments.pass(call_plan);
  if (shape != expected.shape)
    fail("the result has another shape than PyTorch's");
  std::string got(expected.contents.size(), '\xff');
  Buffer result(got.data(), got.size());
  Array<float> workspace(arguments.workspaceBytes / sizeof(float) + 1);
  arguments.result.data = result.address;
  arguments.workspace = workspace;
  arguments.pass(call);

  result.copyTo(got.data());
  double error =
      findError(decode(got, expected.tensor), decode(expected.contents, expected.tensor));
  bool matches = error < (expected.tensor.dtype.bits == 32 ? 1e-4 : 2e-2);
  std::printf("%s tokens: %s PyTorch (error %.1e), %.1f us\n", length.c_str(),
              matches ? "matches" : "DIFFERS FROM", error,
              timeAsGraph([&] { arguments.pass(call); }));
  return matches;
}

int main(int count, char **words) {
  if (count < 3)
    fail("usage: models FOLDER LENGTH...");
  void *stream = openDevice();
  bool allMatch = true;
  for (int i = 2; i < count; ++i)
    allMatch &= run(stream, words[1], words[i]);
  return allMatch ? 0 : 1;
}
