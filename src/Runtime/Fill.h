#ifndef TRITONC_RUNTIME_FILL_H
#define TRITONC_RUNTIME_FILL_H

#include "Runtime/Device.h"

namespace tritonc {

/// Does a step as a stub would, to the array `name`, which has `room` bytes from its pointer on.
llvm::Error runFill(Device &device, const FillStep &fill, const HostValues &values,
                    llvm::StringRef name, uint64_t room);

} // namespace tritonc

#endif
