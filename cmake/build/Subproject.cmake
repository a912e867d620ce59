# Inside another project, as with FetchContent, tritonc is a build tool. It is built apart, so that
# the project's compiler, flags and cross-compilation settings do not touch it; or not at all, if
# TRITONC_EXECUTABLE names one.

if(NOT TRITONC_EXECUTABLE)
  include(ExternalProject)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/host")
  set(settings -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DTRITONC_BUILD_TESTS=OFF)
  find_program(TRITONC_HOST_CXX_COMPILER NAMES clang++-22 clang++ NO_CMAKE_FIND_ROOT_PATH REQUIRED
    DOC "The compiler that builds tritonc itself")
  list(APPEND settings "-DCMAKE_CXX_COMPILER=${TRITONC_HOST_CXX_COMPILER}")
  if(TRITONC_LLVM_ROOT)
    list(APPEND settings "-DTRITONC_LLVM_ROOT=${TRITONC_LLVM_ROOT}")
  endif()
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  ExternalProject_Add(tritonc_host SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}" BINARY_DIR "${folder}"
    CMAKE_ARGS ${settings}
    BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target tritonc --parallel ${cores}
    BUILD_BYPRODUCTS "${folder}/bin/tritonc" INSTALL_COMMAND "" USES_TERMINAL_BUILD ON)
  add_executable(tritonc::tritonc IMPORTED GLOBAL)
  set_target_properties(tritonc::tritonc PROPERTIES IMPORTED_LOCATION "${folder}/bin/tritonc")
  add_dependencies(tritonc::tritonc tritonc_host)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/../tritoncConfig.cmake")
if(DEFINED tritonc_NOT_FOUND_MESSAGE)
  message(FATAL_ERROR "${tritonc_NOT_FOUND_MESSAGE}")
endif()
