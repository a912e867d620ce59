#ifndef TRITONC_CPU_SUPPORT_LAUNCH_H
#define TRITONC_CPU_SUPPORT_LAUNCH_H

// What the generated code and the support code that is linked into it agree on.

#include <cstdint>

namespace tritonc::cpu {

/// What an entry point returns.
enum class Status : int32_t { Success, OutOfResources, AssertionFailed, GridTooLarge };

/// Where a program stands in its launch.
struct Place {
  uint32_t id[3];
  uint32_t grid[3];
};

/// Runs one program. `scratch` holds its tiles.
using ProgramFunction = Status (*)(const int64_t *arguments, const Place *place, char *scratch);

inline constexpr unsigned scratchAlignment = 64;
inline constexpr unsigned maxCooperativePrograms = 1024;

/// The position of this processor's best instruction set in `kX86Levels`.
inline unsigned detectX86Level() {
  struct Registers {
    uint32_t eax, ebx, ecx, edx;
  };
  auto identify = [](uint32_t leaf) {
    Registers r;
    asm volatile("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(0));
    return r;
  };
  auto hasAll = [](uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; };
  constexpr uint32_t fmaToF16c = 0x38d83201;   // With SSE3 to SSE4.2, MOVBE, POPCNT, XGETBV, AVX.
  constexpr uint32_t avx2AndBmi = 0x128;       // Leaf 7.
  constexpr uint32_t lzcntAndLahf = 0x21;      // Extended leaf 1.
  constexpr uint32_t avx512Parts = 0xd0030000; // F, DQ, CD, BW and VL.
  constexpr uint32_t ymmState = 0x6;
  constexpr uint32_t zmmState = 0xe6;

  if (identify(0).eax < 7 || !hasAll(identify(1).ecx, fmaToF16c))
    return 0;
  uint32_t savedState;
  asm volatile("xgetbv" : "=a"(savedState) : "c"(0) : "edx");
  uint32_t features = identify(7).ebx;
  if (!hasAll(savedState, ymmState) || !hasAll(features, avx2AndBmi) ||
      !hasAll(identify(0x80000001).ecx, lzcntAndLahf))
    return 0;
  return hasAll(savedState, zmmState) && hasAll(features, avx512Parts) ? 2 : 1;
}

} // namespace tritonc::cpu

#endif
