tritonc_unit_test(AutotuneTests PCH mlir SOURCES SearchTest.cpp SweepTest.cpp LINKS TritoncAutotune)
