#ifndef TRITONC_RUNTIME_ATTACHEDGPUS_H
#define TRITONC_RUNTIME_ATTACHEDGPUS_H

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace tritonc {

/// The target that suits each GPU of a driver, or else its own architecture. `driver` is "cuda",
/// "hip", or empty for the first of them that has a device.
std::vector<std::string> listAttachedGpus(llvm::StringRef driver);

} // namespace tritonc

#endif
