# Only the `fuzz` preset instruments the libraries, without which libFuzzer is blind.
if(TRITONC_SANITIZERS MATCHES "fuzzer-no-link")
  tritonc_executable(fuzz-syntax SOURCES FuzzSyntax.cpp LINKS TritoncDiagnostics TritoncSyntax)
  tritonc_executable(fuzz-source PCH mlir SOURCES FuzzSource.cpp LINKS TritoncFrontend)
  # The runtime's library would bring every target with it.
  tritonc_executable(fuzz-npy PCH mlir SOURCES FuzzNpy.cpp "${PROJECT_SOURCE_DIR}/src/Runtime/Npy.cpp"
    LINKS TritoncFrontend)
  foreach(name syntax source npy)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
