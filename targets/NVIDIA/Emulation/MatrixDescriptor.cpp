#include "MatrixDescriptor.h"

#include <fmt/format.h>

namespace tritonc::nvidia::emulation {

static uint32_t byteField(uint64_t bits, unsigned position) {
  return (bits >> position & 0x3fff) << 4;
}

MatrixDescriptor::MatrixDescriptor(Thread &thread, const emulator::Block &block, uint64_t bits)
    : start(emulator::inBlock(byteField(bits, 0), block.rank)), leading(byteField(bits, 16)),
      stride(byteField(bits, 32)), span(bits >> 62 == 0 ? 16 : 256 >> (bits >> 62)) {
  // It shifts the swizzle's pattern, and so means nothing without one.
  if ((bits >> 49 & 7) != 0 && span != 16)
    thread.fail("the emulator does not model a matrix descriptor's base offset");
}

MatrixDescriptor MatrixDescriptor::ofTcgen05(Thread &thread, const emulator::Block &block,
                                             uint64_t bits, bool swizzlesPairs) {
  auto refuse = [&](llvm::StringRef problem) {
    thread.fail(fmt::format("malformed descriptor: the matrix descriptor {:#018x} {}", bits,
                            problem.str()));
  };
  if ((bits >> 46 & 7) != 1 || (bits >> 52 & 0x1ff) != 0)
    refuse("needs bit 46 set, and bits 47, 48 and 52 to 60 clear");
  unsigned mode = bits >> 61;
  if (swizzlesPairs && mode != 1)
    refuse("needs the swizzle of 32-byte atoms, for transposed tf32");
  if (!swizzlesPairs && mode % 2 != 0)
    refuse(fmt::format("cannot have swizzle mode {} here", mode));
  MatrixDescriptor descriptor(thread, block, bits);
  descriptor.swizzlesPairs = swizzlesPairs;
  return descriptor;
}

uint32_t MatrixDescriptor::alongK(unsigned row, unsigned chunk) const {
  return swizzle(start + row % 8 * span + row / 8 * stride + chunk * (span == 16 ? leading : 16),
                 span);
}

uint32_t MatrixDescriptor::acrossK(unsigned k, unsigned chunk) const {
  if (swizzlesPairs) {
    uint32_t address =
        start + 16 * (chunk % 8) + chunk / 8 * leading + k % 4 * 128 + k / 4 * stride;
    return address ^ (address >> 7 & 3) << 5;
  }
  auto [nextSpan, nextRows] = span == 16 ? std::pair(stride, leading) : std::pair(leading, stride);
  return swizzle(start + 16 * chunk % span + 16 * chunk / span * nextSpan + k % 8 * span +
                     k / 8 * nextRows,
                 span);
}

} // namespace tritonc::nvidia::emulation
