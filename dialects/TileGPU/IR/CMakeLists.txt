tritonc_component(TritoncTileGPUIR PCH mlir SOURCES Rings.cpp TileGPUDialect.cpp
  LINKS TritoncLayout TritoncTileIR)
tritonc_dialect(TritoncTileGPUIR TileGPU tilegpu)
