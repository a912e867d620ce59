#include "Profile/RecordingDevice.h"

#include "Profile/Instrument.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tritonc::profile {

class RecordingDevice::Kernel : public DeviceKernel {
public:
  Kernel(RecordingDevice &device, llvm::StringRef code, EntryPoint entry, LaunchFlags flags)
      : device(device), image(code), entry(std::move(entry)), flags(flags),
        marks(takeMarks(image)[this->entry.symbol]) {}

  llvm::Error launch(const HostValues &given) override {
    // The recording's parameters become arguments, after however many a launch turns out to have.
    if (!loaded) {
      first = given.arguments.size();
      for (auto [number, parameter] :
           llvm::enumerate(llvm::MutableArrayRef(entry.parameters).take_back(3)))
        std::get<ComputedArgument>(parameter).value = HostExpr::argument(first + number);
      if (llvm::Error error = device.inner.load(image, entry, flags).moveInto(loaded))
        return error;
    }
    llvm::Expected<std::array<int64_t, 3>> recording = device.claim(entry, given, marks);
    if (!recording)
      return recording.takeError();
    HostValues values = given;
    values.arguments.resize(first);
    llvm::append_range(values.arguments, *recording);
    return loaded->launch(values);
  }

private:
  RecordingDevice &device;
  std::string image;
  EntryPoint entry;
  LaunchFlags flags;
  std::string marks;
  std::unique_ptr<DeviceKernel> loaded;
  size_t first = 0;
};

llvm::Expected<std::unique_ptr<DeviceKernel>>
RecordingDevice::load(llvm::StringRef image, const EntryPoint &entry, LaunchFlags flags) {
  return std::make_unique<Kernel>(*this, image, entry, flags);
}

llvm::Expected<std::array<int64_t, 3>> RecordingDevice::claim(const EntryPoint &entry,
                                                              const HostValues &values,
                                                              const std::string &marks) {
  uint64_t blocks = 1;
  for (const HostExpr &side : entry.grid)
    blocks *= side.evaluate(values);
  if (!next || blocks == 0)
    return std::array<int64_t, 3>{0, 1, 0};
  if (*next == regions.size()) {
    Region region{trc_plan_recording(blocks, entry.blockThreads / warpSize, sampling.blocks,
                                     sampling.records),
                  marks};
    region.plan.marks_bytes = marks.size();
    size_t bytes = trc_recording_bytes(&region.plan);
    if (llvm::Error error = allocate("the recording", bytes).moveInto(region.address))
      return error;
    if (llvm::Error error = clear(region.address, bytes))
      return error;
    regions.push_back(std::move(region));
  }
  const Region &region = regions[(*next)++];
  assert(region.plan.blocks == blocks && region.marks == marks && "each run launches the same");
  return std::array<int64_t, 3>{static_cast<int64_t>(region.address), region.plan.stride,
                                region.plan.capacity};
}

llvm::Expected<double> RecordingDevice::time(llvm::function_ref<llvm::Error()> work) {
  llvm::SaveAndRestore<std::optional<size_t>> recording(next, 0);
  return inner.time(work);
}

llvm::Expected<std::string> RecordingDevice::takeRecording() {
  std::string recording = TRC_RECORDING_MAGIC + std::string(sizeof(uint64_t), '\0'), memory;
  // Every run writes the same places again, and its end is later, so nothing needs clearing.
  for (const Region &region : regions) {
    memory.resize(trc_recording_bytes(&region.plan));
    if (llvm::Error error = download(memory.data(), region.address, memory.size()))
      return error;
    recording.append(reinterpret_cast<const char *>(&region.plan), sizeof region.plan);
    recording += region.marks;
    recording.append(memory, 0, trc_pack_recording(&region.plan, memory.data()));
  }
  return recording;
}

} // namespace tritonc::profile
