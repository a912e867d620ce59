// Which lane holds which element in AMD's matrix instructions, as the CDNA and RDNA ISA guides
// give it. The products are square: a lane's number, modulo the side, is its row of A and its
// column of B and D, and the quotient is its group.

#ifndef TRITONC_AMD_EMULATION_LANEMAPS_H
#define TRITONC_AMD_EMULATION_LANEMAPS_H

#include "AMD/Emulation/Architecture.h"

#include <algorithm>

namespace tritonc::amd::emulation {

struct LaneMap {
  /// The elements of A, or of B, in each lane.
  unsigned factorElements() const {
    return architecture == Architecture::Rdna3 ? depth : side * depth / waveSizeOf(architecture);
  }
  unsigned sumElements() const { return side * side / waveSizeOf(architecture); }

  /// The position along K of a lane's element of A or B.
  unsigned depthOf(unsigned lane, unsigned element) const {
    unsigned group = lane / side;
    if (architecture == Architecture::Rdna3) // Both halves of the wave hold everything.
      return element;
    if (architecture == Architecture::Rdna4 && factorBits == 16)
      return element % 4 + 4 * group + 8 * (element / 4);
    // A group holds at most 16 bytes in a row.
    unsigned run = std::min(factorElements(), 128 / factorBits);
    return element % run + run * (group + waveSizeOf(architecture) / side * (element / run));
  }

  /// The row of a lane's element of C or D.
  unsigned rowOf(unsigned lane, unsigned element) const {
    unsigned group = lane / side, groups = waveSizeOf(architecture) / side;
    if (architecture == Architecture::Rdna3 || factorBits == 64)
      return group + groups * element;
    if (architecture >= Architecture::Rdna4)
      return 8 * group + element;
    return element % 4 + 4 * (group + groups * (element / 4));
  }

  Architecture architecture;
  unsigned side;
  unsigned depth;
  unsigned factorBits;
};

} // namespace tritonc::amd::emulation

#endif
