#ifndef TRITONC_RUNTIME_DEVICES_H
#define TRITONC_RUNTIME_DEVICES_H

#include "Emulator/Emulator.h"
#include "Runtime/Device.h"

namespace tritonc {

std::unique_ptr<Device> createInterpreterDevice(const DeviceOptions &options);
std::unique_ptr<Device> createEmulatorDevice(llvm::StringRef name,
                                             const emulator::InstructionSet &instructions,
                                             const DeviceOptions &options);
/// `name` is "cpu", or names an instruction set as in "cpu:x86-64-v3".
llvm::Expected<std::unique_ptr<Device>> openCpuDevice(llvm::StringRef name);
/// The first device of the vendor's driver. `name` is "cuda" or "hip", or as in "cuda:sm_80" names
/// the target whose code it gets.
llvm::Expected<std::unique_ptr<Device>> openGpuDevice(llvm::StringRef name);

} // namespace tritonc

#endif
