#ifndef TRC_CUDA_H
#define TRC_CUDA_H

#include "tritonc/Launcher/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What is needed of cuda.h. */
enum {
  TRC_CU_ERROR_NO_DEVICE = 100,
  TRC_CU_DEVICE_MULTIPROCESSORS = 16,
  TRC_CU_DEVICE_MAJOR = 75,
  TRC_CU_DEVICE_MINOR = 76,
  TRC_CU_DEVICE_SHARED_BYTES = 97,
  TRC_CU_FUNC_MAX_DYNAMIC_SHARED = 8,
  TRC_CU_FUNC_LARGE_CLUSTERS = 14,
  TRC_CU_LAUNCH_COOPERATIVE = 2,
  TRC_CU_LAUNCH_PROGRAMMATIC = 6,
  TRC_CU_CAPTURE_RELAXED = 2,
  TRC_CU_STREAM_PER_THREAD = 2,
  TRC_CU_MAP_L2_128B = 2
};

typedef struct {
  int id;
  union {
    int flag;
    uint64_t space[8];
  } value;
} trc_cu_attribute;

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  trc_cu_attribute *attributes;
  unsigned attribute_count;
} trc_cu_config;

typedef struct __attribute__((aligned(128))) {
  uint64_t opaque[16];
} trc_tensor_map;

#define TRC_CUDA_API(X)                                                                            \
  X(init, cuInit, (unsigned))                                                                      \
  X(count_devices, cuDeviceGetCount, (int *))                                                      \
  X(device_attribute, cuDeviceGetAttribute, (int *, int, int))                                     \
  X(retain_primary, cuDevicePrimaryCtxRetain, (void **, int))                                      \
  X(get_context, cuCtxGetCurrent, (void **))                                                       \
  X(set_context, cuCtxSetCurrent, (void *))                                                        \
  X(push_context, cuCtxPushCurrent_v2, (void *))                                                   \
  X(pop_context, cuCtxPopCurrent_v2, (void **))                                                    \
  X(get_device, cuCtxGetDevice, (int *))                                                           \
  X(stream_context, cuStreamGetCtx, (void *, void **))                                             \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int *))                             \
  X(load, cuLibraryLoadData,                                                                       \
    (void **, const void *, int *, void **, unsigned, int *, void **, unsigned))                   \
  X(unload, cuLibraryUnload, (void *))                                                             \
  X(get_kernel, cuLibraryGetKernel, (void **, void *, const char *))                               \
  X(get_function, cuKernelGetFunction, (void **, void *))                                          \
  X(set_attribute, cuKernelSetAttribute, (int, int, void *, int))                                  \
  X(launch, cuLaunchKernel,                                                                        \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,         \
     void **, void **))                                                                            \
  X(launch_with, cuLaunchKernelEx, (const trc_cu_config *, void *, void **, void **))              \
  X(encode, cuTensorMapEncodeTiled,                                                                \
    (trc_tensor_map *, int, uint32_t, void *, const uint64_t *, const uint64_t *,                  \
     const uint32_t *, const uint32_t *, int, int, int, int))                                      \
  X(encode_im2col, cuTensorMapEncodeIm2col,                                                        \
    (trc_tensor_map *, int, uint32_t, void *, const uint64_t *, const uint64_t *, const int *,     \
     const int *, uint32_t, uint32_t, const uint32_t *, int, int, int, int))

/* For drivers before 12.3, whose graphs have no edge for a dependent launch. */
#define TRC_CUDA_CAPTURE_API(X)                                                                    \
  X(version, cuDriverGetVersion, (int *))                                                          \
  X(is_capturing, cuStreamIsCapturing, (void *, int *))

typedef struct {
  TRC_CUDA_API(TRC_FIELD)
  struct {
    TRC_CUDA_CAPTURE_API(TRC_FIELD)
  } capture;
  bool lacks_dependent_edges;
  void *library;
  tritonc_status status;
  int devices;
} trc_cuda_driver;

TRC_SHARED trc_cuda_driver trc_cuda = TRC_ZERO;
TRC_SHARED trc_once_type trc_cuda_once = TRC_ONCE_INIT;

TRITONC_INLINE tritonc_status trc_cuda_start(void) {
  trc_cuda.library = trc_open_library(TRITONC_CUDA_LIBRARY);
  if (!trc_cuda.library)
    return TRITONC_ERROR_NO_DRIVER;
  if (!trc_bind(trc_cuda.library, TRC_CUDA_API(TRC_NAME), &trc_cuda))
    return TRITONC_ERROR_OLD_DRIVER;
  int version = 0;
  trc_cuda.lacks_dependent_edges =
      trc_bind(trc_cuda.library, TRC_CUDA_CAPTURE_API(TRC_NAME), &trc_cuda.capture) &&
      (trc_cuda.capture.version(&version) || version < 12030);
  tritonc_status status = trc_cuda.init(0);
  if (!status)
    status = trc_cuda.count_devices(&trc_cuda.devices);
  if (status == TRC_CU_ERROR_NO_DEVICE || (!status && !trc_cuda.devices))
    return TRITONC_ERROR_NO_DEVICE;
  return status;
}

