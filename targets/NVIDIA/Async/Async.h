#ifndef TRITONC_NVIDIA_ASYNC_ASYNC_H
#define TRITONC_NVIDIA_ASYNC_ASYNC_H

#include <functional>

namespace tritonc::tilegpu {
class ThreadEmitter;
} // namespace tritonc::tilegpu

namespace tritonc::nvidia {

/// Lowers asynchronous copies, mbarriers, TMA and warp specialization.
/// `afterSetUp` runs where the partitions part, before which nothing touches global memory.
void addAsyncLowerings(tilegpu::ThreadEmitter &emitter, std::function<void()> afterSetUp);

} // namespace tritonc::nvidia

#endif
