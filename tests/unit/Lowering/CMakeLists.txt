tritonc_unit_test(LoweringTests PCH mlir
  SOURCES AnyLayoutTest.cpp LoweredKernel.cpp TransferPlanTest.cpp
  LINKS TritoncNVIDIA TritoncNVIDIAEmulation)
