// Every device that tritonc has.

#include "Devices.h"

#include "AMD/Emulation/Instructions.h"
#include "NVIDIA/Emulation/Instructions.h"

namespace tritonc {

char KernelFault::ID;

llvm::Expected<std::unique_ptr<Device>> openDevice(llvm::StringRef name,
                                                   const DeviceOptions &options) {
  if (name == "interpreter")
    return createInterpreterDevice(options);
  if (name.starts_with("emulate:sm_"))
    return createEmulatorDevice(name, nvidia::emulatedInstructions(), options);
  if (name == "cpu" || name.starts_with("cpu:"))
    return openCpuDevice(name);
  if (llvm::StringRef chip = name; chip.consume_front("emulate:"))
    if (const emulator::InstructionSet *instructions = amd::emulatedInstructions(chip))
      return createEmulatorDevice(name, *instructions, options);
  if (name == "cuda" || name == "hip" || name.starts_with("cuda:sm_"))
    return openGpuDevice(name);
  return llvm::createStringError("unknown device `" + name + "`");
}

} // namespace tritonc
