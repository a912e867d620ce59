# Only the `fuzz` preset instruments the libraries, without which libFuzzer is blind.
if(TRITONC_SANITIZERS MATCHES "fuzzer-no-link")
  tritonc_executable(fuzz-source PCH mlir SOURCES FuzzSource.cpp LINKS TritoncFrontend)
  tritonc_executable(fuzz-npy PCH mlir SOURCES FuzzNpy.cpp LINKS TritoncRuntime)
  target_link_options(fuzz-source PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz-npy PRIVATE -fsanitize=fuzzer)
endif()
