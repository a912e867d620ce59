#ifndef TRITONC_AMD_EMULATION_ARCHITECTURE_H
#define TRITONC_AMD_EMULATION_ARCHITECTURE_H

#include "Numerics/FloatFormat.h"

namespace tritonc::amd::emulation {

enum class Architecture : uint8_t { Cdna2, Cdna3, Cdna4, Rdna3, Rdna4, Cdna5 };

/// CDNA5 descends from RDNA4.
constexpr bool isRdna(Architecture architecture) { return architecture >= Architecture::Rdna3; }
constexpr unsigned waveSizeOf(Architecture architecture) { return isRdna(architecture) ? 32 : 64; }

/// On CDNA3, fp8 has no negative zero and a bias that is one greater. `bf8` is E5M2.
constexpr numerics::FloatFormat fp8Format(Architecture architecture, bool isBf8) {
  using enum numerics::FloatFormat;
  if (architecture == Architecture::Cdna3)
    return isBf8 ? E5M2FNUZ : E4M3FNUZ;
  return isBf8 ? E5M2 : E4M3FN;
}

} // namespace tritonc::amd::emulation

#endif
