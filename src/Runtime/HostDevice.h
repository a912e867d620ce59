#ifndef TRITONC_RUNTIME_HOSTDEVICE_H
#define TRITONC_RUNTIME_HOSTDEVICE_H

#include "Emulator/Emulator.h"
#include "Runtime/Device.h"

#include "llvm/ADT/FunctionExtras.h"

namespace tritonc {

/// A device whose memory is this process's own, and whose launches end before they return. A
/// subclass supplies `load`.
class HostDevice : public Device {
public:
  ~HostDevice() override;

  llvm::Expected<uint64_t> allocate(llvm::StringRef name, size_t bytes) override;
  void release(uint64_t address) override;
  llvm::Error upload(uint64_t to, const void *from, size_t bytes) override;
  llvm::Error download(void *to, uint64_t from, size_t bytes) override;
  llvm::Error copy(uint64_t to, uint64_t from, size_t bytes) override;
  llvm::Error clear(uint64_t address, size_t bytes) override;
  llvm::Error synchronize() override { return llvm::Error::success(); }
  llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) override;

protected:
  /// A kernel whose launch is a call of `run`.
  static std::unique_ptr<DeviceKernel>
  makeKernel(llvm::unique_function<llvm::Error(const HostValues &)> run);

  std::vector<emulator::GlobalBuffer> buffers;
};

} // namespace tritonc

#endif
