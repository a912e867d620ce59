#ifndef TRITONC_SANITIZE_SANITIZER_H
#define TRITONC_SANITIZE_SANITIZER_H

// `run --sanitize`. A sanitizer rewrites the front end's output with ordinary ops of the tile
// dialect, so no back end knows of it.

#include "Build/CodeGenerator.h"
#include "Runtime/Device.h"

namespace tritonc::sanitize {

/// A generator for "fp" or "nan", which instruments a kernel and hands it to `plain`. For "nan",
/// `device` becomes one whose launches fail with what their kernels have found.
llvm::Expected<std::unique_ptr<CodeGenerator>> attach(llvm::StringRef kind,
                                                      const CodeGenerator &plain,
                                                      std::unique_ptr<Device> &device,
                                                      const DeviceOptions &options);

} // namespace tritonc::sanitize

#endif
