// CUDA and HIP devices. They launch through the same C code as a generated header does, so whatever
// runs here tests that code too.

#include "Devices.h"
#include "GpuDriver.h"

#include "NVIDIA/Portability.h"
#include "Runtime/AttachedGpus.h"
#include "tritonc/Launcher/Cuda.h"
#include "tritonc/Launcher/Hip.h"

#include "llvm/ADT/Sequence.h"

#include <set>

namespace tritonc {
namespace {

llvm::Error check(tritonc_status status, const llvm::Twine &what) {
  if (!status)
    return llvm::Error::success();
  return llvm::createStringError(what + ": " + tritonc_status_string(status));
}

std::string cudaArchitecture(int device) {
  return "sm_" + std::to_string(trc_cuda_capability(device));
}

/// A chip that is newer than tritonc gets the code of an earlier one.
std::string cudaTarget(int device) {
  const Chip *chip = nvidia::nearestChip(trc_cuda_capability(device));
  return chip ? chip->name.str() : cudaArchitecture(device);
}

std::string hipTarget(int device) {
  trc_hip_properties properties;
  if (trc_hip.properties(&properties, device))
    return "";
  return llvm::StringRef(properties.architecture).split(':').first.str();
}

class GpuKernel : public DeviceKernel {
public:
  GpuKernel(const trc_backend &backend, llvm::StringRef target, llvm::StringRef binary,
            const EntryPoint &entryPoint, LaunchFlags flags)
      : target(target), binary(binary), entryPoint(entryPoint) {
    const auto *code = reinterpret_cast<const unsigned char *>(this->binary.data());
    image = {&backend, this->target.c_str(), /*portable=*/true, code, modules};
    entry = {0, this->entryPoint.symbol.c_str(), entryPoint.blockThreads, entryPoint.sharedBytes,
             entryPoint.clusterBlocks};
    unsigned bits =
        (flags.cooperative ? TRC_COOPERATIVE : 0) | (flags.startsEarly() ? TRC_DEPENDENT : 0);
    function = {&image, 1, &entry, 1, bits, &state};
  }
  ~GpuKernel() override { trc_unload(&function, TRC_ANY_GPU); }

  llvm::Error load() {
    return check(trc_load(&function, TRC_ANY_GPU), "cannot load `" + entryPoint.symbol + "`");
  }

  llvm::Error launch(const HostValues &values) override {
    trc_launch launch;
    trc_begin(&launch, &function, TRC_ANY_GPU, nullptr);
    if (trc_set_grid(&launch, nullptr, values.grid[0], values.grid[1], values.grid[2]))
      run(launch, values);
    return check(trc_end(&launch), "cannot launch `" + entryPoint.symbol + "`");
  }

private:
  union Slot {
    int64_t scalar;
    trc_tensor_map map;
  };

  static void encode(trc_launch &launch, const TensorMap &map, const HostValues &values,
                     Slot &slot) {
    llvm::SmallVector<int64_t, 14> shape;
    for (const HostExpr &number : map.listShape())
      shape.push_back(number.evaluate(values));
    auto *encoder = map.isIm2col() ? trc_encode_im2col : trc_encode;
    encoder(&launch, &slot.map, map.dataType(), map.swizzleBytes, map.padsWithNaN,
            map.base.evaluate(values), map.extents.size(), shape.data());
  }

  void run(trc_launch &launch, const HostValues &values) const {
    std::vector<Slot> slots(entryPoint.parameters.size());
    llvm::SmallVector<const void *, 32> addresses;
    for (auto [parameter, slot] : llvm::zip(entryPoint.parameters, slots)) {
      if (const auto *forwarded = std::get_if<ForwardedArgument>(&parameter))
        slot.scalar = values.arguments[forwarded->index];
      else if (const auto *computed = std::get_if<ComputedArgument>(&parameter))
        slot.scalar = computed->value.evaluate(values);
      else
        encode(launch, std::get<TensorMap>(parameter), values, slot);
      addresses.push_back(&slot);
    }
    const auto &[x, y, z] = entryPoint.grid;
    trc_run(&launch, 0, x.evaluate(values), y.evaluate(values), z.evaluate(values),
            addresses.data());
  }

  std::string target;
  std::string binary;
  EntryPoint entryPoint;
  trc_module modules[TRC_MAX_DEVICES] = {};
  trc_state state = {};
  trc_image image;
  trc_entry entry;
  trc_function function;
};

class GpuDevice : public Device {
public:
  explicit GpuDevice(bool isCuda)
      : isCuda(isCuda), backend(isCuda ? trc_cuda_backend : trc_hip_backend) {}

  ~GpuDevice() override {
    for (uint64_t address : allocations)
      driver.release(address);
    for (void *event : events)
      if (event)
        driver.destroyEvent(event);
  }

  llvm::Error open() {
#define TRITONC_CUDA_NAME(field, cuda, hip, parameters) #cuda "\0"
#define TRITONC_HIP_NAME(field, cuda, hip, parameters) #hip "\0"
    tritonc_status status = backend.open();
    if (!status &&
        !(isCuda ? trc_bind(trc_cuda.library, TRITONC_GPU_DRIVER_API(TRITONC_CUDA_NAME), &driver)
                 : trc_bind(trc_hip.library, TRITONC_GPU_DRIVER_API(TRITONC_HIP_NAME), &driver)))
      status = TRITONC_ERROR_OLD_DRIVER;
    if (!status)
      status = enter();
    if (!status)
      describe();
    return check(status, isCuda ? "cannot use CUDA" : "cannot use HIP");
  }