TRITONC_INLINE void trc_cuda_start_once(void) { trc_cuda.status = trc_cuda_start(); }

TRITONC_INLINE tritonc_status trc_cuda_open(void) {
  trc_once(&trc_cuda_once, trc_cuda_start_once);
  return trc_cuda.status;
}

/* A kernel runs in its stream's context. For a default stream that is the thread's own, and a
 * thread that has none gets the first device's primary context, as the CUDA runtime would do. */
TRITONC_INLINE tritonc_status trc_cuda_enter(trc_launch *launch) {
  const bool is_default = (uintptr_t)launch->stream <= TRC_CU_STREAM_PER_THREAD;
  void *current = NULL, *wanted = NULL;
  tritonc_status status = trc_cuda.get_context(&current);
  if (status || (current && trc_cuda.devices == 1))
    return status;
  if (!is_default) {
    status = trc_cuda.stream_context(launch->stream, &wanted);
    if (!status && wanted != current) {
      status = trc_cuda.push_context(wanted);
      launch->restore = !status;
    }
  } else if (!current) {
    status = trc_cuda.retain_primary(&wanted, 0);
    if (!status)
      status = trc_cuda.set_context(wanted);
  }
  return status ? status : trc_cuda.get_device(&launch->device);
}

TRITONC_INLINE void trc_cuda_leave(const trc_launch *launch) {
  void *popped;
  (void)launch;
  trc_cuda.pop_context(&popped);
}

/* As in the name of a target: 90 for an H100. */
TRITONC_INLINE int trc_cuda_capability(int device) {
  int high = 0, low = 0;
  trc_cuda.device_attribute(&high, TRC_CU_DEVICE_MAJOR, device);
  trc_cuda.device_attribute(&low, TRC_CU_DEVICE_MINOR, device);
  return 10 * high + low;
}

TRITONC_INLINE int trc_cuda_rank(const trc_image *image, int device) {
  const int built = atoi(image->target + strlen("sm_")), actual = trc_cuda_capability(device);
  /* From sm_100 on, the chips of one major version are a family. */
  const bool reaches = image->portable || (built >= 100 && built / 10 == actual / 10);
  return built == actual || (reaches && built < actual) ? built : 0;
}

TRITONC_INLINE tritonc_status trc_cuda_count_multiprocessors(int device, int *count) {
  return trc_cuda.device_attribute(count, TRC_CU_DEVICE_MULTIPROCESSORS, device);
}

/* Every device has 48 KiB. Without an answer, the driver is left to judge each entry point. */
TRITONC_INLINE uint32_t trc_cuda_count_shared_bytes(int device) {
  int bytes = 0;
  trc_cuda.device_attribute(&bytes, TRC_CU_DEVICE_SHARED_BYTES, device);
  return bytes < 48 << 10 ? UINT32_MAX : (uint32_t)bytes;
}

/* A library, unlike a module, serves every context and outlives each. The capture mode is relaxed
 * while it loads, so that a first launch may be part of a graph. */
TRITONC_INLINE tritonc_status trc_cuda_load(const trc_image *image, void **library) {
  int mode = TRC_CU_CAPTURE_RELAXED;
  trc_cuda.exchange_capture_mode(&mode);
  const tritonc_status status = trc_cuda.load(library, image->code, NULL, NULL, 0, NULL, NULL, 0);
  trc_cuda.exchange_capture_mode(&mode);
  return status;
}

TRITONC_INLINE tritonc_status trc_cuda_unload(void *library) { return trc_cuda.unload(library); }

TRITONC_INLINE tritonc_status trc_cuda_find(void *library, const trc_entry *entry, int device,
                                            void **kernel) {
  int mode = TRC_CU_CAPTURE_RELAXED;
  void *function;
  trc_cuda.exchange_capture_mode(&mode);
  tritonc_status status = trc_cuda.get_kernel(kernel, library, entry->symbol);
  /* The driver loads lazily; this makes it load now. */
  if (!status)
    status = trc_cuda.get_function(&function, *kernel);
  if (!status && entry->shared_bytes)
    status = trc_cuda.set_attribute(TRC_CU_FUNC_MAX_DYNAMIC_SHARED, (int)entry->shared_bytes,
                                    *kernel, device);
  if (!status && entry->cluster_blocks > 8)
    status = trc_cuda.set_attribute(TRC_CU_FUNC_LARGE_CLUSTERS, 1, *kernel, device);
  trc_cuda.exchange_capture_mode(&mode);
  return status;
}

