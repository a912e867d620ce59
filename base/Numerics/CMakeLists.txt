tritonc_component(TritoncNumerics
  SOURCES FloatFormat.cpp MathLibrary.cpp MatrixProduct.cpp SpecialFunctions.cpp)
