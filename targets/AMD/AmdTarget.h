#ifndef TRITONC_AMD_AMDTARGET_H
#define TRITONC_AMD_AMDTARGET_H

#include "Target.h"

namespace tritonc::amd {

/// One for each chip.
llvm::ArrayRef<const Target *> targets();

} // namespace tritonc::amd

#endif
