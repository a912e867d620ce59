tritonc_component(TritoncHeaderGen PCH mlir
  SOURCES CText.cpp Dispatcher.cpp FfiBindings.cpp HeaderGen.cpp HostDispatcher.cpp HostManifest.cpp HostStub.cpp Manifest.cpp RustBindings.cpp Stub.cpp
    VariantQuery.cpp
  LINKS TritoncFrontend TritoncPlan)
target_compile_definitions(TritoncHeaderGen PRIVATE TRITONC_VERSION="${PROJECT_VERSION}")

foreach(part Arithmetic Call Checks Core Cpu Cuda Ffi Fill Hip Profile Query Recording Status System
    Tensor Types Variant)
  string(TOLOWER ${part} name)
  tritonc_embed(TritoncHeaderGen "${PROJECT_SOURCE_DIR}/include/tritonc/Launcher/${part}.h"
    tritonc::launcher::${name})
endforeach()
tritonc_embed(TritoncHeaderGen Status.rs tritonc::rust::status)
tritonc_embed(TritoncHeaderGen Tensor.rs tritonc::rust::tensor)
