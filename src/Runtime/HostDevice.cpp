#include "Runtime/HostDevice.h"

#include <chrono>
#include <cstring>

namespace tritonc {
namespace {

constexpr size_t alignment = 256;

void *toPointer(uint64_t address) { return reinterpret_cast<void *>(address); }

llvm::Error move(void *to, const void *from, size_t bytes) {
  if (bytes)
    std::memmove(to, from, bytes);
  return llvm::Error::success();
}

} // namespace

HostDevice::~HostDevice() {
  for (const emulator::GlobalBuffer &buffer : buffers)
    std::free(buffer.data);
}

llvm::Expected<uint64_t> HostDevice::allocate(llvm::StringRef name, size_t bytes) {
  // The gap keeps an access just past the end from landing in the next buffer.
  void *data = bytes > SIZE_MAX / 2
                   ? nullptr
                   : std::aligned_alloc(alignment, llvm::alignTo(bytes, alignment) + 4096);
  if (!data)
    return llvm::createStringError("no memory for the " + llvm::Twine(bytes) + " bytes of `" +
                                   name + "`");
  buffers.push_back({name.str(), data, bytes});
  return reinterpret_cast<uint64_t>(data);
}

void HostDevice::release(uint64_t address) {
  llvm::erase_if(buffers, [&](const auto &buffer) { return buffer.data == toPointer(address); });
  std::free(toPointer(address));
}

llvm::Error HostDevice::upload(uint64_t to, const void *from, size_t bytes) {
  return move(toPointer(to), from, bytes);
}

llvm::Error HostDevice::download(void *to, uint64_t from, size_t bytes) {
  return move(to, toPointer(from), bytes);
}

llvm::Error HostDevice::copy(uint64_t to, uint64_t from, size_t bytes) {
  return move(toPointer(to), toPointer(from), bytes);
}

llvm::Error HostDevice::clear(uint64_t address, size_t bytes) {
  std::memset(toPointer(address), 0, bytes);
  return llvm::Error::success();
}

llvm::Expected<double> HostDevice::time(llvm::function_ref<llvm::Error()> work) {
  auto start = std::chrono::steady_clock::now();
  if (llvm::Error error = work())
    return error;
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::unique_ptr<DeviceKernel>
HostDevice::makeKernel(llvm::unique_function<llvm::Error(const HostValues &)> run) {
  struct Kernel : DeviceKernel {
    llvm::Error launch(const HostValues &values) override { return body(values); }
    decltype(run) body;
  };
  auto kernel = std::make_unique<Kernel>();
  kernel->body = std::move(run);
  return kernel;
}

} // namespace tritonc