  llvm::Expected<uint64_t> allocate(llvm::StringRef name, size_t bytes) override {
    uint64_t address = 0;
    if (llvm::Error error = call("cannot allocate `" + name + "`", driver.allocate, &address,
                                 std::max<size_t>(bytes, 1)))
      return error;
    allocations.insert(address);
    return address;
  }

  void release(uint64_t address) override {
    allocations.erase(address);
    llvm::consumeError(call("", driver.release, address));
  }

  llvm::Error upload(uint64_t to, const void *from, size_t bytes) override {
    return bytes ? call("cannot copy to the device", driver.upload, to, from, bytes)
                 : llvm::Error::success();
  }

  llvm::Error download(void *to, uint64_t from, size_t bytes) override {
    return bytes ? call("cannot copy from the device", driver.download, to, from, bytes)
                 : llvm::Error::success();
  }

  llvm::Error copy(uint64_t to, uint64_t from, size_t bytes) override {
    return call("cannot copy on the device", driver.copy, to, from, bytes, nullptr);
  }

  llvm::Error clear(uint64_t address, size_t bytes) override {
    return call("cannot clear device memory", driver.fill, address, 0, bytes, nullptr);
  }

  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &entry,
                                                     LaunchFlags flags) override {
    llvm::StringRef target = info.target;
    target.consume_front("cuda:");
    auto kernel = std::make_unique<GpuKernel>(backend, target, image, entry, flags);
    if (llvm::Error error = kernel->load())
      return error;
    return kernel;
  }

  llvm::Error synchronize() override { return call("the kernel failed", driver.synchronize); }

  llvm::Expected<double> time(llvm::function_ref<llvm::Error()> work) override {
    constexpr const char *failure = "cannot time the kernel";
    for (void *&event : events)
      if (!event)
        if (llvm::Error error = call(failure, driver.createEvent, &event, 0))
          return error;
    if (llvm::Error error = call(failure, driver.recordEvent, events[0], nullptr))
      return error;
    if (llvm::Error error = work())
      return error;
    if (llvm::Error error = call(failure, driver.recordEvent, events[1], nullptr))
      return error;
    if (llvm::Error error = synchronize())
      return error;
    float milliseconds = 0;
    if (llvm::Error error = call(failure, driver.elapsedTime, &milliseconds, events[0], events[1]))
      return error;
    return milliseconds / 1e3;
  }

private:
  /// Gives the calling thread a context.
  tritonc_status enter() const {
    trc_launch launch = {};
    return backend.enter(&launch);
  }

  template <typename Function, typename... Arguments>
  llvm::Error call(const llvm::Twine &what, Function function, Arguments... arguments) const {
    if (tritonc_status status = enter())
      return check(status, what);
    int result = function(arguments...);
    return check(isCuda ? result : trc_hip_status(result), what);
  }

  double getAttribute(int attribute) const {
    int value = 0;
    return driver.getAttribute(&value, attribute, 0) ? 0 : value;
  }

  void describe() {
    char name[256] = "";
    driver.getName(name, sizeof name - 1, 0);
    info.name = name;
    info.target = isCuda ? cudaTarget(0) : hipTarget(0);
    if (isCuda && info.target != cudaArchitecture(0))
      info.target.insert(0, "cuda:");
    int multiprocessors = 1;
    backend.count_multiprocessors(0, &multiprocessors);
    info.multiprocessors = multiprocessors;
    if (backend.count_shared_bytes)
      info.sharedBytes = backend.count_shared_bytes(0);

    const GpuAttributes &attributes = isCuda ? cudaAttributes : hipAttributes;
    info.cacheBytes = getAttribute(attributes.cacheBytes);
    info.clockHertz = 1e3 * getAttribute(attributes.clockKilohertz);
    // Two transfers a cycle.
    info.memoryBytesPerSecond =
        2e3 * getAttribute(attributes.memoryKilohertz) * getAttribute(attributes.memoryBusBits) / 8;
  }

  bool isCuda;
  const trc_backend &backend;
  GpuDriver driver = {};
  std::set<uint64_t> allocations;
  std::array<void *, 2> events = {};
};

} // namespace

std::vector<std::string> listAttachedGpus(llvm::StringRef driver) {
  std::vector<std::string> names;
  if (driver != "hip" && !trc_cuda_open())
    llvm::append_range(names, llvm::map_range(llvm::seq(trc_cuda.devices), cudaTarget));
  else if (driver != "cuda" && !trc_hip_open())
    llvm::append_range(names, llvm::map_range(llvm::seq(trc_hip.devices), hipTarget));
  return names;
}

llvm::Expected<std::unique_ptr<Device>> openGpuDevice(llvm::StringRef name) {
  auto device = std::make_unique<GpuDevice>(name != "hip");
  if (llvm::Error error = device->open())
    return error;
  if (name.contains(':'))
    device->info.target = name;
  return device;
}

} // namespace tritonc
