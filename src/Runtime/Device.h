#ifndef TRITONC_RUNTIME_DEVICE_H
#define TRITONC_RUNTIME_DEVICE_H

#include "Diagnostics/Diagnostics.h"
#include "Plan/LaunchPlan.h"

namespace tritonc {

struct DeviceInfo {
  /// For people: "NVIDIA H100 80GB HBM3".
  std::string name;
  /// The name of the `CodeGenerator` whose images it loads: "sm_90", "emulate:sm_90".
  std::string target;
  int64_t multiprocessors = 1;
  /// The most that a block may have. An entry point that needs more cannot run.
  uint32_t sharedBytes = UINT32_MAX;
  /// The rest is 0 where it is unknown.
  uint64_t cacheBytes = 0;
  double clockHertz = 0;
  double memoryBytesPerSecond = 0;
};

/// An entry point that is ready to launch. It must not outlive its device.
class DeviceKernel {
public:
  virtual ~DeviceKernel() = default;
  /// Starts the kernel on the logical grid of `values`, whose `multiprocessors` must be the
  /// device's. The caller has checked the guard. Launches run in order.
  virtual llvm::Error launch(const HostValues &values) = 0;
};

/// Something that runs kernels, for `run`, `tune` and `bench`. One thread at a time may use it.
/// Memory that is not released goes with the device.
class Device {
public:
  virtual ~Device() = default;

  DeviceInfo info;

  /// The address is aligned to 256 bytes. `name` appears in reports of a bad access.
  virtual llvm::Expected<uint64_t> allocate(llvm::StringRef name, size_t bytes) = 0;
  virtual void release(uint64_t address) = 0;
  /// These take their turn among the launches.
  virtual llvm::Error upload(uint64_t to, const void *from, size_t bytes) = 0;
  virtual llvm::Error download(void *to, uint64_t from, size_t bytes) = 0;
  virtual llvm::Error copy(uint64_t to, uint64_t from, size_t bytes) = 0;
  virtual llvm::Error clear(uint64_t address, size_t bytes) = 0;

  /// `image` is the `binary` of an `Image` that holds the entry point.
  virtual llvm::Expected<std::unique_ptr<DeviceKernel>>
  load(llvm::StringRef image, const EntryPoint &entry, LaunchFlags flags = {}) = 0;
  /// Waits for all launches, and reports a fault in any.
  virtual llvm::Error synchronize() = 0;
  /// The seconds that the device spends on what `work` starts. Waits for it.
  virtual llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) = 0;
};

struct DeviceOptions {
  /// Where the interpreter finds the kernel's source and reports its faults.
  const SourceManager &sources;
  DiagnosticEngine &diagnostics;
  /// Picks the order in which the emulator runs warps.
  uint64_t seed = 0;
  /// Whether the emulator only warns of a read of memory that nothing wrote.
  bool allowsUnwritten = false;
};

/// Opens what `--device` names: "interpreter", "emulate:TARGET", "cpu", "cuda" or "hip".
llvm::Expected<std::unique_ptr<Device>> openDevice(llvm::StringRef name,
                                                   const DeviceOptions &options);

/// A kernel's fault, whose text is whole `file:line:column: error:` lines to print as they are. The
/// text is empty if the fault went to `DeviceOptions::diagnostics`.
class KernelFault : public llvm::ErrorInfo<KernelFault, llvm::StringError> {
public:
  static char ID; // NOLINT(readability-identifier-naming): LLVM's name.
  explicit KernelFault(const llvm::Twine &text) : ErrorInfo(text, llvm::inconvertibleErrorCode()) {}
};

} // namespace tritonc

#endif
