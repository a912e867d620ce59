#ifndef TRITONC_BUILD_PARALLEL_H
#define TRITONC_BUILD_PARALLEL_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace tritonc {

/// Enough stack for the deepest nesting and recursion that the front end allows.
constexpr unsigned threadStackBytes = 64u << 20;

/// How many threads may work at once in this process, as `-j` says; 0 for one per core.
void setJobLimit(unsigned jobs);

/// Calls `work` with each index below `count`, on this thread and as many more as the limit leaves.
/// Calls may nest. No thread outlives the call, so the process may fork afterwards.
void parallelFor(size_t count, llvm::function_ref<void(size_t)> work);

} // namespace tritonc

#endif
