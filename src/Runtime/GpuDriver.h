#ifndef TRITONC_RUNTIME_GPUDRIVER_H
#define TRITONC_RUNTIME_GPUDRIVER_H

// What a device needs of a driver beyond the launcher's own list. CUDA's and HIP's functions take
// the same arguments.

#include <cstddef>
#include <cstdint>

#define TRITONC_GPU_DRIVER_API(X)                                                                  \
  X(getName, cuDeviceGetName, hipDeviceGetName, (char *, int, int))                                \
  X(getAttribute, cuDeviceGetAttribute, hipDeviceGetAttribute, (int *, int, int))                  \
  X(allocate, cuMemAlloc_v2, hipMalloc, (uint64_t *, size_t))                                      \
  X(release, cuMemFree_v2, hipFree, (uint64_t))                                                    \
  X(upload, cuMemcpyHtoD_v2, hipMemcpyHtoD, (uint64_t, const void *, size_t))                      \
  X(download, cuMemcpyDtoH_v2, hipMemcpyDtoH, (void *, uint64_t, size_t))                          \
  X(copy, cuMemcpyDtoDAsync_v2, hipMemcpyDtoDAsync, (uint64_t, uint64_t, size_t, void *))          \
  X(fill, cuMemsetD8Async, hipMemsetD8Async, (uint64_t, unsigned char, size_t, void *))            \
  X(synchronize, cuCtxSynchronize, hipDeviceSynchronize, ())                                       \
  X(createEvent, cuEventCreate, hipEventCreateWithFlags, (void **, unsigned))                      \
  X(destroyEvent, cuEventDestroy_v2, hipEventDestroy, (void *))                                    \
  X(recordEvent, cuEventRecord, hipEventRecord, (void *, void *))                                  \
  X(elapsedTime, cuEventElapsedTime, hipEventElapsedTime, (float *, void *, void *))

namespace tritonc {

struct GpuDriver {
#define TRITONC_FIELD(field, cuda, hip, parameters) int(*field) parameters;
  TRITONC_GPU_DRIVER_API(TRITONC_FIELD)
#undef TRITONC_FIELD
};

/// The numbers by which a driver knows a device's attributes.
struct GpuAttributes {
  int clockKilohertz;
  int memoryKilohertz;
  int memoryBusBits;
  int cacheBytes;
};

constexpr GpuAttributes cudaAttributes = {13, 36, 37, 38};
constexpr GpuAttributes hipAttributes = {5, 60, 59, 19};

} // namespace tritonc

#endif
