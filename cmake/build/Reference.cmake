# The target `docs`: references of the dialects and the GPU passes, from their TableGen files.

add_custom_target(docs ALL)

function(tritonc_reference page source)
  set(output "${PROJECT_BINARY_DIR}/reference/${page}.md")
  set(source "${PROJECT_SOURCE_DIR}/dialects/${source}")
  cmake_path(GET source PARENT_PATH folder)
  set(roots "${folder}" ${MLIR_INCLUDE_DIRS})
  list(TRANSFORM roots PREPEND -I)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/reference")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${TRITONC_MLIR_TBLGEN}" ${ARGN} ${roots} "${source}" -o "${output}" -d "${page}.d"
    DEPENDS "${source}" DEPFILE "${page}.d" VERBATIM)
  target_sources(docs PRIVATE "${output}")
endfunction()

tritonc_reference(tile Tile/IR/TileOps.td -gen-dialect-doc -dialect=tile)
tritonc_reference(tilegpu TileGPU/IR/TileGPUOps.td -gen-dialect-doc -dialect=tilegpu)
tritonc_reference(tilegpu-passes TileGPU/Transforms/Passes.td -gen-pass-doc)
tritonc_reference(tile-passes Tile/Transforms/Passes.td -gen-pass-doc)
