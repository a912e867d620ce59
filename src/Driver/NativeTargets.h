#ifndef TRITONC_DRIVER_NATIVETARGETS_H
#define TRITONC_DRIVER_NATIVETARGETS_H

#include "Options.h"

namespace tritonc::driver {

/// Replaces `native`, which is also the default, by the targets of all attached GPUs. If none has a
/// target it stays, and whoever needs it reports that.
void expandNative(Options &options);

} // namespace tritonc::driver

#endif
