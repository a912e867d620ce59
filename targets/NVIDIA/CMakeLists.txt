tritonc_component(TritoncNVIDIA PCH mlir
  SOURCES
    Assembler.cpp Backend.cpp Chips.cpp GlobalMemory.cpp NvidiaTarget.cpp Portability.cpp
    Primitives.cpp PtxInstruction.cpp Scalars.cpp SmallIntegers.cpp Toolkit.cpp WideProducts.cpp
  LINKS TritoncNVIDIAAsync TritoncNVIDIAMatrix TritoncTargetSupport TritoncTileGPULowering)

option(TRITONC_SM90_AS_SM120 "Plan sm_90's kernels as sm_120's, to check those on an H100" OFF)
if(TRITONC_SM90_AS_SM120)
  set_property(SOURCE Chips.cpp PROPERTY COMPILE_DEFINITIONS TRITONC_SM90_AS_SM120)
endif()
