#ifndef TRITONC_AMD_DEVICELIBRARIES_H
#define TRITONC_AMD_DEVICELIBRARIES_H

#include "AMD/Chips.h"
#include "Support/BitcodeLibrary.h"
#include "Target.h"

namespace tritonc::amd {

/// Version 5 needs no more than ROCm 5.
inline constexpr unsigned kCodeObjectVersion = 500;

/// The path of `ocml.bc`, which has the math functions, or of `ockl.bc`, which has `printf`.
llvm::Expected<std::string> findDeviceLibrary(llvm::StringRef name, const CodegenOptions &options);

/// Links what the module uses of `library`, and settles the switches that it reads for `chip`.
llvm::Error linkDeviceLibrary(BitcodeLibrary &library, llvm::Module &module, const AmdChip &chip);

} // namespace tritonc::amd

#endif
