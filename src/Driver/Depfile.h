#ifndef TRITONC_DRIVER_DEPFILE_H
#define TRITONC_DRIVER_DEPFILE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace tritonc::driver {

/// A rule for Make, Ninja and CMake that makes `target` depend on `inputs`. An input whose path
/// they would not all read alike is named through a symbolic link, which this makes in
/// `linkFolder`.
llvm::Expected<std::string> makeDepfile(llvm::StringRef target, llvm::ArrayRef<std::string> inputs,
                                        llvm::StringRef linkFolder);

/// Whether `makeDepfile` wrote the text.
bool isDepfile(llvm::StringRef text);

} // namespace tritonc::driver

#endif
