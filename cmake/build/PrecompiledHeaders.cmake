# Precompiled headers of third-party code, which cut a typical MLIR file from 15 s to 4 s.
#
# CMake's own precompiled headers embed the path of the build tree, so ccache could not share objects
# between checkouts. These are named by a hash of their inputs and built once in TRITONC_PCH_DIR.

set(TRITONC_COMPILE_FLAGS -Wall -Wextra -ffunction-sections -fdata-sections ${TRITONC_FMT_FLAGS})
if(TRITONC_SANITIZERS)
  list(APPEND TRITONC_COMPILE_FLAGS -fsanitize=${TRITONC_SANITIZERS} -fno-sanitize=vptr
    -fno-sanitize-recover=all)
endif()

# Defines the target tritonc_pch_<kind>, and TRITONC_PCH_<kind> with the path of its output.
function(tritonc_precompile kind)
  set(text "")
  foreach(part IN LISTS ARGN)
    set(list_file "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/pch/${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${list_file}")
    file(READ "${list_file}" includes)
    string(APPEND text "${includes}")
  endforeach()

  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
  list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE include_flags)
  set(command "${CMAKE_CXX_COMPILER}" ${flags} -std=c++20 ${TRITONC_COMPILE_FLAGS} ${include_flags}
    -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header)
  string(SHA1 hash "${text}${command}${CMAKE_CXX_COMPILER_VERSION}${LLVM_VERSION}")
  string(SUBSTRING ${hash} 0 10 hash)

  set(header "${TRITONC_PCH_DIR}/${kind}-${hash}.h")
  if(NOT EXISTS "${header}")
    file(WRITE "${header}" "${text}")
  endif()
  add_custom_command(OUTPUT "${header}.pch"
    COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${command}" "-DHEADER=${header}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/PrecompileOnce.cmake"
    COMMENT "Precompiling the ${kind} headers" VERBATIM)
  add_custom_target(tritonc_pch_${kind} DEPENDS "${header}.pch")
  set(TRITONC_PCH_${kind} "${header}.pch" PARENT_SCOPE)
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  tritonc_precompile(llvm Llvm.h)
  tritonc_precompile(mlir Llvm.h Mlir.h)
endif()
