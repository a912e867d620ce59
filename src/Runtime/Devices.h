#ifndef TRITONC_RUNTIME_DEVICES_H
#define TRITONC_RUNTIME_DEVICES_H

#include "tritonc/Emulator/Emulator.h"
#include "tritonc/Runtime/Device.h"

namespace tritonc {

std::unique_ptr<Device> createInterpreterDevice(const DeviceOptions &options);
std::unique_ptr<Device> createEmulatorDevice(llvm::StringRef name,
                                             const emulator::InstructionSet &instructions,
                                             const DeviceOptions &options);
/// The first device of the vendor's driver.
llvm::Expected<std::unique_ptr<Device>> openGpuDevice(Backend backend);

} // namespace tritonc

#endif
