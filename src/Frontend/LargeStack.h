#ifndef TRITONC_FRONTEND_LARGESTACK_H
#define TRITONC_FRONTEND_LARGESTACK_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace tritonc {

/// Each task of a `Program` starts a thread with a large stack, which may cost more than the task.
/// This starts one for all the tasks of `body`.
void shareLargeStack(llvm::function_ref<void()> body);

} // namespace tritonc

#endif
