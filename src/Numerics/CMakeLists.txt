tritonc_component(TritoncNumerics SOURCES FloatFormat.cpp MathLibrary.cpp SpecialFunctions.cpp)
