# Finds the third-party libraries and arranges for all of them to link statically, so that tritonc
# is one file that needs only libc. Defines tritonc_llvm, tritonc_mlir, tritonc_lld and tritonc_fmt.

set(TRITONC_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Where LLVM, MLIR and lld 22 are installed")

# LLVM looks for these, for tools that tritonc does not use.
set(CMAKE_DISABLE_FIND_PACKAGE_CURL ON)
set(CMAKE_DISABLE_FIND_PACKAGE_LibEdit ON)
find_package(LLVM REQUIRED CONFIG HINTS "${TRITONC_LLVM_ROOT}")
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "tritonc needs LLVM 22, but found ${LLVM_VERSION}; set TRITONC_LLVM_ROOT")
endif()
find_package(MLIR REQUIRED CONFIG HINTS "${TRITONC_LLVM_ROOT}")
find_package(LLD REQUIRED CONFIG HINTS "${TRITONC_LLVM_ROOT}")
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
find_library(TRITONC_STATIC_UTF8PROC libutf8proc.a REQUIRED)
find_library(TRITONC_STATIC_ZLIB libz.a REQUIRED)
find_library(TRITONC_STATIC_ZSTD libzstd.a REQUIRED)
find_program(TRITONC_MLIR_TBLGEN mlir-tblgen HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)

set(back_ends AArch64 AMDGPU NVPTX X86)

add_library(tritonc_llvm INTERFACE)
llvm_map_components_to_libnames(llvm_components ${back_ends}
  BitReader BitWriter FrontendOpenMP IRReader Linker OrcJIT Passes)
target_link_libraries(tritonc_llvm INTERFACE ${llvm_components} Threads::Threads ${CMAKE_DL_LIBS})

# Debian's exported targets name the shared libLLVM and a few other shared libraries.
get_directory_property(imported_targets IMPORTED_TARGETS)
foreach(target IN LISTS imported_targets)
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  if(links AND target MATCHES "^(LLVM|MLIR|lld)")
    list(TRANSFORM links REPLACE "^(LLVM|\\$<LINK_ONLY:LLVM>)$" tritonc_llvm)
    list(TRANSFORM links REPLACE "^ZLIB::ZLIB$" "${TRITONC_STATIC_ZLIB}")
    list(TRANSFORM links REPLACE "^zstd::libzstd_shared$" "${TRITONC_STATIC_ZSTD}")
    list(FILTER links EXCLUDE REGEX "libz3|^Polly")
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES "${links}")
  endif()
endforeach()

add_library(tritonc_mlir INTERFACE)
target_link_libraries(tritonc_mlir INTERFACE
  MLIRArithDialect MLIRFuncDialect MLIRIR MLIRMathDialect MLIRParser MLIRPass MLIRSCFDialect
  MLIRTransforms MLIRTransformUtils)

# lld initializes every back end that LLVM was built with, and asks for Polly, whose archive Debian
# does not install. Empty definitions keep 40 MiB of unused code out of the executable.
set(absent "#include \"llvm/Plugins/PassPlugin.h\"\n")
string(APPEND absent "llvm::PassPluginLibraryInfo getPollyPluginInfo() {\n"
  "  return {LLVM_PLUGIN_API_VERSION, \"Polly\", \"\", [](llvm::PassBuilder &) {}};\n}\n")
foreach(back_end IN LISTS LLVM_TARGETS_TO_BUILD)
  if(NOT back_end IN_LIST back_ends)
    foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
      string(APPEND absent "extern \"C\" void LLVMInitialize${back_end}${part}() {}\n")
    endforeach()
  endif()
endforeach()
file(CONFIGURE OUTPUT AbsentBackEnds.cpp CONTENT "${absent}")
add_library(tritonc_lld STATIC EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/AbsentBackEnds.cpp")
target_include_directories(tritonc_lld SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(tritonc_lld PUBLIC
  lldELF lldCommon LLVMLTO LLVMDTLTO LLVMOption LLVMDebugInfoDWARF)

# Debian 12 has no static fmt, and using it header-only costs seconds in every file.
if(fmt_VERSION VERSION_LESS 10)
  add_library(tritonc_fmt STATIC "${CMAKE_CURRENT_LIST_DIR}/StaticFmt.cpp")
else()
  add_library(tritonc_fmt INTERFACE)
  set(TRITONC_FMT_FLAGS -DFMT_HEADER_ONLY)
endif()
