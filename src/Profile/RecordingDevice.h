#ifndef TRITONC_PROFILE_RECORDINGDEVICE_H
#define TRITONC_PROFILE_RECORDINGDEVICE_H

#include "Runtime/Device.h"

#include "tritonc/Launcher/Recording.h"

namespace tritonc::profile {

struct Sampling {
  uint32_t blocks = TRC_DEFAULT_BLOCKS;
  /// For each warp.
  uint32_t records = TRC_DEFAULT_RECORDS;
};

/// Runs the images of `instrument` on another device, and records the launches that are timed.
class RecordingDevice : public Device {
public:
  RecordingDevice(Device &inner, unsigned warpSize, Sampling sampling)
      : inner(inner), warpSize(warpSize), sampling(sampling) {
    info = inner.info;
  }

  /// The launches of the last `time`, as a saved recording. The next `time` must launch the same;
  /// it reuses their memory, and so has no allocation among them.
  llvm::Expected<std::string> takeRecording();

  llvm::Expected<uint64_t> allocate(llvm::StringRef name, size_t bytes) override {
    return inner.allocate(name, bytes);
  }
  void release(uint64_t address) override { inner.release(address); }
  llvm::Error upload(uint64_t to, const void *from, size_t bytes) override {
    return inner.upload(to, from, bytes);
  }
  llvm::Error download(void *to, uint64_t from, size_t bytes) override {
    return inner.download(to, from, bytes);
  }
  llvm::Error copy(uint64_t to, uint64_t from, size_t bytes) override {
    return inner.copy(to, from, bytes);
  }
  llvm::Error clear(uint64_t address, size_t bytes) override { return inner.clear(address, bytes); }
  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &entry,
                                                     LaunchFlags flags) override;
  llvm::Error synchronize() override { return inner.synchronize(); }
  llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) override;

private:
  class Kernel;
  struct Region {
    trc_recorded plan;
    std::string marks;
    uint64_t address = 0;
  };

  /// The values of a launch's last three parameters.
  llvm::Expected<std::array<int64_t, 3>> claim(const EntryPoint &entry, const HostValues &values,
                                               const std::string &marks);

  Device &inner;
  unsigned warpSize;
  Sampling sampling;
  std::vector<Region> regions;
  /// The next launch's region, while `time` runs.
  std::optional<size_t> next;
};

} // namespace tritonc::profile

#endif
