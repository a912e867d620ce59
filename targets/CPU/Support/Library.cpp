// The whole math library, one element at a time, and the conversions that LLVM calls where a
// processor has no instruction for halves.

#include "Numerics/LibraryFunctions.h"

using namespace tritonc::numerics;
using namespace tritonc::numerics::library;

#define FUNCTION(name, arity, result)                                                              \
  extern "C" uint64_t tritonc_scalar_##name(Arguments x) { return result; }
#include "Numerics/LibraryFunctions.def"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" float __extendhfsf2(_Float16 value) {
  return static_cast<float>(decode(F16, std::bit_cast<uint16_t>(value)));
}

extern "C" _Float16 __truncsfhf2(float value) {
  return std::bit_cast<_Float16>(static_cast<uint16_t>(encode(F16, value)));
}
// NOLINTEND(readability-identifier-naming)
