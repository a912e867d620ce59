tritonc_component(TritoncTileGPUIR PCH mlir SOURCES TileGPUDialect.cpp
  LINKS TritoncLayout TritoncTileIR)
tritonc_dialect(TritoncTileGPUIR TileGPU tilegpu)
