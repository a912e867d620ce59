tritonc_component(TritoncHeaderGen PCH mlir
  SOURCES CText.cpp Dispatcher.cpp HeaderGen.cpp Manifest.cpp Stub.cpp
  LINKS TritoncFrontend TritoncPlan)
target_compile_definitions(TritoncHeaderGen PRIVATE TRITONC_VERSION="${PROJECT_VERSION}")

foreach(part Arithmetic Core Cpu Cuda Fill Hip Status Types)
  string(TOLOWER ${part} name)
  tritonc_embed(TritoncHeaderGen "${PROJECT_SOURCE_DIR}/include/tritonc/Launcher/${part}.h"
    tritonc::launcher::${name})
endforeach()
