tritonc_component(TritoncRuntime PCH mlir
  SOURCES Arguments.cpp CpuDevice.cpp Fill.cpp GpuDevice.cpp HostDevice.cpp Npy.cpp OpenDevice.cpp
    SimulatedDevices.cpp
  LINKS
    TritoncCPU
    TritoncAMDEmulation
    TritoncFrontend
    TritoncInterpreter
    TritoncNVIDIA
    TritoncNVIDIAEmulation
    TritoncPlan
)
