tritonc_component(TritoncTileLowering PCH mlir
  SOURCES FloatCasts.cpp PlainFunctions.cpp ScalarEmitter.cpp SourceLines.cpp
  LINKS TritoncTileIR)
