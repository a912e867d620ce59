#ifndef TRITONC_NVIDIA_PORTABILITY_H
#define TRITONC_NVIDIA_PORTABILITY_H

// Which chips can run the code of which target.

#include "NVIDIA/NvidiaTarget.h"

namespace tritonc::nvidia {

/// How far code reaches beyond the chip that it was built for, widest first.
enum class Reach : uint8_t {
  /// `sm_120`. The driver compiles its PTX for any later chip.
  LaterChips,
  /// `sm_120f`. The later chips of one major version, from `sm_100` on.
  Family,
  /// `sm_120a`.
  OwnChip,
};

/// The reaches that code for this chip can have, widest first.
llvm::SmallVector<Reach, 3> reachesOf(const Chip &chip);
/// The name by which LLVM and ptxas know such code.
std::string architectureOf(const Chip &chip, Reach reach);
/// What a PTX file declares.
Reach reachOf(llvm::StringRef ptx);
/// The same file, declared for another reach.
std::string withReach(llvm::StringRef ptx, const Chip &chip, Reach reach);

/// Whether launchers give this image, of `all` in a build, to later chips that have none.
bool servesLaterChips(const DeviceImage &image, llvm::ArrayRef<DeviceImage> all);
/// The least shared memory that a block has on the chips that count on this one's code.
unsigned leastSharedBytes(const Chip &chip);
/// The target whose code suits a device best. Null if the device is older than all.
const Chip *nearestChip(unsigned capability);

} // namespace tritonc::nvidia

#endif
