tritonc_component(TritoncNVIDIA PCH mlir
  SOURCES
    Assembler.cpp Backend.cpp Chips.cpp GlobalMemory.cpp NvidiaTarget.cpp Portability.cpp
    Primitives.cpp PtxInstruction.cpp Scalars.cpp SmallIntegers.cpp Toolkit.cpp WideProducts.cpp
  LINKS TritoncNVIDIAAsync TritoncNVIDIAMatrix TritoncTargetSupport TritoncTileGPULowering)
