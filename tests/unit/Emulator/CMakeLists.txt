tritonc_unit_test(EmulatorTests
  SOURCES AsynchronyTest.cpp HandOverTest.cpp SanitizerTest.cpp TestKernel.cpp
  LINKS TritoncNVIDIAEmulation)
