tritonc_component(TritoncAMD PCH mlir
  SOURCES
    AmdTarget.cpp Bessel.cpp Chips.cpp CodeObject.cpp DeviceLibraries.cpp DirectedRounding.cpp
    DirectLoads.cpp GlobalMemory.cpp GroupCounter.cpp LateFunctions.cpp Mbarriers.cpp
    OffloadBundle.cpp Primitives.cpp Product.cpp Scalars.cpp Tdm.cpp
  LINKS TritoncTargetSupport TritoncTileGPUAnalysis TritoncTileGPULowering tritonc_lld)
