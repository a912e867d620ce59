// Everything that may be linked into a CPU kernel, as one translation unit.

#include "CPU/Support/Launch.cpp"
#include "CPU/Support/Library.cpp"
#include "CPU/Support/VectorMath.cpp"
#include "Numerics/FloatFormat.cpp"
#include "Numerics/SpecialFunctions.cpp"
