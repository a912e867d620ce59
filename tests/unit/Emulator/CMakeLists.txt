tritonc_unit_test(EmulatorTests
  SOURCES AsynchronyTest.cpp SanitizerTest.cpp TestKernel.cpp
  LINKS TritoncNVIDIAEmulation)
