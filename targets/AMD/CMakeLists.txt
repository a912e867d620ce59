tritonc_component(TritoncAMD PCH mlir
  SOURCES
    AmdTarget.cpp Bessel.cpp Chips.cpp CodeObject.cpp DeviceLibraries.cpp DirectedRounding.cpp
    GlobalMemory.cpp OffloadBundle.cpp Primitives.cpp Product.cpp Scalars.cpp
  LINKS TritoncTargetSupport TritoncTileGPULowering tritonc_lld)
