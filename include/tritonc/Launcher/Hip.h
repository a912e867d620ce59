#ifndef TRC_HIP_H
#define TRC_HIP_H

#include "tritonc/Launcher/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What is needed of hip_runtime_api.h, which is the same in ROCm 6 and 7. */
enum {
  TRC_HIP_ERROR_NO_DEVICE = 100,
  TRC_HIP_ERROR_INVALID_DEVICE = 101,
  TRC_HIP_DEVICE_MULTIPROCESSORS = 63,
  TRC_HIP_CAPTURE_RELAXED = 2
};

typedef struct __attribute__((aligned(8))) {
  char before[1160];
  /* As in "gfx942:sramecc+:xnack-". */
  char architecture[256];
  char after[56];
} trc_hip_properties;

#define TRC_HIP_API(X)                                                                             \
  X(init, hipInit, (unsigned))                                                                     \
  X(count_devices, hipGetDeviceCount, (int *))                                                     \
  X(device_attribute, hipDeviceGetAttribute, (int *, int, int))                                    \
  X(properties, hipGetDevicePropertiesR0600, (trc_hip_properties *, int))                          \
  X(get_device, hipGetDevice, (int *))                                                             \
  X(set_device, hipSetDevice, (int))                                                               \
  X(stream_device, hipStreamGetDevice, (void *, int *))                                            \
  X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, (int *))                            \
  X(load, hipModuleLoadData, (void **, const void *))                                              \
  X(unload, hipModuleUnload, (void *))                                                             \
  X(get_function, hipModuleGetFunction, (void **, void *, const char *))                           \
  X(launch, hipModuleLaunchKernel,                                                                 \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,         \
     void **, void **))                                                                            \
  X(launch_cooperative, hipModuleLaunchCooperativeKernel,                                          \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,         \
     void **))

typedef struct {
  TRC_HIP_API(TRC_FIELD)
  void *library;
  tritonc_status status;
  int devices;
} trc_hip_driver;

TRC_SHARED trc_hip_driver trc_hip = TRC_ZERO;
TRC_SHARED trc_once_type trc_hip_once = TRC_ONCE_INIT;

TRITONC_INLINE tritonc_status trc_hip_status(int error) {
  return error ? TRITONC_HIP_ERROR_BASE + error : TRITONC_SUCCESS;
}

TRITONC_INLINE tritonc_status trc_hip_start(void) {
  static const char *const names[] = {TRITONC_HIP_7_LIBRARY, TRITONC_HIP_6_LIBRARY,
#ifndef _WIN32
                                      "libamdhip64.so", "/opt/rocm/lib/libamdhip64.so"
#endif
  };
  const size_t count = sizeof names / sizeof *names;
  /* The runtime that the program has loaded comes first: its streams mean nothing to another. */
  for (size_t i = 0; i < 2 * count && !trc_hip.library; ++i)
    trc_hip.library = i < count ? trc_find_library(names[i]) : trc_open_library(names[i - count]);
  if (!trc_hip.library)
    return TRITONC_ERROR_NO_DRIVER;
  if (!trc_bind(trc_hip.library, TRC_HIP_API(TRC_NAME), &trc_hip))
    return TRITONC_ERROR_OLD_DRIVER;
  int error = trc_hip.init(0);
  if (!error)
    error = trc_hip.count_devices(&trc_hip.devices);
  if (error == TRC_HIP_ERROR_NO_DEVICE || error == TRC_HIP_ERROR_INVALID_DEVICE ||
      (!error && !trc_hip.devices))
    return TRITONC_ERROR_NO_DEVICE;
  return trc_hip_status(error);
}

TRITONC_INLINE void trc_hip_start_once(void) { trc_hip.status = trc_hip_start(); }

TRITONC_INLINE tritonc_status trc_hip_open(void) {
  trc_once(&trc_hip_once, trc_hip_start_once);
  return trc_hip.status;
}

/* A module loads on the current device, which must therefore be the stream's. */
TRITONC_INLINE tritonc_status trc_hip_enter(trc_launch *launch) {
  int current = 0;
  if (trc_hip.devices == 1)
    return TRITONC_SUCCESS;
  int error = trc_hip.get_device(&current);
  launch->device = current;
  if (!error && (uintptr_t)launch->stream > 2)
    error = trc_hip.stream_device(launch->stream, &launch->device);
  if (!error && launch->device != current) {
    error = trc_hip.set_device(launch->device);
    launch->restore = error ? 0 : current + 1;
  }
  return trc_hip_status(error);
}

TRITONC_INLINE void trc_hip_leave(const trc_launch *launch) {
  trc_hip.set_device(launch->restore - 1);
}

TRITONC_INLINE int trc_hip_rank(const trc_image *image, int device) {
  trc_hip_properties properties;
  if (trc_hip.properties(&properties, device))
    return 0;
  properties.architecture[strcspn(properties.architecture, ":")] = 0;
  return strcmp(properties.architecture, image->target) == 0;
}

TRITONC_INLINE tritonc_status trc_hip_count_multiprocessors(int device, int *count) {
  return trc_hip_status(trc_hip.device_attribute(count, TRC_HIP_DEVICE_MULTIPROCESSORS, device));
}

TRITONC_INLINE tritonc_status trc_hip_load(const trc_image *image, void **module) {
  int mode = TRC_HIP_CAPTURE_RELAXED;
  trc_hip.exchange_capture_mode(&mode);
  const int error = trc_hip.load(module, image->code);
  trc_hip.exchange_capture_mode(&mode);
  return trc_hip_status(error);
}

TRITONC_INLINE tritonc_status trc_hip_unload(void *module) {
  return trc_hip_status(trc_hip.unload(module));
}

TRITONC_INLINE tritonc_status trc_hip_find(void *module, const trc_entry *entry, int device,
                                           void **kernel) {
  (void)device;
  return trc_hip_status(trc_hip.get_function(kernel, module, entry->symbol));
}

TRITONC_INLINE tritonc_status trc_hip_run(const trc_launch *launch, const trc_entry *entry,
                                          void *kernel, const uint32_t *grid, void **parameters) {
  if (launch->function->flags & TRC_COOPERATIVE)
    return trc_hip_status(trc_hip.launch_cooperative(kernel, grid[0], grid[1], grid[2],
                                                     entry->threads, 1, 1, entry->shared_bytes,
                                                     launch->stream, parameters));
  return trc_hip_status(trc_hip.launch(kernel, grid[0], grid[1], grid[2], entry->threads, 1, 1,
                                       entry->shared_bytes, launch->stream, parameters, NULL));
}

static const trc_backend trc_hip_backend __attribute__((unused)) = {
    TRC_HIP,       65535,         UINT32_MAX,     trc_hip_open,
    trc_hip_enter, trc_hip_leave, trc_hip_rank,   trc_hip_count_multiprocessors,
    NULL,          trc_hip_load,  trc_hip_unload, trc_hip_find,
    trc_hip_run};

#ifdef __cplusplus
}
#endif

#endif
