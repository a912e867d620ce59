tritonc_executable(tritonc-opt PCH mlir SOURCES Main.cpp
  LINKS MLIROptLib TritoncAMD TritoncNVIDIA TritoncPipeline)
