find_package(Catch2 2 REQUIRED)
find_program(TRITONC_LIT lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)

tritonc_add_folders(unit/*)

configure_file(lit/lit.cfg.py.in lit/lit.cfg.py @ONLY)
add_test(NAME lit COMMAND "${TRITONC_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}/lit")

# `python3` is looked up when a test runs, so that it may be a virtual environment's.
foreach(device interpreter cpu cuda emulate:sm_75 emulate:sm_80 emulate:sm_89 emulate:sm_90 emulate:sm_100
    emulate:sm_120 emulate:gfx90a emulate:gfx942 emulate:gfx950 emulate:gfx1100 emulate:gfx1201
    emulate:gfx1250)
  add_test(NAME conformance/${device} COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/conformance/run.py"
    --tritonc $<TARGET_FILE:tritonc> --device ${device} --jobs 2)
  set_tests_properties(conformance/${device} PROPERTIES LABELS conformance PROCESSORS 2
    ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache"
    SKIP_REGULAR_EXPRESSION "cannot use CUDA: (no GPU driver|the GPU driver found no device)")
endforeach()

add_test(NAME conformance/aarch64 COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/conformance/qemu.py"
  --tritonc $<TARGET_FILE:tritonc> --jobs 2)
set_tests_properties(conformance/aarch64 PROPERTIES LABELS conformance PROCESSORS 2
  ENVIRONMENT "XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")

file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
foreach(file IN LISTS python_tests)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "python/\\1" name "${file}")
  add_test(NAME ${name} COMMAND python3 -m pytest -q "${file}" --tritonc $<TARGET_FILE:tritonc>)
  set_tests_properties(${name} PROPERTIES LABELS python
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
endforeach()

# The cases that random kernels once failed on, and a few fresh ones.
file(GLOB fuzz_cases CONFIGURE_DEPENDS random/saved/*.tri)
set(fuzz python3 "${PROJECT_SOURCE_DIR}/tests/random/run.py" --tritonc $<TARGET_FILE:tritonc> --jobs 2)
set(first 0)
foreach(device emulate:sm_90 emulate:sm_80 emulate:gfx942 cpu:x86-64 cpu emulate:sm_100)
  math(EXPR end "${first} + 30")
  add_test(NAME fuzz/${device} COMMAND ${fuzz} --device ${device} --seeds ${first}:${end} --shrink 0)
  add_test(NAME fuzz/saved/${device} COMMAND ${fuzz} --device ${device} ${fuzz_cases})
  set(families locks,flags,tickets,grid_barriers,aliases)
  if(device MATCHES "sm_")
    string(APPEND families ",packs")
  endif()
  add_test(NAME fuzz/order/${device}
    COMMAND ${fuzz} --device ${device} --families ${families} --scale small --seeds ${first}:${end} --shrink 0)
  set_tests_properties(fuzz/${device} fuzz/saved/${device} fuzz/order/${device} PROPERTIES LABELS fuzz PROCESSORS 2)
  set(first ${end})
endforeach()
add_test(NAME fuzz/blackwell
  COMMAND ${fuzz} --device emulate:sm_100 --families scaled,gathers,pairs --seeds 0:45 --shrink 0)
set(sanitized ${fuzz} --device emulate:sm_90 --scale small --shrink 0 --sanitize)
add_test(NAME fuzz/sanitize-fp COMMAND ${sanitized} fp --seeds 0:20)
add_test(NAME fuzz/sanitize-nan COMMAND ${sanitized} nan --seeds 0:4)
set_tests_properties(fuzz/blackwell fuzz/sanitize-fp fuzz/sanitize-nan PROPERTIES LABELS fuzz PROCESSORS 2)
