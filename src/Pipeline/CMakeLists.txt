tritonc_component(TritoncPipeline PCH mlir SOURCES Pipeline.cpp Search.cpp Variants.cpp
  LINKS TritoncTileGPUTransforms TritoncTileTransforms)
