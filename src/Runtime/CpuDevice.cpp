// Loads the object that `--target=cpu` writes into this process.

#include "Devices.h"

#include "CPU/CpuTarget.h"
#include "CPU/Support/Launch.h"
#include "Runtime/HostDevice.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <unistd.h>

namespace tritonc {
namespace {

/// Makes an OpenMP library visible to kernels, if there is one, and gives its number of threads.
int loadOpenMp() {
  for (const char *name : {"libgomp.so.1", "libomp.so.5", "libomp.so"})
    if (void *library = dlopen(name, RTLD_NOW | RTLD_GLOBAL))
      if (void *count = dlsym(library, "omp_get_max_threads"))
        return reinterpret_cast<int (*)()>(count)();
  return 1;
}

llvm::Error toError(cpu::Status status) {
  switch (status) {
  case cpu::Status::Success:
    return llvm::Error::success();
  case cpu::Status::AssertionFailed:
    return llvm::make_error<KernelFault>("");
  case cpu::Status::GridTooLarge:
    return llvm::createStringError("a cooperative launch on the CPU has at most %u programs",
                                   cpu::maxCooperativePrograms);
  case cpu::Status::OutOfResources:
    break;
  }
  return llvm::createStringError("the kernel lacks memory for its tiles, or the C math library");
}

class CpuDevice : public HostDevice {
public:
  explicit CpuDevice(llvm::StringRef target) {
    info.target = target;
    info.multiprocessors = loadOpenMp();
    info.name =
        fmt::format("{} CPU, {} threads", llvm::sys::getHostCPUName().str(), info.multiprocessors);
    info.cacheBytes = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L);
  }

  llvm::Expected<std::unique_ptr<DeviceKernel>> load(llvm::StringRef image, const EntryPoint &entry,
                                                     LaunchFlags) override {
    cpu::initializeLlvm();
    auto jit = llvm::orc::LLJITBuilder().create();
    if (!jit)
      return jit.takeError();
    if (llvm::Error error = (*jit)->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(image)))
      return error;
    auto address = (*jit)->lookup(entry.symbol);
    if (!address)
      return address.takeError();
    auto run = address->toPtr<cpu::Status(const int64_t *, uint32_t, uint32_t, uint32_t)>();
    return makeKernel([run, jit = std::move(*jit)](const HostValues &values) {
      return toError(run(values.arguments.data(), values.grid[0], values.grid[1], values.grid[2]));
    });
  }
};

} // namespace

llvm::Expected<std::unique_ptr<Device>> openCpuDevice(llvm::StringRef name) {
  std::vector<std::string> names = {"cpu"};
  for (const auto &instructions : cpu::kX86.levels.take_front(cpu::detectX86Level() + 1))
    names.push_back("cpu:" + instructions.name.str());
  if (!llvm::is_contained(names, name))
    return llvm::createStringError("this processor cannot be `" + name + "`; it can be " +
                                   llvm::join(names, ", "));
  return std::make_unique<CpuDevice>(name);
}

} // namespace tritonc
