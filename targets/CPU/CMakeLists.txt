tritonc_component(TritoncCPU PCH mlir
  SOURCES Combining.cpp Contiguity.cpp CpuTarget.cpp Debugging.cpp Dot.cpp ElementEmitter.cpp
    Elements.cpp Interior.cpp Loans.cpp Loops.cpp ProgramEmitter.cpp Rearrange.cpp
    ScalarAccesses.cpp StoragePlan.cpp SupportCode.cpp TilePrefetcher.cpp VectorAccesses.cpp
  LINKS TritoncTargetSupport TritoncTileAnalysis TritoncTileLowering)

# The support code is bitcode for tritonc's own LLVM, whichever compiler builds tritonc.
find_program(TRITONC_CLANG clang++ HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)
set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/Support.bc")
set(roots include base targets)
list(TRANSFORM roots PREPEND "-I${PROJECT_SOURCE_DIR}/")
add_custom_command(OUTPUT "${bitcode}"
  COMMAND "${TRITONC_CLANG}" -std=c++20 -O2 -fPIC -fno-exceptions -fno-builtin -fno-vectorize
    -fno-stack-protector -Wno-psabi ${roots} -emit-llvm -MD -MF "${bitcode}.d"
    -c "${CMAKE_CURRENT_SOURCE_DIR}/Support/All.cpp" -o "${bitcode}"
  DEPENDS Support/All.cpp DEPFILE "${bitcode}.d" VERBATIM)
tritonc_embed(TritoncCPU "${bitcode}" tritonc::cpu::supportBitcode)
