find_package(Catch2 2 REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_program(TRITONC_LIT lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)

tritonc_add_folders(unit/*)

configure_file(lit/lit.cfg.py.in lit/lit.cfg.py @ONLY)
add_test(NAME lit COMMAND "${TRITONC_LIT}" -sv "${CMAKE_CURRENT_BINARY_DIR}/lit")
