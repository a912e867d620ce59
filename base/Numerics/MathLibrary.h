#ifndef TRITONC_NUMERICS_MATHLIBRARY_H
#define TRITONC_NUMERICS_MATHLIBRARY_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <functional>

namespace tritonc::numerics {

/// A host version of one of libdevice's functions. The `fast_` ones are as precise as the rest.
struct LibraryFunction {
  unsigned arity = 0;
  /// Takes `arity` arguments. They and the result are bit patterns, zero-extended.
  std::function<uint64_t(const uint64_t *arguments)> call;
};

/// Looks up libdevice's symbol without its prefix: `tanhf`, `fast_expf`, `fadd_rz`. Null if
/// unknown.
const LibraryFunction *findLibraryFunction(llvm::StringRef name);

} // namespace tritonc::numerics

#endif
