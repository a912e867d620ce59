tritonc_component(TritoncTileGPUIR PCH mlir
  SOURCES Choices.cpp Cluster.cpp Explicit.cpp Kernel.cpp TensorMemory.cpp TileGPUAttrs.cpp TileGPUDialect.cpp
    TileGPUOps.cpp Tma.cpp
  LINKS TritoncLayout TritoncPlan TritoncTileIR)
tritonc_dialect(TritoncTileGPUIR TileGPU tilegpu)
