#ifndef TRITONC_AMD_CODEOBJECT_H
#define TRITONC_AMD_CODEOBJECT_H

#include "Support/LlvmBackend.h"
#include "Target.h"

namespace tritonc::amd {

/// Assembles modules, whose symbols differ, and links them into one shared object: an hsaco.
llvm::Expected<DeviceImage> makeCodeObject(const LlvmBackend &backend,
                                           llvm::ArrayRef<std::string> assemblies);

} // namespace tritonc::amd

#endif
