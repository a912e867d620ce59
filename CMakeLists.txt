cmake_minimum_required(VERSION 3.25)
project(tritonc VERSION 0.1.0 LANGUAGES NONE
  DESCRIPTION "An ahead-of-time compiler for Triton kernels")

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/build/Subproject.cmake)
  return()
endif()
enable_language(C CXX)

option(TRITONC_BUILD_TESTS "Build the tests and the examples" ON)
set(TRITONC_SANITIZERS "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(TRITONC_PCH_DIR "${PROJECT_BINARY_DIR}/pch" CACHE PATH
  "Where precompiled headers are built; several build trees may share one")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/build/Dependencies.cmake)
include(cmake/build/PrecompiledHeaders.cmake)
include(cmake/build/Components.cmake)

tritonc_add_folders(base/* dialects/*/* targets/* targets/*/* src/* tools/* tests/libfuzzer)
include(cmake/build/Install.cmake)
include(cmake/build/Reference.cmake)

if(TRITONC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(tritonc::tritonc ALIAS tritonc)
  set(tritonc_DIR "${PROJECT_SOURCE_DIR}/cmake")
  add_subdirectory(examples)
endif()
