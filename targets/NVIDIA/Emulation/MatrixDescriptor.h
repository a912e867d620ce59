#ifndef TRITONC_NVIDIA_EMULATION_MATRIXDESCRIPTOR_H
#define TRITONC_NVIDIA_EMULATION_MATRIXDESCRIPTOR_H

#include "Decoders.h"

namespace tritonc::nvidia::emulation {

/// A matrix in shared memory, as 16-byte chunks that run along K or, if it is transposed, along M
/// or N. Eight rows of chunks are `span` bytes apart. The PTX ISA's "canonical layouts" say which
/// of the two offsets leads to the next eight, and which to the next span of a row.
class MatrixDescriptor {
public:
  static MatrixDescriptor ofWgmma(Thread &thread, uint64_t bits) {
    return {thread, *thread.block, bits};
  }
  /// The matrix in `block`. Transposed 32-bit elements, and only they, are swizzled in pairs of
  /// chunks, which `swizzlesPairs` says.
  static MatrixDescriptor ofTcgen05(Thread &thread, const emulator::Block &block, uint64_t bits,
                                    bool swizzlesPairs);

  uint32_t alongK(unsigned row, unsigned chunk) const;
  uint32_t acrossK(unsigned k, unsigned chunk) const;

private:
  MatrixDescriptor(Thread &thread, const emulator::Block &block, uint64_t bits);

  uint32_t start, leading, stride, span;
  bool swizzlesPairs = false;
};

} // namespace tritonc::nvidia::emulation

#endif
