tritonc_unit_test(EmulatorTests
  SOURCES AsynchronyTest.cpp ClusterTest.cpp HandOverTest.cpp SanitizerTest.cpp TensorCopyTest.cpp
    TensorMemoryTest.cpp TensorProductTest.cpp TestKernel.cpp
  LINKS TritoncNVIDIAEmulation)
