# The functions that the compiler's own CMakeLists.txt files are written in.

# Adds every folder that matches one of the patterns and has a CMakeLists.txt.
function(tritonc_add_folders)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt)
  file(GLOB lists CONFIGURE_DEPENDS ${ARGN})
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory("${folder}")
  endforeach()
endfunction()

# What libraries, tools and unit tests have in common.
function(_tritonc_configure name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PCH" "SOURCES;LINKS")
  if(NOT arg_PCH)
    set(arg_PCH llvm)
  endif()
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_PCH MATCHES "^(llvm|mlir)$")
    message(FATAL_ERROR "${name}: expected SOURCES ... [LINKS ...] [PCH llvm|mlir]")
  endif()

  target_sources(${name} PRIVATE ${arg_SOURCES})
  # Each floor sees itself and those below, so a wrong include fails to compile.
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY "${PROJECT_SOURCE_DIR}"
    OUTPUT_VARIABLE folder)
  foreach(floor include base dialects targets src)
    target_include_directories(${name} PRIVATE
      "${PROJECT_SOURCE_DIR}/${floor}" "${PROJECT_BINARY_DIR}/${floor}")
    if(folder MATCHES "^${floor}/")
      break()
    endif()
  endforeach()
  target_include_directories(${name} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  # TableGen's output leaves parameters unused, and libstdc++ 12 calls what it has deprecated.
  target_compile_options(${name} PRIVATE ${TRITONC_COMPILE_FLAGS} -Wno-unused-parameter
    -Wno-deprecated-declarations -Wno-missing-field-initializers)
  target_link_libraries(${name} PUBLIC ${arg_LINKS} tritonc_${arg_PCH} tritonc_fmt)
  if(TRITONC_PCH_${arg_PCH})
    add_dependencies(${name} tritonc_pch_${arg_PCH})
    target_compile_options(${name} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include-pch \"${TRITONC_PCH_${arg_PCH}}\">")
  endif()
endfunction()

# tritonc_component(Name SOURCES file... [LINKS library...] [PCH llvm|mlir])
#
# A static library. `PCH mlir` precompiles and links MLIR's core and its arith, func, math and scf
# dialects; the default has LLVM's support libraries, fmt and JSON.
function(tritonc_component name)
  add_library(${name} STATIC)
  _tritonc_configure(${name} ${ARGN})
endfunction()

# An executable in bin/, with the arguments of tritonc_component.
function(tritonc_executable name)
  add_executable(${name})
  _tritonc_configure(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_link_options(${name} PRIVATE -fuse-ld=lld "-B${LLVM_TOOLS_BINARY_DIR}"
    -Wl,--gc-sections,--as-needed -static-libstdc++ -static-libgcc)
  if(TRITONC_SANITIZERS)
    target_link_options(${name} PRIVATE -fsanitize=${TRITONC_SANITIZERS})
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/SanitizerOptions.cpp")
  endif()
endfunction()

# A Catch2 executable that ctest runs, with the arguments of tritonc_component.
function(tritonc_unit_test name)
  tritonc_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Catch2::Catch2WithMain)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

# tritonc_tablegen(Component Ops.td Ops.h.inc -gen-op-decls [flag...])
#
# Generates one file in the build tree's twin of the current folder.
function(tritonc_tablegen component source output)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${output}")
  set(roots "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/dialects" ${MLIR_INCLUDE_DIRS})
  list(TRANSFORM roots PREPEND -I)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${TRITONC_MLIR_TBLGEN}" ${ARGN} ${roots} "${CMAKE_CURRENT_SOURCE_DIR}/${source}"
      --write-if-changed -o "${output}" -d "${output}.d"
    DEPENDS "${source}" DEPFILE "${output}.d" VERBATIM)
  target_sources(${component} PRIVATE "${output}")
endfunction()

# tritonc_embed(Component Prelude.tri tritonc::prelude)
#
# Defines `extern const std::string_view prelude` with the file's bytes. A NUL follows them.
function(tritonc_embed component file symbol)
  cmake_path(ABSOLUTE_PATH file)
  string(MAKE_C_IDENTIFIER "${symbol}" stem)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Embed.cmake")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" "-DOUTPUT=${output}" "-DSYMBOL=${symbol}"
      -P "${script}"
    DEPENDS "${file}" "${script}" VERBATIM)
  target_sources(${component} PRIVATE "${output}")
endfunction()

# tritonc_dialect(Component Tile tile)
#
# Generates Tile{Dialect,Enums,Attrs,Types}.{h,cpp}.inc from TileDialect.td and TileOps.{h,cpp}.inc
# from TileOps.td.
function(tritonc_dialect component prefix dialect)
  set(extensions h cpp)
  set(actions decls defs)
  foreach(extension action IN ZIP_LISTS extensions actions)
    set(td ${prefix}Dialect.td)
    tritonc_tablegen(${component} ${td} ${prefix}Dialect.${extension}.inc
      -gen-dialect-${action} -dialect=${dialect})
    tritonc_tablegen(${component} ${td} ${prefix}Enums.${extension}.inc -gen-enum-${action})
    tritonc_tablegen(${component} ${td} ${prefix}Attrs.${extension}.inc
      -gen-attrdef-${action} -attrdefs-dialect=${dialect})
    tritonc_tablegen(${component} ${td} ${prefix}Types.${extension}.inc
      -gen-typedef-${action} -typedefs-dialect=${dialect})
    tritonc_tablegen(${component} ${prefix}Ops.td ${prefix}Ops.${extension}.inc -gen-op-${action})
  endforeach()
endfunction()
