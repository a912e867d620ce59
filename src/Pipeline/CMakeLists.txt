tritonc_component(TritoncPipeline PCH mlir SOURCES Pipeline.cpp
  LINKS TritoncTileGPUTransforms TritoncTileTransforms)
