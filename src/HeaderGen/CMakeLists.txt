tritonc_component(TritoncHeaderGen PCH mlir
  SOURCES CText.cpp Dispatcher.cpp FfiBindings.cpp HeaderGen.cpp HostDispatcher.cpp HostManifest.cpp HostStub.cpp Manifest.cpp RustBindings.cpp Stub.cpp
  LINKS TritoncFrontend TritoncPlan)
target_compile_definitions(TritoncHeaderGen PRIVATE TRITONC_VERSION="${PROJECT_VERSION}")

foreach(part Arithmetic Call Core Cpu Cuda Ffi Fill Hip Profile Recording Status System Tensor Types)
  string(TOLOWER ${part} name)
  tritonc_embed(TritoncHeaderGen "${PROJECT_SOURCE_DIR}/include/tritonc/Launcher/${part}.h"
    tritonc::launcher::${name})
endforeach()
tritonc_embed(TritoncHeaderGen Status.rs tritonc::rust::status)
tritonc_embed(TritoncHeaderGen Tensor.rs tritonc::rust::tensor)
