tritonc_component(TritoncHeaderGen PCH mlir
  SOURCES CText.cpp Dispatcher.cpp HeaderGen.cpp HostDispatcher.cpp HostManifest.cpp HostStub.cpp Manifest.cpp Stub.cpp
  LINKS TritoncFrontend TritoncPlan)
target_compile_definitions(TritoncHeaderGen PRIVATE TRITONC_VERSION="${PROJECT_VERSION}")

foreach(part Arithmetic Call Core Cpu Cuda Fill Hip Status Tensor Types)
  string(TOLOWER ${part} name)
  tritonc_embed(TritoncHeaderGen "${PROJECT_SOURCE_DIR}/include/tritonc/Launcher/${part}.h"
    tritonc::launcher::${name})
endforeach()