TRITONC_INLINE bool trc_cuda_may_start_early(const trc_launch *launch, const trc_entry *entry) {
  int capturing = 0;
  /* Code for an earlier chip cannot wait for the kernel ahead. */
  if (atoi(launch->function->images[entry->image].target + strlen("sm_")) < 90)
    return false;
  return !trc_cuda.lacks_dependent_edges ||
         (!trc_cuda.capture.is_capturing(launch->stream, &capturing) && !capturing);
}

TRITONC_INLINE tritonc_status trc_cuda_run(const trc_launch *launch, const trc_entry *entry,
                                           void *kernel, const uint32_t *grid, void **parameters) {
  const unsigned flags = launch->function->flags;
  if (!flags)
    return trc_cuda.launch(kernel, grid[0], grid[1], grid[2], entry->threads, 1, 1,
                           entry->shared_bytes, launch->stream, parameters, NULL);
  trc_cu_attribute attributes[2] = {{0, {1}}, {0, {1}}};
  trc_cu_config config = {{grid[0], grid[1], grid[2]},
                          {entry->threads, 1, 1},
                          entry->shared_bytes,
                          launch->stream,
                          attributes,
                          0};
  if (flags & TRC_COOPERATIVE)
    attributes[config.attribute_count++].id = TRC_CU_LAUNCH_COOPERATIVE;
  if (flags & TRC_DEPENDENT && trc_cuda_may_start_early(launch, entry))
    attributes[config.attribute_count++].id = TRC_CU_LAUNCH_PROGRAMMATIC;
  return trc_cuda.launch_with(&config, kernel, parameters, NULL);
}

/* `shape` holds the extents, the box and all strides but the first, each from the innermost
 * dimension out. */
TRITONC_INLINE void trc_encode(trc_launch *launch, trc_tensor_map *map, int type, int swizzle_bytes,
                               int pads_with_nan, int64_t base, int rank, const int64_t *shape) {
  const uint32_t steps[5] = {1, 1, 1, 1, 1};
  uint64_t extents[5] = {0}, strides[5] = {0};
  uint32_t box[5] = {0};
  for (int i = 0; i < rank; ++i) {
    extents[i] = (uint64_t)shape[i];
    box[i] = (uint32_t)shape[rank + i];
    strides[i] = i + 1 < rank ? (uint64_t)shape[2 * rank + i] : 0;
  }
  const int swizzle = swizzle_bytes == 128 ? 3 : swizzle_bytes / 32;
  if (!launch->status)
    launch->status =
        trc_cuda.encode(map, type, (uint32_t)rank, (void *)(intptr_t)base, extents, strides, box,
                        steps, 0, swizzle, TRC_CU_MAP_L2_128B, pads_with_nan);
}

/* Here the box is the channels and the pixels, and `shape` goes on with the lower corner, the upper
 * corner and the element strides. */
TRITONC_INLINE void trc_encode_im2col(trc_launch *launch, trc_tensor_map *map, int type,
                                      int swizzle_bytes, int pads_with_nan, int64_t base, int rank,
                                      const int64_t *shape) {
  const int64_t *box = shape + rank, *corners = box + rank + 1;
  uint64_t extents[5] = {0}, strides[5] = {0};
  uint32_t steps[5] = {0};
  int lower[5] = {0}, upper[5] = {0};
  for (int i = 0; i < rank; ++i) {
    extents[i] = (uint64_t)shape[i];
    strides[i] = i + 1 < rank ? (uint64_t)box[2 + i] : 0;
    lower[i] = i + 2 < rank ? (int)corners[i] : 0;
    upper[i] = i + 2 < rank ? (int)corners[rank - 2 + i] : 0;
    steps[i] = (uint32_t)corners[2 * rank - 4 + i];
  }
  const int swizzle = swizzle_bytes == 128 ? 3 : swizzle_bytes / 32;
  if (!launch->status)
    launch->status = trc_cuda.encode_im2col(
        map, type, (uint32_t)rank, (void *)(intptr_t)base, extents, strides, lower, upper,
        (uint32_t)box[0], (uint32_t)box[1], steps, 0, swizzle, TRC_CU_MAP_L2_128B, pads_with_nan);
}

static const trc_backend trc_cuda_backend __attribute__((unused)) = {TRC_CUDA,
                                                                     65535,
                                                                     INT64_MAX,
                                                                     trc_cuda_open,
                                                                     trc_cuda_enter,
                                                                     trc_cuda_leave,
                                                                     trc_cuda_rank,
                                                                     trc_cuda_count_multiprocessors,
                                                                     trc_cuda_count_shared_bytes,
                                                                     trc_cuda_load,
                                                                     trc_cuda_unload,
                                                                     trc_cuda_find,
                                                                     trc_cuda_run};

#ifdef __cplusplus
}
#endif

#endif
