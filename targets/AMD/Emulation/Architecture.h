#ifndef TRITONC_AMD_EMULATION_ARCHITECTURE_H
#define TRITONC_AMD_EMULATION_ARCHITECTURE_H

#include <cstdint>

namespace tritonc::amd::emulation {

enum class Architecture : uint8_t { Cdna2, Cdna3, Cdna4, Rdna3, Rdna4 };

constexpr bool isRdna(Architecture architecture) { return architecture >= Architecture::Rdna3; }
constexpr unsigned waveSizeOf(Architecture architecture) { return isRdna(architecture) ? 32 : 64; }

} // namespace tritonc::amd::emulation

#endif
