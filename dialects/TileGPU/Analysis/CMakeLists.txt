tritonc_component(TritoncTileGPUAnalysis PCH mlir
  SOURCES Accesses.cpp Dataflow.cpp Dependence.cpp Footprints.cpp MemoryAliases.cpp
    RegisterPressure.cpp VectorWidth.cpp
  LINKS TritoncTileAnalysis TritoncTileGPUIR)
