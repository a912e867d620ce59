#ifndef TRITONC_NVIDIA_ASYNC_ASYNC_H
#define TRITONC_NVIDIA_ASYNC_ASYNC_H

namespace tritonc::tilegpu {
class ThreadEmitter;
} // namespace tritonc::tilegpu

namespace tritonc::nvidia {

/// Lowers rings, roles and boxes to `cp.async`, mbarriers and the tensor memory accelerator.
void addAsyncLowerings(tilegpu::ThreadEmitter &emitter);

} // namespace tritonc::nvidia

#endif
