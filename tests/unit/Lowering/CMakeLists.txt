tritonc_unit_test(LoweringTests PCH mlir
  SOURCES AnyLayoutTest.cpp ConversionTest.cpp LoweredKernel.cpp TransferPlanTest.cpp
  LINKS TritoncNVIDIA TritoncNVIDIAEmulation TritoncNumerics)
