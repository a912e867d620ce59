#ifndef TRITONC_DRIVER_CEXPRESSIONS_H
#define TRITONC_DRIVER_CEXPRESSIONS_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace tritonc::driver {

/// Triton's own tool pastes `--grid` into C, so a list of expressions may use what only C has:
/// `?:`, `&&`, `||`, `!`, casts to integers and suffixes of numbers. Such a list comes back in
/// Python, and any other text as it is.
std::string respellAsPython(llvm::StringRef text);

} // namespace tritonc::driver

#endif
