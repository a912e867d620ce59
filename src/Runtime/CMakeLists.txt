tritonc_component(TritoncRuntime PCH mlir
  SOURCES Arguments.cpp GpuDevice.cpp HostDevice.cpp Npy.cpp OpenDevice.cpp SimulatedDevices.cpp
  LINKS
    TritoncFrontend
    TritoncInterpreter
    TritoncNVIDIAEmulation
    TritoncPlan
)
