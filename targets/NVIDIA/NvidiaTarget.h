#ifndef TRITONC_NVIDIA_NVIDIATARGET_H
#define TRITONC_NVIDIA_NVIDIATARGET_H

#include "Target.h"

namespace tritonc::nvidia {

/// One for each chip, oldest first.
llvm::ArrayRef<const Target *> targets();
/// The target of a name such as `sm_90`, or null.
const Target *findTarget(llvm::StringRef name);
/// 90 for `sm_90`.
unsigned computeCapability(const Chip &chip);

struct FatbinOptions {
  /// The toolkit's own compression suits every driver that its cubins do.
  bool compresses = false;
  /// Images that serve later chips are included as PTX too.
  bool hasPtx = true;
};

/// Packs images for the CUDA driver.
llvm::Expected<std::string> makeFatbin(llvm::ArrayRef<DeviceImage> images,
                                       const CodegenOptions &options, FatbinOptions packing = {});

} // namespace tritonc::nvidia

#endif
