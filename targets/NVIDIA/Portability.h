#ifndef TRITONC_NVIDIA_PORTABILITY_H
#define TRITONC_NVIDIA_PORTABILITY_H

#include "NVIDIA/NvidiaTarget.h"

namespace tritonc::nvidia {

/// Whether launchers give the chip's code to later chips too. From sm_90 on, code may use
/// instructions that later chips lack.
inline bool servesLaterChips(const Chip &chip) { return computeCapability(chip) < 90; }

/// The least shared memory that a block has on any chip that may run this one's code.
inline unsigned leastSharedBytes(const Chip &chip) {
  unsigned least = chip.sharedBytes;
  if (servesLaterChips(chip))
    for (const Target *later : targets())
      if (computeCapability(later->chip()) > computeCapability(chip))
        least = std::min(least, later->chip().sharedBytes);
  return least;
}

} // namespace tritonc::nvidia

#endif
