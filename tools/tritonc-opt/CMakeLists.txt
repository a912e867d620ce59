tritonc_executable(tritonc-opt PCH mlir SOURCES Main.cpp LINKS MLIROptLib TritoncBuild)
