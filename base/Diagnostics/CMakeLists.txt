tritonc_component(TritoncDiagnostics SOURCES Diagnostics.cpp SourceManager.cpp)

tritonc_component(TritoncMLIRDiagnostics PCH mlir
  SOURCES MLIRDiagnostics.cpp
  LINKS TritoncDiagnostics)
