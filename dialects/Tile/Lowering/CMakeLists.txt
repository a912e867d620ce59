tritonc_component(TritoncTileLowering PCH mlir
  SOURCES FloatCasts.cpp ScalarEmitter.cpp
  LINKS TritoncTileIR)
