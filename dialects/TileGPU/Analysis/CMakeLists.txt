tritonc_component(TritoncTileGPUAnalysis PCH mlir
  SOURCES Accesses.cpp Dataflow.cpp Dependence.cpp Footprints.cpp MemoryAliases.cpp
    RegisterPressure.cpp
  LINKS TritoncTileAnalysis TritoncTileGPUIR)
