tritonc_component(TritoncSanitize PCH mlir
  SOURCES Algebra.cpp Bits.cpp ExactFloats.cpp Infinities.cpp Origins.cpp PlainFloatOps.cpp
    Sanitizer.cpp Shadows.cpp TrackNaNs.cpp TrackWraps.cpp
  LINKS TritoncBuild TritoncMLIRDiagnostics TritoncRuntime TritoncTileIR)
