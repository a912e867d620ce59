tritonc_unit_test(AutotuneTests PCH mlir SOURCES SearchTest.cpp SweepTest.cpp LINKS TritoncAutotune)
target_include_directories(AutotuneTests PRIVATE "${PROJECT_SOURCE_DIR}/src/Autotune")
