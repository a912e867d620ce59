# find_package(tritonc) gives the executable tritonc::tritonc and the function tritonc_add_library.
# Set TRITONC_EXECUTABLE to use a tritonc other than the one installed with this file.

if(CMAKE_VERSION VERSION_LESS 3.22)
  set(tritonc_NOT_FOUND_MESSAGE "tritonc needs CMake 3.22 or later")
  set(tritonc_FOUND FALSE)
  return()
endif()

if(NOT TARGET tritonc::tritonc)
  # The first is for a build tree, and the second for an installation.
  find_program(_tritonc_path tritonc NO_CACHE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
    PATHS "${CMAKE_CURRENT_LIST_DIR}/bin" "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
  if(TRITONC_EXECUTABLE)
    get_filename_component(_tritonc_path "${TRITONC_EXECUTABLE}" ABSOLUTE)
  endif()
  if(NOT EXISTS "${_tritonc_path}")
    set(tritonc_NOT_FOUND_MESSAGE "there is no tritonc executable; set TRITONC_EXECUTABLE")
    set(tritonc_FOUND FALSE)
    return()
  endif()
  add_executable(tritonc::tritonc IMPORTED GLOBAL)
  set_target_properties(tritonc::tritonc PROPERTIES IMPORTED_LOCATION "${_tritonc_path}")
  unset(_tritonc_path)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/TritoncAddLibrary.cmake")
