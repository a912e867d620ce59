tritonc_component(TritoncAMD PCH mlir
  SOURCES
    AmdTarget.cpp Chips.cpp CodeObject.cpp DeviceLibraries.cpp GlobalMemory.cpp Primitives.cpp
    Product.cpp Scalars.cpp
  LINKS TritoncTargetSupport TritoncTileGPULowering tritonc_lld)
